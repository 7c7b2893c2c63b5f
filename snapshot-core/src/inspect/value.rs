//! A value of any type, read through its schema.

use std::any::Any;
use std::fmt;

use super::Source;
use crate::packed::Part;
use crate::schema::{
    Field, Id, Number, Shape, TextForm, TypeDef, TypeIndex, first, read_count, read_inline_text,
    tag_width,
};
use crate::store::Handle;

const VALID: &str = "a source holds only valid values";

/// A value in a save, read without its Rust type.
///
/// `Debug` prints it with its containers' contents and the objects that it owns. `Serialize` gives
/// the form that `snapshot inspect --json` prints.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(super) source: &'a dyn Source,
    pub(crate) ty: TypeIndex,
    pub(crate) bytes: &'a [u8],
}

/// What a [`Value`] is, one level deep.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ValueView<'a> {
    /// A `bool`.
    Bool(bool),
    /// A `char`.
    Char(char),
    /// An unsigned integer of any width.
    Unsigned(u128),
    /// A signed integer of any width.
    Signed(i128),
    /// An `f32`.
    F32(f32),
    /// An `f64`.
    F64(f64),
    /// A `Text` or an `InlineText`.
    Text(&'a str),
    /// An `Option`.
    Option(Option<Value<'a>>),
    /// A tuple.
    Tuple(Vec<Value<'a>>),
    /// A `List`, a `Deque`, an `InlineList` or an array.
    List(Items<'a>),
    /// A `Map`. Each item is a tuple of a key and a value.
    Map(Items<'a>),
    /// A `Set`.
    Set(Items<'a>),
    /// A `Handle`.
    Handle(Handle<dyn Any>),
    /// An `Owned`, and its object unless that is gone.
    Owned(Handle<dyn Any>, Option<Value<'a>>),
    /// A struct's fields. Those of a tuple struct are named `0`, `1`, and so on.
    Struct(Vec<(&'a str, Value<'a>)>),
    /// An enum's variant and its fields.
    Variant(&'a str, Vec<(&'a str, Value<'a>)>),
}

impl<'a> Value<'a> {
    pub(crate) fn of_object(source: &'a dyn Source, object: Part<'a>) -> Self {
        Self { source, ty: object.ty, bytes: object.bytes }
    }

    /// The value of type `ty` that starts `bytes`, which come from `source`.
    pub(crate) fn new(source: &'a dyn Source, ty: TypeIndex, bytes: &'a [u8]) -> Self {
        Self { source, ty, bytes: &bytes[..source.schema()[ty].width] }
    }

    pub(super) fn def(self) -> &'a TypeDef {
        &self.source.schema()[self.ty]
    }

    pub(crate) fn is_from(self, source: &dyn Source) -> bool {
        std::ptr::addr_eq(self.source, source)
    }

    /// The name of its type.
    pub fn type_name(self) -> &'a str {
        &self.def().name
    }

    /// The name of its variant, if it is an enum.
    pub fn variant(self) -> Option<&'a str> {
        let Shape::Enum(variants) = &self.def().shape else { return None };
        Some(&variants[read_count(&self.bytes[..tag_width(variants.len())])].name)
    }

    /// A field of a struct, or of an enum's variant.
    pub fn field(self, name: &str) -> Option<Self> {
        let (fields, start) = self.own_fields()?;
        let mut values = fields.iter().zip(self.parts(fields.iter().map(|it| it.ty), start));
        values.find(|(field, _)| field.name == name).map(|(_, value)| value)
    }

    /// The fields of a struct or a variant, and where their bytes start.
    fn own_fields(self) -> Option<(&'a [Field<TypeIndex>], usize)> {
        match &self.def().shape {
            Shape::Struct(fields) => Some((fields, 0)),
            Shape::Enum(variants) => {
                let start = tag_width(variants.len());
                Some((&variants[read_count(&self.bytes[..start])].fields, start))
            }
            _ => None,
        }
    }

    fn parts(
        self,
        types: impl Iterator<Item = TypeIndex>,
        mut start: usize,
    ) -> impl Iterator<Item = Self> {
        types.map(move |ty| {
            let part = Self::new(self.source, ty, &self.bytes[start..]);
            start += part.bytes.len();
            part
        })
    }

    fn named_parts(self) -> Vec<(&'a str, Self)> {
        let (fields, start) = self.own_fields().unwrap_or_default();
        let names = fields.iter().map(|field| field.name.as_str());
        names.zip(self.parts(fields.iter().map(|field| field.ty), start)).collect()
    }

    /// The blocks that a text or a container names, each with its elements unless it is gone.
    pub(super) fn blocks(self) -> [Option<(Id, Option<Part<'a>>)>; 2] {
        let id = |start: usize| {
            Id::from_bits(u64::from_le_bytes(first(self.bytes.get(start..start + 8)?)))
        };
        let (ids, element) = match self.def().shape {
            Shape::Container(_, element) => ([id(0), id(8)], element),
            Shape::Text(byte) => match TextForm::read(&first(self.bytes)) {
                TextForm::Long { block, .. } => ([Some(block), None], byte),
                TextForm::Short(_) => return [None; 2],
            },
            _ => return [None; 2],
        };
        ids.map(|id| Some((id?, self.source.block(id?).filter(|block| block.ty == element))))
    }

    /// What it is.
    pub fn view(self) -> ValueView<'a> {
        let Self { source, bytes, .. } = self;
        let handle = || Handle::new(Id::unpack(bytes).expect(VALID));
        let inline = |item: TypeIndex, len: usize, bytes: &'a [u8]| {
            ValueView::List(Items::new(source, item, item, [(0, &[]), (len, bytes)]))
        };
        match &self.def().shape {
            Shape::Bool => ValueView::Bool(bytes[0] == 1),
            Shape::Char => {
                ValueView::Char(char::from_u32(u32::from_le_bytes(first(bytes))).expect(VALID))
            }
            Shape::Number(number) => number.view(bytes),
            Shape::Utf8 => ValueView::Unsigned(bytes[0].into()),
            Shape::Text(_) => {
                let text = match TextForm::read(bytes.first_chunk().expect(VALID)) {
                    TextForm::Short(text) => text,
                    TextForm::Long { .. } => elements(self.blocks()[0]).1,
                };
                ValueView::Text(str::from_utf8(text).expect(VALID))
            }
            Shape::InlineText(capacity) => {
                ValueView::Text(read_inline_text(bytes, *capacity as usize).expect(VALID))
            }
            Shape::Option(inner) => {
                ValueView::Option((bytes[0] == 1).then(|| Self::new(source, *inner, &bytes[1..])))
            }
            Shape::Tuple(parts) => ValueView::Tuple(self.parts(parts.iter().copied(), 0).collect()),
            Shape::Array(item, len) => inline(*item, *len as usize, bytes),
            Shape::InlineList(item, capacity) => {
                let (len, items) = bytes.split_at(tag_width(*capacity as usize + 1));
                inline(*item, read_count(len), items)
            }
            Shape::Container(sequence, element) => {
                use crate::schema::Sequence::{Deque, List, Map, Set};
                let [one, two] = self.blocks().map(elements);
                let items = |item, halves| Items::new(source, item, *element, halves);
                match (sequence, &source.schema()[*element].shape) {
                    (Deque, _) => ValueView::List(items(*element, [one, two])),
                    (Set, Shape::Tuple(entry)) => ValueView::Set(items(entry[0], [two, one])),
                    (Map | Set, _) => ValueView::Map(items(*element, [two, one])),
                    (List, _) => ValueView::List(items(*element, [two, one])),
                }
            }
            Shape::Handle(_) => ValueView::Handle(handle()),
            Shape::Owned(target) => {
                let object = source.object(handle().id);
                let object = object.filter(|it| it.owned && source.schema()[it.ty].is(target));
                ValueView::Owned(handle(), object.map(|object| Self::of_object(source, object)))
            }
            Shape::Struct(_) => ValueView::Struct(self.named_parts()),
            Shape::Enum(_) => {
                ValueView::Variant(self.variant().unwrap_or_default(), self.named_parts())
            }
        }
    }

    /// The key and the value of a map's entry.
    pub(super) fn entry(self) -> (Self, Self) {
        let Shape::Tuple(parts) = &self.def().shape else { unreachable!("an entry is a pair") };
        let key = Self::new(self.source, parts[0], self.bytes);
        (key, Self::new(self.source, parts[1], &self.bytes[key.bytes.len()..]))
    }
}

/// The length and the bytes of a block. One that is gone reads as empty, as it does in a world.
fn elements(block: Option<(Id, Option<Part<'_>>)>) -> (usize, &[u8]) {
    block.and_then(|(_, part)| part).map(|part| (part.len, part.bytes)).unwrap_or_default()
}

impl Number {
    /// Reads a packed number.
    pub(crate) fn view(self, bytes: &[u8]) -> ValueView<'static> {
        let mut wide = [0; 16];
        wide[16 - self.width()..].copy_from_slice(&bytes[..self.width()]);
        let shift = 128 - 8 * self.width();
        match self {
            Self::Unsigned(_) => ValueView::Unsigned(u128::from_le_bytes(wide) >> shift),
            Self::Signed(_) => ValueView::Signed(i128::from_le_bytes(wide) >> shift),
            Self::Float(4) => ValueView::F32(f32::from_le_bytes(first(bytes))),
            Self::Float(_) => ValueView::F64(f64::from_le_bytes(first(bytes))),
        }
    }
}

/// The items of a list, a map or a set in a [`ValueView`].
#[derive(Clone)]
pub struct Items<'a> {
    source: &'a dyn Source,
    ty: TypeIndex,
    stride: usize,
    /// Read from the end, and before `forward`. Only a deque has any.
    reversed: (usize, &'a [u8]),
    forward: (usize, &'a [u8]),
}

impl<'a> Items<'a> {
    fn new(
        source: &'a dyn Source,
        ty: TypeIndex,
        element: TypeIndex,
        [reversed, forward]: [(usize, &'a [u8]); 2],
    ) -> Self {
        Self { source, ty, stride: source.schema()[element].width, reversed, forward }
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        let bytes = if let Some(last) = self.reversed.0.checked_sub(1) {
            self.reversed.0 = last;
            &self.reversed.1[last * self.stride..]
        } else {
            self.forward.0 = self.forward.0.checked_sub(1)?;
            self.forward.1.split_off(..self.stride)?
        };
        Some(Value::new(self.source, self.ty, bytes))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.reversed.0 + self.forward.0;
        (len, Some(len))
    }
}

impl ExactSizeIterator for Items<'_> {}

impl fmt::Debug for Items<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
