//! The positions of a serde type's variants and fields, which are all that the encoding has of them.
//!
//! Serde tells them only to a deserializer, as it reaches each type. So this one makes values up,
//! once for each variant, to reach the types inside. A type that refuses a made-up value hides those
//! that follow it in the same variant. Serde lists aliases among the names, so each takes a position.

use std::collections::{BTreeSet, VecDeque};

use serde::de::value::Error;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use crate::limits::MAX_LAYOUT_ENTRIES;

/// Bounds on one made-up value, for a type that never ends.
const MAX_DEPTH: usize = 48;
const MAX_PARTS: usize = 1 << 16;

type Name = &'static str;
type Names = &'static [Name];

/// Each `Type::Variant` and `Type.field` that `T` can hold, with its position.
pub fn layout<T: DeserializeOwned>() -> Vec<(String, u64)> {
    let mut probe = Probe { routes: VecDeque::from([Vec::new()]), ..Probe::default() };
    while let Some(route) = probe.routes.pop_front()
        && probe.members.len() < MAX_LAYOUT_ENTRIES
    {
        (probe.route, probe.turn, probe.parts) = (route, 0, 0);
        probe.enclosing.clear();
        let _ = T::deserialize(&mut probe);
    }
    probe.members.into_iter().take(MAX_LAYOUT_ENTRIES).collect()
}

#[derive(Default)]
struct Probe {
    members: BTreeSet<(String, u64)>,
    /// The enums whose variants have been put in `routes`, by the Rust type that they make.
    explored: BTreeSet<Name>,
    /// For each value that is still to be made, the variant to pick at each enum on the way.
    routes: VecDeque<Vec<usize>>,
    route: Vec<usize>,
    /// How many enums and how many parts of any kind this value has had so far.
    turn: usize,
    parts: usize,
    /// The Rust types around the part that is being made.
    enclosing: Vec<Name>,
}

impl Probe {
    /// Makes a part of type `T`.
    fn within<T>(&mut self, make: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.parts += 1;
        if self.enclosing.len() == MAX_DEPTH || self.parts > MAX_PARTS {
            return Err(de::Error::custom("the type has no end"));
        }
        self.enclosing.push(std::any::type_name::<T>());
        let made = make(self);
        self.enclosing.pop();
        made
    }

    /// How many values of type `T` are being made around here. A recursive type must end, so an
    /// option or a collection inside itself is empty, and an enum picks another variant.
    fn recursions<T>(&self) -> usize {
        self.enclosing.iter().filter(|&&name| name == std::any::type_name::<T>()).count()
    }

    fn list(&mut self, owner: &str, separator: &str, names: Names) {
        let member = |(position, name)| (format!("{owner}{separator}{name}"), position);
        self.members.extend((0..).zip(names).map(member));
    }

    fn sequence<'de, V: Visitor<'de>>(
        &mut self,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.within(|probe| visitor.visit_seq(Items { probe, left: len }))
    }
}

/// One and "a" pass most of the checks that types make, such as for zero or a blank name.
macro_rules! leaves {
    ($($method:ident $visit:ident($($value:expr)?))*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit($($value)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Probe {
    type Error = Error;

    leaves! {
        deserialize_i8 visit_i8(1) deserialize_i16 visit_i16(1) deserialize_i32 visit_i32(1)
        deserialize_i64 visit_i64(1) deserialize_i128 visit_i128(1) deserialize_f32 visit_f32(1.0)
        deserialize_u8 visit_u8(1) deserialize_u16 visit_u16(1) deserialize_u32 visit_u32(1)
        deserialize_u64 visit_u64(1) deserialize_u128 visit_u128(1) deserialize_f64 visit_f64(1.0)
        deserialize_bool visit_bool(true) deserialize_char visit_char('a')
        deserialize_str visit_str("a") deserialize_string visit_str("a")
        deserialize_bytes visit_bytes(&[1; 16]) deserialize_byte_buf visit_bytes(&[1; 16])
        deserialize_unit visit_unit() deserialize_any visit_unit()
        deserialize_identifier visit_unit() deserialize_ignored_any visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: Name,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.recursions::<V::Value>() {
            0 => self.within(|probe| visitor.visit_some(probe)),
            _ => visitor.visit_none(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: Name,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.within(|probe| visitor.visit_newtype_struct(probe))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.sequence((self.recursions::<V::Value>() == 0).into(), visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let left = (self.recursions::<V::Value>() == 0).into();
        self.within(|probe| visitor.visit_map(Items { probe, left }))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.sequence(len, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: Name,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.sequence(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: Name,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.list(name, ".", fields);
        self.sequence(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: Name,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.turn == self.route.len() {
            if self.explored.insert(std::any::type_name::<V::Value>()) {
                self.list(name, "::", variants);
                let routes = (0..variants.len()).map(|index| [&self.route[..], &[index]].concat());
                self.routes.extend(routes);
            }
            self.route.push(self.recursions::<V::Value>() % variants.len().max(1));
        }
        let index = self.route[self.turn];
        self.turn += 1;
        let name = format!("{name}::{}", variants.get(index).unwrap_or(&""));
        self.within(|probe| visitor.visit_enum(Variant { probe, index, name }))
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

struct Items<'a> {
    probe: &'a mut Probe,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.probe).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut *self.probe)
    }
}

struct Variant<'a> {
    probe: &'a mut Probe,
    index: usize,
    name: String,
}

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize((self.index as u32).into_deserializer())?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.probe)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Items { probe: self.probe, left: len })
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Error> {
        self.probe.list(&self.name, ".", fields);
        self.tuple_variant(fields.len(), visitor)
    }
}

#[cfg(test)]
#[allow(dead_code, reason = "only the types' layout is read")]
mod tests {
    use std::collections::BTreeMap;
    use std::num::NonZeroU8;

    use serde::Deserialize;

    use super::*;

    #[derive(Deserialize)]
    enum Order {
        After(Box<Order>, Side),
        All(Vec<Order>),
        Hire { name: crate::Name, count: NonZeroU8, kit: Option<BTreeMap<u8, Kit>> },
    }

    #[derive(Deserialize)]
    enum Side {
        Left,
        Right,
    }

    #[derive(Deserialize)]
    struct Kit {
        parts: Vec<Kit>,
        last: Result<(), u8>,
    }

    #[test]
    fn every_variant_and_field_is_found_behind_recursion_collections_and_checks() {
        let found = layout::<Order>().into_iter().map(|(name, at)| format!("{name}={at}"));
        assert_eq!(
            Vec::from_iter(found).join(" "),
            "Kit.last=1 Kit.parts=0 Order::After=0 Order::All=1 Order::Hire=2 Order::Hire.count=1 \
             Order::Hire.kit=2 Order::Hire.name=0 Result::Err=1 Result::Ok=0 Side::Left=0 Side::Right=1"
        );
    }

    #[test]
    fn a_type_without_an_end_or_without_a_variant_is_survived() {
        #[derive(Deserialize)]
        struct Endless(Box<Endless>);
        #[derive(Deserialize)]
        enum Never {}
        assert_eq!((layout::<Endless>(), layout::<Never>()), (Vec::new(), Vec::new()));
    }
}
