//! The description of a type's packed form.
//!
//! `R` is how one type names another: a [`TypeRef`] in a running program, an index in a schema.

use super::{Owner, Snapshot, TypeRef};

/// How a type is built from others.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "docs/format.md describes each shape")]
pub enum Shape<R = TypeRef> {
    Bool,
    Char,
    Number(Number),
    /// One byte of a long text: the element of its block.
    Utf8,
    /// The parameter is the element type of a long text's block.
    Text(R),
    InlineText(u32),
    Option(R),
    Tuple(Vec<R>),
    Array(R, u32),
    InlineList(R, u32),
    /// The elements of a map are tuples of key and value; a set's values are `()`.
    Container(Sequence, R),
    Handle(Target),
    Owned(Target),
    Struct(Vec<Field<R>>),
    Enum(Vec<Variant<R>>),
}

/// The containers that keep their elements in blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {
    List,
    Deque,
    Map,
    Set,
}

impl Sequence {
    pub(crate) fn has_keys(self) -> bool {
        matches!(self, Self::Map | Self::Set)
    }

    /// A deque has two: its front part reversed, and its back part.
    pub(crate) fn blocks(self) -> usize {
        if self == Self::Deque { 2 } else { 1 }
    }
}

/// A number and its width in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unsigned(u8),
    Signed(u8),
    Float(u8),
}

impl Number {
    pub(crate) fn width(self) -> usize {
        let (Self::Unsigned(width) | Self::Signed(width) | Self::Float(width)) = self;
        width.into()
    }
}

/// What a handle points to: the name of a type, or `dyn` and the name of an interface.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target(pub(crate) String);

/// A field of a struct or a variant. The fields of a tuple struct are named `0`, `1`, and so on.
#[derive(Clone, Debug)]
pub struct Field<R = TypeRef> {
    pub(crate) name: String,
    pub(crate) ty: R,
    pub(crate) aliases: Vec<String>,
    pub(crate) has_default: bool,
    /// Packs the default. A schema that was read from a file has none to call.
    pub(crate) pack_default: Option<fn(&mut [u8])>,
    /// Saves do not record this.
    pub(crate) shown: Shown,
}

/// What state sync makes of a field.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shown {
    /// Its floats are rounded to multiples of this power of two.
    pub(crate) step: Option<f64>,
    /// Who sees it, and the function that packs what the others see in its place.
    pub(crate) hidden: Option<(Audience, PackDefault)>,
    /// Reads the owner that it names.
    pub(crate) owner: Option<ReadOwner>,
    /// Its adapter may refuse or alter a rounded value.
    pub(crate) is_adapted: bool,
}

type PackDefault = fn(&mut [u8]);
pub(crate) type ReadOwner = fn(&[u8]) -> Option<u64>;

/// Who is sent a field, from the most to the fewest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Audience {
    Everyone,
    Owner,
    Nobody,
}

impl Shown {
    pub(crate) fn audience(self) -> Audience {
        self.hidden.map_or(Audience::Everyone, |(audience, _)| audience)
    }
}

/// Attributes steer migration; they do not change what the bytes mean.
impl<R: PartialEq> PartialEq for Field<R> {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.ty == other.ty
    }
}

#[allow(missing_docs, reason = "only the derive calls these")]
impl Field {
    pub fn of<T: Snapshot>(name: &str, aliases: &[&str]) -> Self {
        let (name, aliases) = (name.to_owned(), owned(aliases));
        let (ty, shown) = (TypeRef::of::<T>(), Shown::default());
        Self { name, ty, aliases, has_default: false, pack_default: None, shown }
    }

    /// A power of two makes rounding exact, and the same on every platform.
    pub fn quantize(self, step: f64) -> Self {
        let power_of_two = f64::from_bits(step.to_bits() & f64::INFINITY.to_bits());
        Self { shown: Shown { step: Some(power_of_two), ..self.shown }, ..self }
    }

    pub fn server_only(self, pack: fn(&mut [u8])) -> Self {
        Self { shown: Shown { hidden: Some((Audience::Nobody, pack)), ..self.shown }, ..self }
    }

    pub fn owner_only(self, pack: fn(&mut [u8])) -> Self {
        Self { shown: Shown { hidden: Some((Audience::Owner, pack)), ..self.shown }, ..self }
    }

