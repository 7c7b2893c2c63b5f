//! Where a value's links lead.

use crate::packed::{Packed, Part};
use crate::schema::{Id, Schema, registry};
use crate::store::Excerpt;

/// Objects and blocks whose values are valid for their types.
pub(crate) trait Source {
    fn schema(&self) -> &Schema;
    fn object(&self, id: Id) -> Option<Part<'_>>;
    fn block(&self, id: Id) -> Option<Part<'_>>;
}

impl Source for Packed {
    fn schema(&self) -> &Schema {
        self.schema()
    }

    #[inline]
    fn object(&self, id: Id) -> Option<Part<'_>> {
        self.object_at(id.slot).filter(|object| object.id == id)
    }

    #[inline]
    fn block(&self, id: Id) -> Option<Part<'_>> {
        self.block_at(id.slot).filter(|block| block.id == id)
    }
}

impl Source for Excerpt {
    fn schema(&self) -> &Schema {
        &registry().schema
    }

    fn object(&self, id: Id) -> Option<Part<'_>> {
        part(self, false, id)
    }

    fn block(&self, id: Id) -> Option<Part<'_>> {
        part(self, true, id)
    }
}

fn part(excerpt: &Excerpt, is_block: bool, id: Id) -> Option<Part<'_>> {
    let (kind, len, bytes, owned) = excerpt.get(is_block, id)?;
    Some(Part { id, ty: kind.index, table: 0, len, bytes, owned })
}
