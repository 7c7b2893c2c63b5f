//! Turns a patch into bits. `read` mirrors it line by line.

use super::bits::{BitWriter, difference, gaps};
use super::fields::FieldCoder;
use super::patch::{BlockChanges, OldSlots, Outline, Patch, SlotChanges, Values, record_parts};
use crate::schema::{Kind, registry};

impl Patch {
    pub(super) fn write(&self, base: &Outline, fields: &mut FieldCoder, out: &mut BitWriter) {
        out.number(difference(base.limit, self.limit));
        out.number(difference(base.trace_at, self.trace_at));
        self.object_slots.write(&base.slots[0], out);
        self.block_slots.write(&base.slots[1], out);
        self.write_pools(base, out);
        self.write_blocks(out);
        for Values { kind, old, updated, fresh } in
            self.pools.iter().map(|pool| &pool.values).chain(&self.element_pools)
        {
            fields.write(kind, Some(old), updated, out);
            fields.write(kind, None, fresh, out);
        }
    }

    fn write_pools(&self, base: &Outline, out: &mut BitWriter) {
        out.number(self.pools.len() as u64);
        for pool in &self.pools {
            let rank = base.pools.iter().position(|it| it.0 == pool.values.kind.index);
            out.number(rank.map_or(0, |rank| rank as u64 + 1));
            if rank.is_none() {
                write_kind(pool.values.kind, out);
            }
            let old_len = rank.map_or(0, |rank| base.pools[rank].1);
            out.number(difference(old_len.into(), pool.len.into()));
            out.positions(pool.changed.iter().copied());
            out.positions(pool.placed.iter().map(|(position, _)| *position));
            let mut last = 0;
            out.column(pool.placed.iter().map(|&(_, slot)| {
                difference(std::mem::replace(&mut last, slot.into()), slot.into())
            }));
        }
    }

    fn write_blocks(&self, out: &mut BitWriter) {
        out.positions(self.blocks.iter().map(|block| block.slot));
        // A block that stays has its type in the base. New ones name theirs, each type once.
        let mut named = Vec::new();
        let mut source = |block: &BlockChanges| {
            let number = named.iter().position(|&element_pool| element_pool == block.element_pool);
            number.unwrap_or_else(|| {
                named.push(block.element_pool);
                named.len() - 1
            })
        };
        let sources = self.blocks.iter().map(|it| if it.old_len > 0 { 0 } else { source(it) + 1 });
        out.column(sources.map(|source| source as u64));
        if !self.blocks.is_empty() {
            out.number(named.len() as u64);
        }
        named
            .into_iter()
            .for_each(|element_pool| write_kind(self.element_pools[element_pool].kind, out));
        out.column(self.blocks.iter().map(|it| difference(it.old_len.into(), it.len.into())));
        out.column(self.blocks.iter().map(|block| block.changed.into()));
        let mut rest = &self.elements[..];
        out.column(self.blocks.iter().flat_map(|block| {
            gaps(rest.split_off(..block.changed as usize).unwrap_or_default().iter().copied())
        }));
    }
}

impl SlotChanges {
    fn write(&self, base: &OldSlots, out: &mut BitWriter) {
        let link = |slot: Option<u32>| slot.map_or(0, |slot| u64::from(slot) + 1);
        out.number(difference(base.len.into(), self.len.into()));
        out.number(difference(link(base.first_free), link(self.first_free)));
        out.positions(self.records.iter().map(|(slot, _)| *slot));
        let parts = self.records.iter().zip(&base.records).map(|(&(_, record), &old)| {
            let ([_, old, _], [state, new, link]) = (record_parts(old), record_parts(record));
            [state, difference(old, new), link]
        });
        (0..3).for_each(|part| out.column(parts.clone().map(|parts| parts[part])));
    }
}

/// Half of a name's hash, unless another type has the same half.
fn write_kind(kind: &Kind, out: &mut BitWriter) {
    let is_alike = |other: &&Kind| other.name_hash as u32 == kind.name_hash as u32;
    let is_long = registry().usable().filter(is_alike).count() > 1;
    out.flag(is_long);
    out.bits(kind.name_hash, if is_long { 64 } else { 32 });
}
