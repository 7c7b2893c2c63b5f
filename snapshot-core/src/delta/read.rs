//! Reads a patch from untrusted bits. Every slot and position in it is in range.

use super::DeltaError;
use super::bits::{BitReader, from_gaps, plus};
use super::fields::FieldCoder;
use super::patch::{
    BlockChanges, Patch, PoolChanges, SlotChanges, Values, record_at, record_from, record_parts,
};
use crate::arena::{SlotRecord, Slots};
use crate::arena::{fetching, prefetch_chunk};
use crate::limits::{MAX_SIZE_LIMIT, MAX_SLOTS, MAX_STORED_TYPES, MEMORY_PER_PACKED_BYTE};
use crate::packed::{Damage, element_memory, object_memory};
use crate::schema::{Kind, Shape, registry};
use crate::store::{BLOCK_SLOT_WIDTH, element_cost, object_cost};
use crate::world::World;

struct Parser<'a, 'b> {
    base: &'a World,
    bits: &'a mut BitReader<'b>,
    limit: u64,
    /// The packed bytes and the memory of all that the delta has mentioned so far. A few bits can
    /// claim millions of equal values, so they are counted before anything is allocated for them.
    used: [u64; 2],
}

impl Patch {
    pub(super) fn read(
        base: &World,
        limit: u64,
        fields: &mut FieldCoder,
        bits: &mut BitReader<'_>,
    ) -> Result<Self, DeltaError> {
        let mut parser = Parser { base, bits, limit, used: [0; 2] };
        let mut patch = Self {
            limit: parser.near(base.heap.limit, MAX_SIZE_LIMIT, "size limit")?,
            trace_at: plus(base.heap.trace_at, parser.bits.number()?),
            object_slots: parser.slots(&base.objects.slots, SlotRecord::WIDTH)?,
            block_slots: parser.slots(base.heap.blocks.slots(), BLOCK_SLOT_WIDTH)?,
            pools: Vec::new(),
            blocks: Vec::new(),
            elements: Vec::new(),
            element_pools: Vec::new(),
        };
        parser.pools(&mut patch)?;
        parser.blocks(&mut patch)?;
        for Values { kind, old, updated, fresh } in
            patch.pools.iter_mut().map(|pool| &mut pool.values).chain(&mut patch.element_pools)
        {
            updated.clone_from(old);
            fields.read(kind, true, updated, bits)?;
            fields.read(kind, false, fresh, bits)?;
        }
        Ok(patch)
    }
}

fn at_most(number: u64, max: u64, what: &str) -> Result<u64, Damage> {
    if number <= max { Ok(number) } else { Damage::of(format!("it has an impossible {what}")) }
}

impl Parser<'_, '_> {
    fn near(&mut self, old: u64, max: u64, what: &str) -> Result<u64, Damage> {
        at_most(plus(old, self.bits.number()?), max, what)
    }

    fn charge(&mut self, count: u32, [size, memory]: [u64; 2]) -> Result<(), DeltaError> {
        self.used[0] += u64::from(count) * size;
        self.used[1] += u64::from(count) * memory;
        match self.used[0] <= self.limit && self.used[1] <= self.limit * MEMORY_PER_PACKED_BYTE {
            true => Ok(()),
            false => Err(DeltaError::TooLarge(self.limit)),
        }
    }

    fn slots<X: Copy + Default>(
        &mut self,
        base: &Slots<X>,
        width: usize,
    ) -> Result<SlotChanges, DeltaError> {
        let len = self.near(base.table.len() as u64, MAX_SLOTS.into(), "number of slots")? as u32;
        self.charge(len, [width as u64; 2])?;
        let old = base.first_free().map_or(0, |slot| u64::from(slot) + 1);
        let first_free = (self.near(old, len.into(), "free slot")? as u32).checked_sub(1);
        let slots = self.bits.positions(len)?;
        let mut column = || self.bits.column(slots.len());
        let (states, generations, links) = (column()?, column()?, column()?);
        let records = slots.iter().enumerate().map(|(at, &slot)| {
            let generation = plus(record_parts(record_at(base, slot))[1], generations[at]);
            match record_from([states[at], generation, links[at]]) {
                Some(record) => Ok((slot, record)),
                None => Damage::of(format!("slot {slot} has an impossible state")),
            }
        });
        Ok(SlotChanges { len, first_free, records: records.collect::<Result<_, _>>()? })
    }

