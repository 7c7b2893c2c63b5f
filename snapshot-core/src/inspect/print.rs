//! Prints a value as Rust's `Debug` would.

use std::fmt::{self, Debug, Formatter};

use super::walk::{Entered, Walk};
use super::{Source, Value, ValueView};
use crate::schema::Object;
use crate::store::Handle;
use crate::world::World;

impl Debug for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Walk::start(*self, &Entered::default()).fmt(f)
    }
}

impl Debug for Walk<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let view = match self.view() {
            Ok(view) => view,
            Err(reason) => return write!(f, "<{reason}>"),
        };
        let to = |value| self.to(value);
        match view {
            ValueView::Bool(value) => value.fmt(f),
            ValueView::Char(value) => value.fmt(f),
            ValueView::Unsigned(value) => value.fmt(f),
            ValueView::Signed(value) => value.fmt(f),
            ValueView::F32(value) => value.fmt(f),
            ValueView::F64(value) => value.fmt(f),
            ValueView::Text(value) => value.fmt(f),
            ValueView::Option(value) => value.map(to).fmt(f),
            ValueView::Tuple(parts) if parts.is_empty() => f.write_str("()"),
            ValueView::Tuple(parts) => self.tuple("", parts.into_iter(), f),
            ValueView::List(items) => f.debug_list().entries(items.map(to)).finish(),
            ValueView::Set(items) => f.debug_set().entries(items.map(to)).finish(),
            ValueView::Map(items) => {
                let entries = items.map(Value::entry).map(|(key, value)| (to(key), to(value)));
                f.debug_map().entries(entries).finish()
            }
            ValueView::Handle(handle) => handle.fmt(f),
            ValueView::Owned(handle, Some(object)) => {
                write!(f, "{handle:?} ")?;
                to(object).fmt(f)
            }
            ValueView::Owned(handle, None) => write!(f, "{handle:?} <gone>"),
            ValueView::Struct(fields) => self.record(self.value.type_name(), &fields, f),
            ValueView::Variant(name, fields) => self.record(name, &fields, f),
        }
    }
}

impl<'a> Walk<'a> {
    fn tuple(
        &self,
        name: &str,
        parts: impl Iterator<Item = Value<'a>>,
        f: &mut Formatter<'_>,
    ) -> fmt::Result {
        let mut tuple = f.debug_tuple(name);
        parts.fold(&mut tuple, |tuple, part| tuple.field(&self.to(part))).finish()
    }

    fn record(
        &self,
        name: &str,
        fields: &[(&str, Value<'a>)],
        f: &mut Formatter<'_>,
    ) -> fmt::Result {
        if let Some(("0", _)) = fields.first() {
            return self.tuple(name, fields.iter().map(|(_, value)| *value), f);
        }
        let mut record = f.debug_struct(name);
        fields
            .iter()
            .fold(&mut record, |it, (name, value)| it.field(name, &self.to(*value)))
            .finish()
    }
}

impl World {
    /// An object for `{:?}` or `{:#?}`, with its containers' contents and the objects that it
    /// owns. Its type need not implement `Debug`.
    ///
    /// ```
    /// # use snapshot_core::{List, Snapshot, World};
    /// #[derive(Snapshot)]
    /// struct Chest {
    ///     coins: List<u8>,
    /// }
    ///
    /// let mut world = World::new();
    /// let coins = List::from_items([1, 5], &mut world);
    /// let chest = world.spawn(Chest { coins });
    /// assert_eq!(format!("{:?}", world.debug(chest)), "Chest { coins: [1, 5] }");
    /// ```
    pub fn debug<T: Object + ?Sized>(&self, handle: Handle<T>) -> impl Debug + use<T> {
        let (excerpt, id) = (self.excerpt(handle), handle.id);
        fmt::from_fn(move |f| match excerpt.as_ref().and_then(|it| Some((it, it.object(id)?))) {
            Some((excerpt, object)) => Value::of_object(excerpt, object).fmt(f),
            None => write!(f, "{id:?} <gone>"),
        })
    }
}
