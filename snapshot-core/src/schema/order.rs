//! Containers whose layout follows the order of their keys.

use std::any::Any;

use super::{Id, Kind, Link, Schema, Shape, TypeIndex, TypeRef, read_count, registry, tag_width};

/// Gives the ID that a link has in a copy.
pub(crate) type Translate<'a> = &'a mut dyn FnMut(Link) -> Id;

/// What an ordered container says about itself. Each `dyn Any` is a heap.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    /// What is compared: a map's key, or a queue's item.
    pub(crate) key: TypeRef,
    /// Builds a container from a block of its items, and packs it. Returns whether it could.
    pub(crate) rebuild: fn(Option<Id>, &mut dyn Any, &mut [u8]) -> bool,
    /// Sorts the copy of a packed container within the blocks that it has.
    pub(crate) sort_copy: fn(&[u8], Translate<'_>, &mut dyn Any),
}

impl Kind {
    /// Visits each ordered container that lies inside a valid packed value.
    pub(crate) fn each_ordered(&self, bytes: &[u8], visit: &mut dyn FnMut(Order, &[u8])) {
        if !self.holds_ordered {
            return;
        }
        if let Some(order) = self.description.order {
            return visit(order, &bytes[..self.width]);
        }
        let count = |values: usize| (tag_width(values), read_count(&bytes[..tag_width(values)]));
        let (mut start, parts) = match &self.description.shape {
            Shape::Option(inner) => (1, vec![inner; usize::from(bytes[0])]),
            Shape::Array(item, len) => (0, vec![item; *len as usize]),
            Shape::InlineList(item, capacity) => {
                let (start, len) = count(*capacity as usize + 1);
                (start, vec![item; len])
            }
            Shape::Enum(variants) => {
                let (start, tag) = count(variants.len());
                (start, variants[tag].fields.iter().map(|field| &field.ty).collect())
            }
            shape => (0, shape.parts()),
        };
        for part in parts {
            registry().with_kind(*part, |kind| {
                kind.each_ordered(&bytes[start..], visit);
                start += kind.width;
            });
        }
    }
}

/// Whether a value of `ty` is an ordered container, or has one inside it.
pub(super) fn holds_ordered(
    kinds: &[Kind],
    schema: &Schema,
    ty: TypeIndex,
    known: &mut [Option<bool>],
) -> bool {
    if let Some(holds) = known[ty.get()] {
        return holds;
    }
    let mut parts = schema[ty].shape.parts().into_iter();
    let holds = kinds[ty.get()].description.order.is_some()
        || parts.any(|part| holds_ordered(kinds, schema, *part, known));
    *known[ty.get()].insert(holds)
}

/// The message for a container whose key has a field that clients do not see as it is. The order
/// would give the field away, and would not be that of the keys that a client has.
pub(super) fn masked_key(schema: &Schema, container: TypeIndex, key: TypeIndex) -> Option<String> {
    let (mut pending, mut seen) = (vec![key], vec![false; schema.len()]);
    while let Some(ty) = pending.pop() {
        if std::mem::replace(&mut seen[ty.get()], true) {
            continue;
        }
        let mut fields = schema[ty].shape.fields().into_iter();
        if let Some(field) = fields.find(|it| it.shown.hidden.is_some() || it.shown.step.is_some())
        {
            return Some(format!(
                "`{}` is ordered by a type with the hidden or quantized field `{}.{}`, which the \
                 order would give away; move the field to a map's value, or remove its mark and \
                 hide the whole container",
                schema[container].name, schema[ty].name, field.name
            ));
        }
        pending.extend(schema[ty].shape.references());
    }
    None
}
