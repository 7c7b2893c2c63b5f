//! Finds the values in which two worlds differ, and writes packed values into chosen places.
//!
//! Deltas and projections are built on this. They must keep each slot consistent with its contents.

use std::ops::Range;

use super::{Heap, Objects, element_cost, object_cost};
use crate::arena::SlotRecord;
use crate::schema::{AnySlice, Id, Invalid, Kind, Shape, Utf8, registry};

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

    /// Takes the entries whose keys `edit` changes or cuts off out of a map's index, and returns
    /// the positions of the changed ones. [`edit`](Self::edit) does this too, but a caller that
    /// frees the texts of those keys first must do it before, or the index is dropped.
    pub(crate) fn forget_keys(&mut self, id: Id, edit: &BlockEdit<'_>) -> Vec<usize> {
        let Some(values) = self.blocks.get(id) else { return Vec::new() };
        let Some(key) = key_width(values.kind()) else { return Vec::new() };
        let (width, mut old) = (values.kind().width, vec![0; values.kind().width]);
        let rows = edit.changed.0.iter().enumerate().filter(|&(row, &position)| {
            values.at(position as usize).pack(&mut old);
            old[..key] != edit.changed.1[row * width..][..key]
        });
        let rekeyed: Vec<usize> = rows.map(|(_, &position)| position as usize).collect();
        for position in rekeyed.iter().copied().chain(edit.len as usize..values.len()) {
            self.indexes.forget(id, &self.blocks, position);
        }
        rekeyed
    }

    /// Returns whether the block is a map whose keys may now repeat, and which must be indexed
    /// again. Otherwise a map's index has followed the edit.
    pub(crate) fn edit(&mut self, id: Id, edit: &BlockEdit<'_>) -> Result<bool, Invalid> {
        let values = self.blocks.get(id).expect("the caller has looked the block up");
        let (kind, old_len) = (values.kind(), values.len());
        let rekeyed = self.forget_keys(id, edit);
        let written = self.write(id, (kind, old_len as u32), edit);
        if written.is_err() || kind.is::<Utf8>() {
            self.indexes.remove(id);
        }
        written?;
        let Some(key) = key_width(kind) else { return Ok(false) };
        let mut new_keys = rekeyed.into_iter().chain(old_len..edit.len as usize);
        Ok(!new_keys.all(|position| self.index_unique(id, position, key)))
    }

    fn write(
        &mut self,
        id: Id,
        (kind, old_len): (&Kind, u32),
        edit: &BlockEdit<'_>,
    ) -> Result<(), Invalid> {
        for (row, &position) in edit.changed.0.iter().enumerate() {
            let (position, new) = (position as usize, &edit.changed.1[row * kind.width..]);
            self.blocks.lend(id, position..position + 1).unpack(new)?;
        }
        match edit.len.checked_sub(old_len) {
            Some(0) => {}
            Some(count) => self.blocks.extend_packed(id, edit.appended, count)?,
            None => self.blocks.truncate(id, edit.len as usize),
        }
        self.element_bytes += u64::from(edit.len) * element_cost(kind.width);
        self.element_bytes -= u64::from(old_len) * element_cost(kind.width);
        Ok(())
    }

    /// Indexes one entry of a map, and returns whether the index shows that no other entry has
    /// the same `key` bytes.
    fn index_unique(&mut self, map: Id, position: usize, key: usize) -> bool {
        let hash = self.indexes.insert(map, &self.blocks, position);
        let entries = self.blocks.get(map).expect("the caller has looked the block up");
        let packed = |position| {
            let mut bytes = Vec::new();
            entries.at(position).pack_onto(&mut bytes);
            bytes
        };
        let differs = |other| other == position || packed(other)[..key] != packed(position)[..key];
        hash.and_then(|hash| self.indexes.candidates(map, hash))
            .is_some_and(|mut it| it.all(differs))
    }

    /// Indexes a block afresh, if it is a large map's.
    pub(crate) fn reindex(&mut self, id: Id) {
        self.indexes.rebuild(id, &self.blocks);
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
