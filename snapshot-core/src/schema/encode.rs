//! The bytes of a schema, as `docs/format.md` lays them out. `format::schema` reads them.

use super::{Field, Number, Schema, Sequence, Shape, TypeIndex};

pub(crate) const SEQUENCES: [Sequence; 4] =
    [Sequence::List, Sequence::Deque, Sequence::Map, Sequence::Set];

type Reference<'a> = &'a dyn Fn(&TypeIndex, &mut Vec<u8>);

/// Writes `types`, a closure in order, numbering them from zero.
pub(crate) fn types(schema: &Schema, types: &[TypeIndex], out: &mut Vec<u8>) {
    let position =
        |ty: &TypeIndex, out: &mut Vec<u8>| count(types.partition_point(|t| t < ty), out);
    count(types.len(), out);
    for ty in types {
        text(&schema[*ty].name, out);
        texts(&schema[*ty].aliases, out);
        texts(&schema[*ty].interfaces, out);
        shape(&schema[*ty].shape, true, &position, out);
    }
}

pub(super) fn shape(
    shape: &Shape<TypeIndex>,
    with_attributes: bool,
    reference: Reference<'_>,
    out: &mut Vec<u8>,
) {
    let fields = |fields: &[Field<TypeIndex>], out: &mut Vec<u8>| {
        count(fields.len(), out);
        for field in fields {
            text(&field.name, out);
            reference(&field.ty, out);
            if with_attributes {
                texts(&field.aliases, out);
                out.push(field.has_default.into());
            }
        }
    };
    out.push(code(shape));
    match shape {
        Shape::Bool | Shape::Char | Shape::Utf8 => {}
        Shape::Number(number) => out.push(number.width() as u8),
        Shape::Text(ty) | Shape::Option(ty) | Shape::Container(_, ty) => reference(ty, out),
        Shape::InlineText(capacity) => out.extend(capacity.to_le_bytes()),
        Shape::Tuple(parts) => {
            count(parts.len(), out);
            parts.iter().for_each(|part| reference(part, out));
        }
        Shape::Array(item, len) | Shape::InlineList(item, len) => {
            reference(item, out);
            out.extend(len.to_le_bytes());
        }
        Shape::Handle(target) | Shape::Owned(target) => text(&target.0, out),
        Shape::Struct(own) => fields(own, out),
        Shape::Enum(variants) => {
            count(variants.len(), out);
            for variant in variants {
                text(&variant.name, out);
                if with_attributes {
                    texts(&variant.aliases, out);
                }
                fields(&variant.fields, out);
            }
        }
    }
}

fn code(shape: &Shape<TypeIndex>) -> u8 {
    match shape {
        Shape::Bool => 0,
        Shape::Char => 1,
        Shape::Number(Number::Unsigned(_)) => 2,
        Shape::Number(Number::Signed(_)) => 3,
        Shape::Number(Number::Float(_)) => 4,
        Shape::Utf8 => 5,
        Shape::Text(_) => 6,
        Shape::InlineText(_) => 7,
        Shape::Option(_) => 8,
        Shape::Tuple(_) => 9,
        Shape::Array(..) => 10,
        Shape::InlineList(..) => 11,
        Shape::Container(Sequence::List, _) => 12,
        Shape::Container(Sequence::Deque, _) => 13,
        Shape::Container(Sequence::Map, _) => 14,
        Shape::Container(Sequence::Set, _) => 15,
        Shape::Handle(_) => 16,
        Shape::Owned(_) => 17,
        Shape::Struct(_) => 18,
        Shape::Enum(_) => 19,
    }
}

pub(crate) fn count(count: usize, out: &mut Vec<u8>) {
    out.extend((count as u32).to_le_bytes());
}

pub(crate) fn text(text: &str, out: &mut Vec<u8>) {
    count(text.len(), out);
    out.extend(text.as_bytes());
}

fn texts(texts: &[String], out: &mut Vec<u8>) {
    count(texts.len(), out);
    texts.iter().for_each(|one| text(one, out));
}
