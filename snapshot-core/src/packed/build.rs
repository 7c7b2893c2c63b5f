//! Turns packed tables into a world, when this program has the types that they were packed from.

use super::keys::Keys;
use super::{Damage, Packed, block_place, live};
use crate::arena::{Blocks, SlotRecord, Slots};
use crate::schema::{Id, Kind, TypeIndex, first, registry};
use crate::store::{Heap, Objects};
use crate::world::World;

/// This program's type for each pool and each element pool.
pub(crate) struct Matched {
    pools: Vec<&'static Kind>,
    element_pools: Vec<&'static Kind>,
}

/// The memory that an object takes in its pool.
pub(crate) fn object_memory(kind: &Kind) -> u64 {
    (size_of::<Id>() + kind.size()) as u64
}

/// The memory that an element takes, with its share of a map's index.
pub(crate) fn element_memory(kind: &Kind) -> u64 {
    kind.size().max(1) as u64 + if kind.description.key_hash.is_some() { 16 } else { 0 }
}

impl Packed {
    /// `None` unless every type that the tables use is the same in this program.
    pub(crate) fn matched(&self) -> Option<Matched> {
        let (saved, own) = (self.schema(), &registry().schema);
        let kind = |ty: TypeIndex| registry().kind(own.find(&saved[ty].name)?).ok();
        for ty in self.directory.used_types() {
            let index = kind(ty)?.index;
            let implements = |interface| own[index].interfaces.contains(interface);
            if saved.outline(ty) != own.outline(index)
                || !saved[ty].interfaces.iter().all(implements)
            {
                return None;
            }
        }
        let kinds = |tables: &[(TypeIndex, u32)]| -> Option<Vec<_>> {
            tables.iter().map(|&(ty, _)| kind(ty)).collect()
        };
        Some(Matched {
            pools: kinds(&self.directory.pools)?,
            element_pools: kinds(&self.directory.element_pools)?,
        })
    }

    /// The memory that the slots take in a world.
    pub(crate) fn slot_memory(&self) -> u64 {
        8 * u64::from(self.directory.object_slots.len)
            + 24 * u64::from(self.directory.block_slots.len)
    }

    /// About how much memory `build` needs.
    pub(crate) fn memory(&self, matched: &Matched) -> u64 {
        self.slot_memory()
            + total(&self.directory.pools, &matched.pools, object_memory)
            + total(&self.directory.element_pools, &matched.element_pools, element_memory)
    }

    /// A world with these slots, in which the live ones are reserved until they are filled.
    pub(crate) fn reserved_world(&self, heap_bytes: usize) -> World {
        let record = |row| SlotRecord::unpack(row).expect("the slots were checked");
        let objects = self.object_rows().iter().map(|row| record(*row));
        let blocks = self.block_rows().iter().map(|row| record(first(row)));
        let objects = Slots::reserved(objects, self.directory.object_slots.first_free);
        let blocks = Blocks::reserved(blocks, self.directory.block_slots.first_free, heap_bytes);
        let mut world = World::of(Objects::with_slots(objects), Heap::with_blocks(blocks));
        (world.heap.limit, world.heap.trace_at) = (self.directory.limit, self.directory.trace_at);
        world
    }

    /// Builds each value through its type, which checks it.
    pub(crate) fn build(&self, matched: &Matched) -> Result<World, Damage> {
        let elements =
            total(&self.directory.element_pools, &matched.element_pools, |kind| kind.size() as u64);
        // Blocks are rounded up to their size class.
        let room = elements + elements / 4 + 8 * self.blocks.len() as u64;
        let mut world = self.reserved_world(usize::try_from(room).unwrap_or(0));
        let rows = self.object_rows();
        let is_owned = |slot: u32| live(slot, rows[slot as usize]).is_some_and(|(_, owned)| owned);
        for (pool, kind) in matched.pools.iter().enumerate() {
            let slots = self.members(pool).map(|slot| (slot, is_owned(slot)));
            let filled = world.objects.fill(kind, slots, self.pool_values(pool));
            filled.map_err(|cause| self.invalid(self.directory.pools[pool].0, cause))?;
        }
        self.fill_blocks(&matched.element_pools, &mut world.heap)?;
        Ok(world)
    }

    fn fill_blocks(&self, kinds: &[&'static Kind], heap: &mut Heap) -> Result<(), Damage> {
        let share = self.blocks.len() / kinds.len().max(1);
        let mut element_pools =
            Vec::from_iter(kinds.iter().map(|_| Vec::with_capacity(share * 3 / 2)));
        for (slot, row) in (0..).zip(self.block_rows()) {
            if let (len @ 1.., element_pool) = block_place(row) {
                element_pools[element_pool].push((slot, len));
            }
        }
        for (element_pool, (kind, blocks)) in kinds.iter().zip(&element_pools).enumerate() {
            let filled = heap.fill_many(kind, blocks, self.element_pool(element_pool));
            filled.map_err(|cause| {
                self.invalid(self.directory.element_pools[element_pool].0, cause)
            })?;
        }
        // An index reads the texts in its keys, so it comes after all blocks.
        for (element_pool, (kind, blocks)) in kinds.iter().zip(&element_pools).enumerate() {
            if kind.description.key_hash.is_some() {
                index_maps(kind, blocks, self.element_pool(element_pool), heap)?;
            }
        }
        Ok(())
    }
}

/// Checks the keys of the maps in one element pool, and indexes the large ones.
fn index_maps(
    entry: &Kind,
    blocks: &[(u32, u32)],
    mut packed: &[u8],
    heap: &mut Heap,
) -> Result<(), Damage> {
    let keys = Keys::of(&registry().schema, entry.index);
    for &(slot, len) in blocks {
        let bytes = packed.split_off(..len as usize * entry.width).expect("the rows were checked");
        // Most maps need no more than this, and their slots stay out of the cache.
        if keys.plainly_differ(len as usize, bytes) {
            continue;
        }
        let id = heap.blocks.slots().id_at(slot as usize).expect("it was filled");
        keys.check(id, len as usize, bytes)?;
        heap.reindex(id);
    }
    Ok(())
}

fn total(tables: &[(TypeIndex, u32)], kinds: &[&Kind], each: fn(&Kind) -> u64) -> u64 {
    let sizes = tables.iter().zip(kinds).map(|(&(_, len), kind)| u64::from(len) * each(kind));
    sizes.fold(0, u64::saturating_add)
}
