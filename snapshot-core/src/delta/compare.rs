//! Finds the changes between two worlds. Stamps say where to look, and packed bytes decide.

use std::ops::Range;

use super::patch::{
    BlockChanges, OldSlots, Outline, Patch, PoolChanges, SlotChanges, Values, record_at,
};
use crate::arena::{Blocks, Slots, fetching, prefetch_chunk};
use crate::schema::{AnySlice, Kind};
use crate::store::{Differences, Objects};
use crate::world::World;

impl Patch {
    pub(super) fn between(base: &World, world: &World, differences: &mut Differences) -> Self {
        let (old, new) = (&base.heap.blocks, &world.heap.blocks);
        let mut patch = Self {
            limit: world.heap.limit,
            trace_at: world.heap.trace_at,
            object_slots: slots(&base.objects.slots, &world.objects.slots),
            block_slots: slots(old.slots(), new.slots()),
            pools: Vec::new(),
            blocks: Vec::new(),
            elements: Vec::new(),
            element_pools: Vec::new(),
        };
        let pools = base.objects.pools.iter().chain(&world.objects.pools);
        let mut kinds: Vec<&'static Kind> = pools.map(|pool| pool.kind()).collect();
        kinds.sort_unstable_by_key(|kind| kind.index);
        kinds.dedup();
        let pools = kinds
            .into_iter()
            .filter_map(|kind| pool([base, world], kind, &patch.object_slots, differences));
        patch.pools = pools.collect();
        patch.compare_blocks(old, new, differences);
        patch
    }

    pub(super) fn outline(&self, base: &World) -> Outline {
        let pools = base.objects.pools_by_name().into_iter();
        Outline {
            limit: base.heap.limit,
            trace_at: base.heap.trace_at,
            slots: [
                old_slots(&base.objects.slots, &self.object_slots),
                old_slots(base.heap.blocks.slots(), &self.block_slots),
            ],
            pools: pools.map(|pool| (pool.kind().index, pool.ids.len() as u32)).collect(),
        }
    }

    fn compare_blocks(&mut self, base: &Blocks, world: &Blocks, differences: &mut Differences) {
        let differing = world.differing(base);
        for slot in ascending(world.slots().table.differing(&base.slots().table).flatten()) {
            let Some(new) = world.at(slot) else { continue };
            let is_same = |old: &AnySlice<'_>| {
                let at = |blocks: &Blocks| blocks.slots().id_at(slot);
                old.kind() == new.kind() && at(base) == at(world)
            };
            let old = base.at(slot).filter(is_same);
            let (element_pools, first) = (self.element_pools.len(), self.elements.len());
            let element_pool = Values::element_pool(&mut self.element_pools, new.kind());
            let (values, mut next) = (&mut self.element_pools[element_pool], 0);
            if let Some(old) = old {
                differing(slot, &mut |range| {
                    let range = std::mem::replace(&mut next, range.end).max(range.start)..range.end;
                    differences.each([old, new], range, |position, old, new| {
                        self.elements.push(position as u32);
                        values.old.extend_from_slice(old);
                        values.updated.extend_from_slice(new);
                    });
                });
            }
            let (old_len, len) = (old.map_or(0, AnySlice::len) as u32, new.len() as u32);
            new.range(old_len.min(len) as usize..new.len()).pack_onto(&mut values.fresh);
            match (self.elements.len() - first) as u32 {
                0 if len == old_len => self.element_pools.truncate(element_pools),
                changed => {
                    self.blocks.push(BlockChanges {
                        slot: slot as u32,
                        len,
                        old_len,
                        changed,
                        element_pool,
                    });
                }
            }
        }
    }
}

/// Leaves out repeats: one value can lie across two runs of chunks.
fn ascending(numbers: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
    let mut next = 0;
    numbers.filter(move |&number| {
        let is_new = number >= next;
        next = next.max(number + 1);
        is_new
    })
}

fn slots<X: Copy + Default>(base: &Slots<X>, world: &Slots<X>) -> SlotChanges {
    let len = world.table.len() as u32;
    let written = ascending(world.table.differing(&base.table).flatten()).map(|slot| slot as u32);
    let records = written.take_while(|&slot| slot < len).map(|slot| (slot, record_at(world, slot)));
    let records = records.filter(|&(slot, record)| record != record_at(base, slot)).collect();
    SlotChanges { len, first_free: world.first_free(), records }
}

fn old_slots<X: Copy + Default>(base: &Slots<X>, changes: &SlotChanges) -> OldSlots {
    let records = changes.records.iter().map(|&(slot, _)| record_at(base, slot)).collect();
    OldSlots { len: base.table.len() as u32, first_free: base.first_free(), records }
}

fn pool(
    [base, world]: [&Objects; 2],
    kind: &'static Kind,
    slots: &SlotChanges,
    differences: &mut Differences,
) -> Option<PoolChanges> {
    let [old, new] = [base, world].map(|objects| objects.pools.iter().find(|it| it.kind() == kind));
    let [old_len, len] = [old, new].map(|pool| pool.map_or(0, |pool| pool.ids.len()));
    let (mut changed, mut placed, mut values) = (Vec::new(), Vec::new(), Values::new(kind));
    if let Some((old, new)) = old.zip(new) {
        // After a rollback an object can have the same ID in both worlds, and be owned in only one.
        let is_other = |&position: &usize| {
            old.ids[position] != new.ids[position] || !slots.keeps(new.ids[position].slot)
        };
        let written = ascending(new.ids.differing(&old.ids).flatten());
        let others = written.take_while(|&position| position < len.min(old_len)).filter(is_other);
        placed.extend(others.map(|position| (position as u32, new.ids[position].slot)));

        let (both, mut next) = ([old.values.values(), new.values.values()], 0);
        let ranges = Vec::from_iter(new.values.differing(&old.values));
        let ask =
            |range: &Range<_>| both.iter().for_each(|it| prefetch_chunk(it.address(range.start)));
        for range in fetching(&ranges, ask) {
            let range = std::mem::replace(&mut next, range.end).max(range.start)..range.end;
            differences.each(both, range, |position, old, new| {
                if placed.binary_search_by_key(&(position as u32), |(at, _)| *at).is_err() {
                    changed.push(position as u32);
                    values.old.extend_from_slice(old);
                    values.updated.extend_from_slice(new);
                }
            });
        }
    }
    if let Some(new) = new {
        placed.extend((old_len..len).map(|position| (position as u32, new.ids[position].slot)));
        for &(position, slot) in &placed {
            let value = new.values.values().at(position as usize);
            match slots.predecessor(base, (slot, kind)) {
                Some(old) => {
                    old.pack_onto(&mut values.old);
                    value.pack_onto(&mut values.updated);
                }
                None => value.pack_onto(&mut values.fresh),
            }
        }
    }
    let differs = len != old_len || !changed.is_empty() || !placed.is_empty();
    differs.then_some(PoolChanges { len: len as u32, changed, placed, values })
}
