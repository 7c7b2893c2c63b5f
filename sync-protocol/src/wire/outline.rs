//! Walks a serde value without encoding it, to find what the encoding could not carry.

use std::fmt::Display;

use serde::ser::{self, Serialize, Serializer};
use twox_hash::XxHash3_64;

use crate::limits::MAX_NESTING;

/// Why a value cannot travel.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Unfit(String);

impl ser::Error for Unfit {
    fn custom<T: Display>(problem: T) -> Self {
        Self(problem.to_string())
    }
}

/// Which variants a value holds. Numbers are left out, since a type may round them on the way.
#[derive(Default)]
pub(super) struct Outline {
    /// A sum of the names' hashes, because a `HashMap` reads back in another order.
    variants: u64,
    depth: usize,
}

impl Outline {
    /// Fails if the value nests too deeply or leaves a field out.
    pub(super) fn of<T: Serialize>(value: &T) -> Result<Self, Unfit> {
        let mut outline = Self::default();
        value.serialize(&mut outline).map(|()| outline)
    }

    pub(super) fn has_variants_of(&self, other: &Self) -> bool {
        self.variants == other.variants
    }

    fn variant(&mut self, name: &str) -> &mut Self {
        self.variants = self.variants.wrapping_add(XxHash3_64::oneshot(name.as_bytes()));
        self
    }

    fn nested<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unfit> {
        if self.depth == MAX_NESTING {
            return Err(Unfit(format!("it nests more than {MAX_NESTING} levels deep")));
        }
        self.depth += 1;
        value.serialize(&mut *self)?;
        self.depth -= 1;
        Ok(())
    }
}

type Name = &'static str;

macro_rules! leaves {
    ($($method:ident($($ty:ty)?))*) => {$(
        fn $method(self $(, _: $ty)?) -> Result<(), Unfit> {
            Ok(())
        }
    )*};
}

impl Serializer for &mut Outline {
    type Ok = ();
    type Error = Unfit;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_f32(f32) serialize_f64(f64)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_none() serialize_unit() serialize_unit_struct(Name)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Unfit> {
        self.nested(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        value: &T,
    ) -> Result<(), Unfit> {
        self.nested(value)
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Result<(), Unfit> {
        self.variant(variant);
        Ok(())
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Result<(), Unfit> {
        self.variant(variant).nested(value)
    }

    fn serialize_tuple_variant(self, _: Name, _: u32, name: Name, _: usize) -> Result<Self, Unfit> {
        Ok(self.variant(name))
    }

    fn serialize_struct_variant(
        self,
        _: Name,
        _: u32,
        name: Name,
        _: usize,
    ) -> Result<Self, Unfit> {
        Ok(self.variant(name))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Unfit> {
        Ok(self)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Unfit> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: Name, _: usize) -> Result<Self, Unfit> {
        Ok(self)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Self, Unfit> {
        let unknown = || Unfit("it has a map of unknown length, as serde's `flatten` makes".into());
        len.map(|_| self).ok_or_else(unknown)
    }

    fn serialize_struct(self, _: Name, _: usize) -> Result<Self, Unfit> {
        Ok(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compounds {
    ($($kind:ident { $($method:ident($($key:ty)?))+ $(; $skip:ident)? })*) => {$(
        impl ser::$kind for &mut Outline {
            type Ok = ();
            type Error = Unfit;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $key,)? value: &T) -> Result<(), Unfit> {
                self.nested(value)
            })+

            $(fn $skip(&mut self, field: Name) -> Result<(), Unfit> {
                Err(Unfit(format!("`skip_serializing_if` leaves out its field `{field}`")))
            })?

            fn end(self) -> Result<(), Unfit> {
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(Name); skip_field }
    SerializeStructVariant { serialize_field(Name); skip_field }
}
