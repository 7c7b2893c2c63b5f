//! What a delta says, apart from how it is coded.

use crate::arena::{SlotRecord, Slots};
use crate::schema::{AnySlice, Kind, TypeIndex};
use crate::store::Objects;

/// The changes from a base to a world. All lists of slots and positions are in ascending order.
pub(crate) struct Patch {
    pub(crate) limit: u64,
    pub(crate) trace_at: u64,
    pub(crate) object_slots: SlotChanges,
    pub(crate) block_slots: SlotChanges,
    /// In order of name.
    pub(crate) pools: Vec<PoolChanges>,
    pub(crate) blocks: Vec<BlockChanges>,
    /// The positions of the changed elements, block after block.
    pub(crate) elements: Vec<u32>,
    /// The elements of `blocks`, by type, in order of first use.
    pub(crate) element_pools: Vec<Values>,
}

/// What the reader knows of the base, apart from its values, and so is not told again.
pub(crate) struct Outline {
    pub(crate) limit: u64,
    pub(crate) trace_at: u64,
    /// Those of objects, and those of blocks.
    pub(crate) slots: [OldSlots; 2],
    /// The type and the length of each pool that holds something, in order of name.
    pub(crate) pools: Vec<(TypeIndex, u32)>,
}

pub(crate) struct OldSlots {
    pub(crate) len: u32,
    pub(crate) first_free: Option<u32>,
    /// What was in place of each of the patch's records.
    pub(crate) records: Vec<SlotRecord>,
}

pub(crate) struct SlotChanges {
    pub(crate) len: u32,
    pub(crate) first_free: Option<u32>,
    /// A slot that the base lacks counts as retired there.
    pub(crate) records: Vec<(u32, SlotRecord)>,
}

pub(crate) struct PoolChanges {
    pub(crate) len: u32,
    /// Positions where the same object has another value.
    pub(crate) changed: Vec<u32>,
    /// Positions that have another object, and its slot.
    pub(crate) placed: Vec<(u32, u32)>,
    /// Those of `changed` and then of `placed`, which are updated if they have a `predecessor`.
    pub(crate) values: Values,
}

pub(crate) struct BlockChanges {
    pub(crate) slot: u32,
    pub(crate) len: u32,
    /// The length of its `predecessor`, or zero.
    pub(crate) old_len: u32,
    /// How many of `Patch::elements` are its own.
    pub(crate) changed: u32,
    pub(crate) element_pool: usize,
}

/// Packed values of one type.
pub(crate) struct Values {
    pub(crate) kind: &'static Kind,
    /// Values that the base has, as they were and as they are.
    pub(crate) old: Vec<u8>,
    pub(crate) updated: Vec<u8>,
    pub(crate) fresh: Vec<u8>,
}

impl Values {
    pub(crate) fn new(kind: &'static Kind) -> Self {
        Self { kind, old: Vec::new(), updated: Vec::new(), fresh: Vec::new() }
    }

    /// The place among `element_pools` for elements of `kind`.
    pub(crate) fn element_pool(element_pools: &mut Vec<Self>, kind: &'static Kind) -> usize {
        element_pools.iter().position(|element_pool| element_pool.kind == kind).unwrap_or_else(
            || {
                element_pools.push(Self::new(kind));
                element_pools.len() - 1
            },
        )
    }
}

impl SlotChanges {
    pub(super) fn count(&self) -> (u32, Option<u32>) {
        (self.len, self.first_free)
    }

    /// The new record of a slot, if it has one.
    pub(super) fn record(&self, slot: u32) -> Option<SlotRecord> {
        let found = self.records.binary_search_by_key(&slot, |(slot, _)| *slot);
        found.ok().map(|index| self.records[index].1)
    }

    /// Whether a slot is still there, with the record that it has in the base.
    pub(super) fn keeps(&self, slot: u32) -> bool {
        slot < self.len && self.record(slot).is_none()
    }

    /// What the base has in a slot, if that is the same object.
    pub(super) fn predecessor<'a>(
        &self,
        base: &'a Objects,
        (slot, kind): (u32, &Kind),
    ) -> Option<AnySlice<'a>> {
        let id = base.slots.id_at(slot as usize).filter(|_| self.keeps(slot))?;
        Some(base.find(id)?.1).filter(|value| value.kind() == kind)
    }
}

pub(super) fn record_at<X: Copy + Default>(slots: &Slots<X>, slot: u32) -> SlotRecord {
    slots.table.get(slot as usize).map_or(SlotRecord::Retired, |(word, _)| word.record())
}

/// A record as three numbers: its state, its generation, and the next free slot plus one.
pub(super) fn record_parts(record: SlotRecord) -> [u64; 3] {
    let bits = u64::from_le_bytes(record.pack());
    [bits >> 24 & 0xff, bits & 0xff_ffff, bits >> 32]
}

/// The reverse of `record_parts`.
pub(super) fn record_from([state, generation, link]: [u64; 3]) -> Option<SlotRecord> {
    let fits = state <= 0xff && generation <= 0xff_ffff && link <= 0xffff_ffff;
    SlotRecord::unpack((link << 32 | state << 24 | generation).to_le_bytes()).filter(|_| fits)
}