    fn kind(&mut self) -> Result<&'static Kind, Damage> {
        let count = if self.bits.flag()? { 64 } else { 32 };
        let hash = self.bits.bits(count)?;
        let found = registry().usable().find(|it| (it.name_hash ^ hash) << (64 - count) == 0);
        found.map_or_else(|| Damage::of("it has a type that this program lacks"), Ok)
    }

    fn pools(&mut self, patch: &mut Patch) -> Result<(), DeltaError> {
        let (base, slots) = (&self.base.objects, &patch.object_slots);
        let known = base.pools_by_name();
        for _ in 0..at_most(self.bits.number()?, 2 * MAX_STORED_TYPES as u64, "number of types")? {
            let rank = at_most(self.bits.number()?, known.len() as u64, "type")?.checked_sub(1);
            let old = rank.map(|rank| known[rank as usize]);
            let kind = old.map_or_else(|| self.kind(), |pool| Ok(pool.kind()))?;
            let is_next = patch.pools.last().is_none_or(|it| it.values.kind.index < kind.index);
            let is_known = known.iter().any(|pool| pool.kind() == kind);
            let is_text = registry().schema[kind.index].shape == Shape::Utf8;
            if !is_next || is_known != old.is_some() || is_text {
                Damage::of(format!("it has objects of `{}` out of place", kind.name))?;
            }
            let old_len = old.map_or(0, |pool| pool.ids.len() as u32);
            let len = self.near(old_len.into(), slots.len.into(), "number of objects")? as u32;
            self.charge(len, [object_cost(kind.width), 0])?;
            self.charge(len.saturating_sub(old_len), [0, object_memory(kind)])?;

            let changed = self.bits.positions(len.min(old_len))?;
            let mut values = Values::new(kind);
            if let Some(old) = old.map(|pool| pool.values.values()) {
                for &at in fetching(&changed, |&at| prefetch_chunk(old.address(at as usize))) {
                    old.at(at as usize).pack_onto(&mut values.old);
                }
            }
            let (positions, mut placed, mut slot) = (self.bits.positions(len)?, Vec::new(), 0);
            for (&position, step) in positions.iter().zip(self.bits.column(positions.len())?) {
                slot = at_most(plus(slot, step), MAX_SLOTS.into(), "slot")?;
                placed.push((position, slot as u32));
                match slots.predecessor(base, (slot as u32, kind)) {
                    Some(old) => old.pack_onto(&mut values.old),
                    None => values.fresh.resize(values.fresh.len() + kind.width, 0),
                }
            }
            let appended = placed.iter().filter(|(position, _)| *position >= old_len).count();
            if appended != len.saturating_sub(old_len) as usize {
                Damage::of(format!("it leaves out objects of `{}`", kind.name))?;
            }
            patch.pools.push(PoolChanges { len, changed, placed, values });
        }
        Ok(())
    }

    fn blocks(&mut self, patch: &mut Patch) -> Result<(), DeltaError> {
        let base = &self.base.heap.blocks;
        let slots = self.bits.positions(patch.block_slots.len)?;
        let sources = self.bits.column(slots.len())?;
        let named = if slots.is_empty() { 0 } else { self.bits.number()? };
        let named = 0..at_most(named, MAX_STORED_TYPES as u64, "number of types")?;
        let named = named.map(|_| self.kind()).collect::<Result<Vec<_>, _>>()?;
        let (lens, counts) = (self.bits.column(slots.len())?, self.bits.column(slots.len())?);
        for (at, &slot) in slots.iter().enumerate() {
            let old = base.at(slot as usize).filter(|_| patch.block_slots.keeps(slot));
            let source = at_most(sources[at], named.len() as u64, "type")?.checked_sub(1);
            let (kind, old_len) = match (source, old) {
                (Some(number), _) => (named[number as usize], 0),
                (None, Some(old)) => (old.kind(), old.len() as u32),
                (None, None) => Damage::of(format!("it changes block {slot}, which is not there"))?,
            };
            let len = plus(old_len.into(), lens[at]).wrapping_sub(1);
            let len = at_most(len, u64::from(u32::MAX) - 1, "length")? as u32 + 1;
            let changed = at_most(counts[at], len.min(old_len).into(), "number of changes")? as u32;
            let appended = len.saturating_sub(old_len);
            self.charge(len, [element_cost(kind.width), 0])?;
            self.charge(appended, [0, element_memory(kind)])?;
            let element_pool = Values::element_pool(&mut patch.element_pools, kind);
            let fresh = &mut patch.element_pools[element_pool].fresh;
            fresh.resize(fresh.len() + appended as usize * kind.width, 0);
            patch.blocks.push(BlockChanges { slot, len, old_len, changed, element_pool });
        }
        let gaps = self.bits.column(patch.blocks.iter().map(|it| it.changed as usize).sum())?;
        let mut gaps = gaps.into_iter();
        for block in patch.blocks.iter().filter(|block| block.changed > 0) {
            let own = gaps.by_ref().take(block.changed as usize);
            let old = base.at(block.slot as usize).expect("only a block that stays has changes");
            for position in from_gaps(own, block.len.min(block.old_len))? {
                old.at(position as usize)
                    .pack_onto(&mut patch.element_pools[block.element_pool].old);
                patch.elements.push(position);
            }
        }
        Ok(())
    }
}
