//! Finds the values in which two worlds differ, and writes packed values into chosen places.
//!
//! Deltas and projections are built on this. They must keep each slot consistent with its contents.

use std::ops::Range;

use super::{Heap, Objects, element_cost, object_cost};
use crate::arena::SlotRecord;
use crate::schema::{AnySlice, Id, Invalid, Kind, Shape, registry};

/// Values are compared this many packed bytes at a time, so that they stay in the cache.
const BATCH_BYTES: usize = 8 << 10;

/// Compares values by their packed form. Keep one, so that its buffers are reused.
#[derive(Default)]
pub(crate) struct Differences([Vec<u8>; 2]);

impl Differences {
    /// Calls `visit` with the position and both packed forms of each value in `range` that differs.
    #[inline]
    pub(crate) fn each(
        &mut self,
        [old, new]: [AnySlice<'_>; 2],
        range: Range<usize>,
        mut visit: impl FnMut(usize, &[u8], &[u8]),
    ) {
        let width = new.kind().width;
        let Some(batch) = BATCH_BYTES.checked_div(width).map(|batch| batch.max(1)) else { return };
        for start in range.clone().step_by(batch) {
            let range = start..range.end.min(start + batch);
            for (values, out) in [old, new].into_iter().zip(&mut self.0) {
                out.resize(out.len().max(range.len() * width), 0);
                values.range(range.clone()).pack(out);
            }
            let pairs = self.0[0].chunks_exact(width).zip(self.0[1].chunks_exact(width));
            for (position, (old, new)) in range.zip(pairs).filter(|(_, (old, new))| old != new) {
                visit(position, old, new);
            }
        }
    }
}

impl Objects {
    /// Puts an object into a reserved slot, at a position in its pool that is unfilled or the next.
    pub(crate) fn place(
        &mut self,
        (id, owned): (Id, bool),
        (number, position): (usize, usize),
        packed: &[u8],
    ) -> Result<(), Invalid> {
        let pool = &mut self.pools[number];
        if position < pool.ids.len() {
            pool.values.lend_one(position).unpack(packed)?;
            *pool.ids.get_mut(position) = id;
        } else {
            pool.values.extend_packed(packed, 1)?;
            pool.ids.push(id);
            self.pool_bytes += object_cost(pool.kind().width);
        }
        self.slots.fill(id.slot, owned, number, position, ());
        Ok(())
    }

    /// Shortens a pool. The slots of what is cut off must be unfilled.
    pub(crate) fn truncate_pool(&mut self, number: usize, len: usize) {
        let pool = &mut self.pools[number];
        let cut = pool.ids.len().saturating_sub(len) as u64;
        self.pool_bytes -= cut * object_cost(pool.kind().width);
        pool.ids.truncate(len);
        pool.values.truncate(len);
    }

    /// Removes an object, but nothing that it owns, and retires its slot.
    pub(crate) fn retire(&mut self, id: Id) {
        self.remove(id, &mut |_| {});
        let count = (self.slots.table.len() as u32, None);
        assert!(self.slots.rewrite(count, &[(id.slot, SlotRecord::Retired)]));
    }
}

/// Changes to the elements of a block that stays.
pub(crate) struct BlockEdit<'a> {
    /// It is not zero.
    pub(crate) len: u32,
    /// Elements that both the old and the new block have, and their new packed values.
    pub(crate) changed: (&'a [u32], &'a [u8]),
    /// The packed elements beyond the old length.
    pub(crate) appended: &'a [u8],
}

impl Heap {
    /// Frees the elements in a slot, but nothing that they own, and leaves it reserved.
    pub(crate) fn unfill(&mut self, slot: u32) {
        let found = self.blocks.slots().id_at(slot as usize).zip(self.blocks.at(slot as usize));
        if let Some((id, values)) = found {
            self.element_bytes -= values.len() as u64 * element_cost(values.kind().width);
            self.indexes.remove(id);
            self.blocks.unfill(slot);
        }
    }

    /// Returns whether the block is a map whose keys changed, and which must be indexed again.
    pub(crate) fn edit(&mut self, id: Id, edit: &BlockEdit<'_>) -> Result<bool, Invalid> {
        let values = self.blocks.get(id).expect("the caller has looked the block up");
        let (kind, old_len) = (values.kind(), values.len() as u32);
        let (key, mut old) = (key_width(kind), Vec::new());
        let mut rekeyed = key.is_some() && edit.len != old_len;
        for (row, &position) in edit.changed.0.iter().enumerate() {
            let (position, new) = (position as usize, &edit.changed.1[row * kind.width..]);
            if let Some(key) = key.filter(|_| !rekeyed) {
                old.resize(kind.width, 0);
                self.blocks.get(id).expect("it is still there").at(position).pack(&mut old);
                rekeyed = old[..key] != new[..key];
            }
            self.blocks.lend(id, position..position + 1).unpack(new)?;
        }
        match edit.len.checked_sub(old_len) {
            Some(0) => {}
            Some(count) => self.blocks.extend_packed(id, edit.appended, count)?,
            None => self.blocks.truncate(id, edit.len as usize),
        }
        self.element_bytes += u64::from(edit.len) * element_cost(kind.width);
        self.element_bytes -= u64::from(old_len) * element_cost(kind.width);
        Ok(rekeyed)
    }

    /// Indexes a block afresh, if it is a large map's.
    pub(crate) fn reindex(&mut self, id: Id) {
        self.indexes.rebuild(id, self.blocks.get(id).expect("the caller has filled the block"));
    }

    /// Gives back memory that has become mostly waste. Nothing observable changes.
    pub(crate) fn compact_if_wasteful(&mut self) {
        self.blocks.compact_if_wasteful();
        self.indexes.compact_if_wasteful();
    }
}

/// The width of the key, if `kind` is a map's entry.
fn key_width(kind: &Kind) -> Option<usize> {
    let schema = &registry().schema;
    match &schema[kind.description.key_hash.map(|_| kind.index)?].shape {
        Shape::Tuple(parts) => Some(schema[parts[0]].width),
        _ => None,
    }
}
