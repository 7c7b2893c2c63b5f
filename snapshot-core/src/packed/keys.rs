//! Checks that the keys of a map are unique.

use foldhash::HashSet;

use super::{Damage, Packed};
use crate::schema::{Id, Schema, Shape, TextForm, TypeIndex, first, read_count, tag_width};
use crate::store::MAX_UNINDEXED;

impl Packed {
    /// The values must be known to be valid.
    pub(super) fn check_keys(&self) -> Result<(), Damage> {
        let schema = self.schema();
        let mut is_entry = vec![false; schema.len()];
        for ty in schema.indexes() {
            if let Shape::Container(sequence, entry) = schema[ty].shape {
                is_entry[entry.get()] |= sequence.has_keys();
            }
        }
        if !self.directory.element_pools.iter().any(|(ty, _)| is_entry[ty.get()]) {
            return Ok(());
        }
        let mut maps = self.blocks().filter(|block| is_entry[block.ty.get()]);
        maps.try_for_each(|map| Keys::of(schema, map.ty).check(map.id, map.len, map.bytes))
    }
}

/// Where the keys are in the packed entries of one type of map.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a> {
    schema: &'a Schema,
    /// `None` in a save whose entries are not pairs, and so have no keys.
    ty: Option<TypeIndex>,
    width: usize,
    stride: usize,
}

impl<'a> Keys<'a> {
    #[inline]
    pub(super) fn of(schema: &'a Schema, entry: TypeIndex) -> Self {
        let ty = match &schema[entry].shape {
            Shape::Tuple(parts) => parts.first().copied(),
            _ => None,
        };
        Self { schema, ty, width: ty.map_or(0, |ty| schema[ty].width), stride: schema[entry].width }
    }

    /// True only of a map without an index whose keys differ. Keys that set different bits do,
    /// which spares most small maps the search.
    #[inline]
    pub(super) fn plainly_differ(self, len: usize, bytes: &[u8]) -> bool {
        let bit = |index: usize| {
            let (first, last) = (index * self.stride, index * self.stride + self.width - 1);
            1_u64 << (bytes[first].wrapping_add(bytes[last].wrapping_mul(37)) % 64)
        };
        let add = |(seen, twice), bit| (seen | bit, twice | seen & bit);
        len <= MAX_UNINDEXED && self.width > 0 && (0..len).map(bit).fold((0, 0), add).1 == 0
    }

    #[inline]
    fn repeat(self, len: usize, bytes: &[u8]) -> bool {
        let key = |index: usize| &bytes[index * self.stride..][..self.width];
        let ty = self.ty.filter(|_| !self.plainly_differ(len, bytes));
        ty.is_some_and(|ty| search_for_repeat(len, key, |key| !has_link(self.schema, ty, key)))
    }

    /// Checks the valid entries in one block.
    #[inline]
    pub(super) fn check(self, id: Id, len: usize, bytes: &[u8]) -> Result<(), Damage> {
        match self.repeat(len, bytes) {
            true => Damage::of(format!("the map in block {id:?} has one key twice")),
            false => Ok(()),
        }
    }
}

/// Whether two of `len` valid entries have the same key.
///
/// Keys with links do not count: safe code can make them equal, and whatever saves must load.
#[inline]
pub(crate) fn repeats_a_key(schema: &Schema, entry: TypeIndex, len: usize, bytes: &[u8]) -> bool {
    Keys::of(schema, entry).repeat(len, bytes)
}

#[inline(never)]
fn search_for_repeat<'a>(
    len: usize,
    key: impl Fn(usize) -> &'a [u8],
    counts: impl Fn(&[u8]) -> bool,
) -> bool {
    if len <= MAX_UNINDEXED {
        let repeats = |index: usize| (0..index).any(|other| key(index) == key(other));
        return (1..len).any(|index| repeats(index) && counts(key(index)));
    }
    let mut seen = HashSet::default();
    (0..len).map(key).any(|key| !seen.insert(key) && counts(key))
}

fn has_link(schema: &Schema, ty: TypeIndex, bytes: &[u8]) -> bool {
    let any = |mut types: &mut dyn Iterator<Item = TypeIndex>, mut start: usize| {
        Iterator::any(&mut types, |ty| {
            let value = &bytes[start..];
            start += schema[ty].width;
            has_link(schema, ty, value)
        })
    };
    match &schema[ty].shape {
        _ if !schema[ty].has_links => false,
        Shape::Text(_) => matches!(TextForm::read(&first(bytes)), TextForm::Long { .. }),
        Shape::Option(inner) => bytes[0] == 1 && has_link(schema, *inner, &bytes[1..]),
        Shape::Tuple(parts) => any(&mut parts.iter().copied(), 0),
        Shape::Array(item, len) => any(&mut std::iter::repeat_n(*item, *len as usize), 0),
        Shape::InlineList(item, capacity) => {
            let start = tag_width(*capacity as usize + 1);
            any(&mut std::iter::repeat_n(*item, read_count(&bytes[..start])), start)
        }
        Shape::Struct(fields) => any(&mut fields.iter().map(|field| field.ty), 0),
        Shape::Enum(variants) => {
            let start = tag_width(variants.len());
            any(&mut variants[read_count(&bytes[..start])].fields.iter().map(|it| it.ty), start)
        }
        _ => true,
    }
}
