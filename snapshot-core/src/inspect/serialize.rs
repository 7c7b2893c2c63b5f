//! Hands a value to serde, in a form that suits JSON.

use serde::{Serialize, Serializer};

use super::walk::{Entered, Walk};
use super::{Value, ValueView};

/// Structs are maps, and tuple structs are sequences. A variant is its name, or a map from its name
/// to its fields. A map is a sequence of pairs, since its keys need not be text. A handle, and an
/// `Owned`, is text such as `"17v2"`. So are the floats `"NaN"`, `"inf"` and `"-inf"`.
impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Walk::start(*self, &Entered::default()).serialize(serializer)
    }
}

impl Serialize for Walk<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let view = match self.view() {
            Ok(view) => view,
            Err(reason) => return out.collect_map([("$omitted", reason)]),
        };
        let to = |value| self.to(value);
        match view {
            ValueView::Bool(value) => value.serialize(out),
            ValueView::Char(value) => value.serialize(out),
            ValueView::Unsigned(value) => match u64::try_from(value) {
                Ok(narrow) => narrow.serialize(out),
                Err(_) => value.serialize(out),
            },
            ValueView::Signed(value) => match i64::try_from(value) {
                Ok(narrow) => narrow.serialize(out),
                Err(_) => value.serialize(out),
            },
            ValueView::F32(value) if value.is_finite() => value.serialize(out),
            ValueView::F64(value) if value.is_finite() => value.serialize(out),
            ValueView::F32(value) => out.collect_str(&value),
            ValueView::F64(value) => out.collect_str(&value),
            ValueView::Text(value) => value.serialize(out),
            ValueView::Option(value) => value.map(to).serialize(out),
            ValueView::Tuple(parts) => out.collect_seq(parts.into_iter().map(to)),
            ValueView::List(items) | ValueView::Map(items) | ValueView::Set(items) => {
                out.collect_seq(items.map(to))
            }
            ValueView::Handle(handle) | ValueView::Owned(handle, _) => {
                out.collect_str(&format_args!("{handle:?}"))
            }
            ValueView::Struct(fields) => Fields(*self, fields).serialize(out),
            ValueView::Variant(name, fields) if fields.is_empty() => name.serialize(out),
            ValueView::Variant(name, fields) => out.collect_map([(name, Fields(*self, fields))]),
        }
    }
}

struct Fields<'a>(Walk<'a>, Vec<(&'a str, Value<'a>)>);

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let fields = self.1.iter().map(|&(name, value)| (name, self.0.to(value)));
        match self.1.first() {
            Some(("0", _)) => out.collect_seq(fields.map(|(_, value)| value)),
            _ => out.collect_map(fields),
        }
    }
}