    pub fn owner<T: Owner>(self) -> Self {
        let read: ReadOwner = |bytes| T::unpack(bytes).ok()?.owner_id();
        Self { shown: Shown { owner: Some(read), ..self.shown }, ..self }
    }

    pub fn adapted(self) -> Self {
        Self { shown: Shown { is_adapted: true, ..self.shown }, ..self }
    }

    pub fn default(self, pack: fn(&mut [u8])) -> Self {
        Self { has_default: true, pack_default: Some(pack), ..self }
    }
}

/// A variant of an enum. Its position is its tag.
#[derive(Clone, Debug)]
pub struct Variant<R = TypeRef> {
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) fields: Vec<Field<R>>,
}

impl<R: PartialEq> PartialEq for Variant<R> {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.fields == other.fields
    }
}

impl Variant {
    #[allow(missing_docs, reason = "only the derive calls this")]
    pub fn new(name: &str, aliases: &[&str], fields: Vec<Field>) -> Self {
        Self { name: name.to_owned(), aliases: owned(aliases), fields }
    }
}

impl<R> Shape<R> {
    /// The same shape with every reference to another type replaced.
    pub(crate) fn map<S>(&self, mut convert: impl FnMut(&R) -> S) -> Shape<S> {
        let fields = |fields: &[Field<R>], convert: &mut dyn FnMut(&R) -> S| {
            let field = |field: &Field<R>| Field {
                name: field.name.clone(),
                ty: convert(&field.ty),
                aliases: field.aliases.clone(),
                has_default: field.has_default,
                pack_default: field.pack_default,
                shown: field.shown,
            };
            fields.iter().map(field).collect()
        };
        match self {
            Self::Bool => Shape::Bool,
            Self::Char => Shape::Char,
            Self::Number(number) => Shape::Number(*number),
            Self::Utf8 => Shape::Utf8,
            Self::Text(byte) => Shape::Text(convert(byte)),
            Self::InlineText(capacity) => Shape::InlineText(*capacity),
            Self::Option(inner) => Shape::Option(convert(inner)),
            Self::Tuple(parts) => Shape::Tuple(parts.iter().map(convert).collect()),
            Self::Array(item, len) => Shape::Array(convert(item), *len),
            Self::InlineList(item, capacity) => Shape::InlineList(convert(item), *capacity),
            Self::Container(sequence, item) => Shape::Container(*sequence, convert(item)),
            Self::Handle(target) => Shape::Handle(target.clone()),
            Self::Owned(target) => Shape::Owned(target.clone()),
            Self::Struct(own) => Shape::Struct(fields(own, &mut convert)),
            Self::Enum(variants) => {
                let variant = |variant: &Variant<R>| Variant {
                    name: variant.name.clone(),
                    aliases: variant.aliases.clone(),
                    fields: fields(&variant.fields, &mut convert),
                };
                Shape::Enum(variants.iter().map(variant).collect())
            }
        }
    }

    /// The types that lie inside a value of this one.
    pub(crate) fn parts(&self) -> Vec<&R> {
        match self {
            Self::Option(part) | Self::Array(part, _) | Self::InlineList(part, _) => vec![part],
            Self::Tuple(parts) => parts.iter().collect(),
            _ => self.fields().into_iter().map(|field| &field.ty).collect(),
        }
    }

    /// The fields of a struct, or of all variants.
    pub(crate) fn fields(&self) -> Vec<&Field<R>> {
        match self {
            Self::Struct(fields) => fields.iter().collect(),
            Self::Enum(variants) => variants.iter().flat_map(|variant| &variant.fields).collect(),
            _ => Vec::new(),
        }
    }

    /// The type of the elements in the block that a value of this type owns.
    pub(crate) fn element(&self) -> Option<&R> {
        match self {
            Self::Text(element) | Self::Container(_, element) => Some(element),
            _ => None,
        }
    }

    /// Every type that this one needs described.
    pub(crate) fn references(&self) -> impl Iterator<Item = &R> {
        self.parts().into_iter().chain(self.element())
    }
}

/// `Name`, or `Name<A, B>`.
pub fn generic_name(name: &str, arguments: &[String]) -> String {
    match arguments {
        [] => name.to_owned(),
        _ => format!("{name}<{}>", arguments.join(", ")),
    }
}

pub(super) fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}
