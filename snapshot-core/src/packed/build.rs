//! Turns packed tables into a world, when this program has the types that they were packed from.

use std::ops::Range;

use super::keys::Keys;
use super::{Damage, Directory, Packed, block_place, live};
use crate::arena::{Blocks, SlotRecord, Slots};
use crate::schema::{Id, Invalid, Kind, TypeIndex, first, registry};
use crate::slices::{Meter, SLICE, VISIT};
use crate::store::{Heap, MAX_UNINDEXED, Objects};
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
    pub(crate) async fn reserved_world(&self, heap_bytes: usize, meter: &Meter) -> World {
        let Directory { object_slots, block_slots, .. } = self.directory;
        let (objects, blocks) = ((self.object_rows(), record), (self.block_rows(), record));
        let objects = Slots::reserved(objects, object_slots.first_free, meter).await;
        let blocks = Blocks::reserved(blocks, block_slots.first_free, heap_bytes, meter).await;
        let mut world = World::of(Objects::with_slots(objects), Heap::with_blocks(blocks));
        (world.heap.limit, world.heap.trace_at) = (self.directory.limit, self.directory.trace_at);
        world
    }

    /// About what `build` tells its meter, but for indexes.
    fn work(&self, Matched { pools, element_pools }: &Matched) -> u64 {
        let Directory { object_slots, block_slots, .. } = self.directory;
        VISIT as u64 * (2 * u64::from(object_slots.len) + 3 * u64::from(block_slots.len))
            + total(&self.directory.pools, pools, |kind| unpacking(kind) as u64)
            + total(&self.directory.element_pools, element_pools, |kind| unpacking(kind) as u64)
    }

    /// Builds each value through its type, which checks it.
    pub(crate) async fn build(&self, matched: &Matched, meter: &Meter) -> Result<World, Damage> {
        meter.begin_pass(self.work(matched));
        let elements =
            total(&self.directory.element_pools, &matched.element_pools, |kind| kind.size() as u64);
        // Blocks are rounded up to their size class.
        let room = elements + elements / 4 + 8 * self.blocks.len() as u64;
        let mut world = self.reserved_world(usize::try_from(room).unwrap_or(0), meter).await;
        let rows = self.object_rows();
        let is_owned = |slot: u32| live(slot, rows[slot as usize]).is_some_and(|(_, owned)| owned);
        for (pool, (kind, &(ty, len))) in
            matched.pools.iter().zip(&self.directory.pools).enumerate()
        {
            world.objects.reserve(kind, len as usize);
            let fill = |places: Range<usize>| {
                let values = &self.pool_values(pool)[places.start * kind.width..];
                let slots = self.members_in(pool, places).map(|slot| (slot, is_owned(slot)));
                world.objects.fill(kind, slots, values)
            };
            let filled = meter.try_each(len as usize, VISIT + unpacking(kind), fill).await;
            filled.map_err(|cause| self.invalid(ty, cause))?;
        }
        self.fill_heap(&matched.element_pools, &mut world.heap, meter).await?;
        Ok(world)
    }

    async fn fill_heap(
        &self,
        kinds: &[&'static Kind],
        heap: &mut Heap,
        meter: &Meter,
    ) -> Result<(), Damage> {
        let (rows, counts) = (self.block_rows(), self.block_counts.iter());
        let mut element_pools = Vec::from_iter(counts.map(|&it| Vec::with_capacity(it as usize)));
        let sort = |slots: Range<usize>| {
            for (slot, row) in (slots.start as u32..).zip(&rows[slots]) {
                if let (len @ 1.., element_pool) = block_place(row) {
                    element_pools[element_pool].push((slot, len));
                }
            }
        };
        meter.each(rows.len(), VISIT, sort).await;
        let all = kinds.iter().zip(&element_pools).enumerate().map(|(number, (kind, blocks))| {
            ElementPool { kind, blocks, packed: self.element_pool(number) }
        });
        for (element_pool, &(ty, _)) in all.clone().zip(&self.directory.element_pools) {
            element_pool.fill(heap, meter).await.map_err(|cause| self.invalid(ty, cause))?;
        }
        // An index reads the texts in its keys, so it comes after all blocks.
        for maps in all.filter(|it| it.kind.description.key_hash.is_some()) {
            maps.index(heap, meter).await?;
        }
        Ok(())
    }
}

/// The record that a row of slots starts with.
#[inline]
fn record<const WIDTH: usize>(row: &[u8; WIDTH]) -> SlotRecord {
    SlotRecord::unpack(first(row)).expect("the slots were checked")
}

/// The work of unpacking one value.
fn unpacking(kind: &Kind) -> usize {
    kind.size().max(kind.width).max(1)
}

/// The blocks of one type: each one's slot and length, and their elements side by side.
struct ElementPool<'a> {
    kind: &'static Kind,
    blocks: &'a [(u32, u32)],
    packed: &'a [u8],
}

impl<'a> ElementPool<'a> {
    /// The first blocks that together fit in a slice, and their work.
    fn leading(&self) -> (&'a [(u32, u32)], usize) {
        let (each, mut work) = (unpacking(self.kind) as u64, 0);
        let fits = |(_, len): &&(u32, u32)| {
            let with_it = work + VISIT as u64 + u64::from(*len) * each;
            (with_it <= SLICE as u64).then(|| work = with_it).is_some()
        };
        (&self.blocks[..self.blocks.iter().take_while(fits).count()], work as usize)
    }

    /// Takes off the first `count` blocks, and returns their elements.
    #[inline]
    fn take(&mut self, count: usize) -> &'a [u8] {
        let blocks = self.blocks.split_off(..count).expect("the caller has seen them");
        let len: usize = blocks.iter().map(|&(_, len)| len as usize).sum();
        self.packed.split_off(..len * self.kind.width).expect("the rows were checked")
    }

    async fn fill(mut self, heap: &mut Heap, meter: &Meter) -> Result<(), Invalid> {
        let kind = self.kind;
        while let Some(&(slot, len)) = self.blocks.first() {
            if let (small @ [_, ..], work) = self.leading() {
                heap.fill_many(kind, small, self.take(small.len()))?;
                meter.spend(work).await;
                continue;
            }
            let (id, packed) = (heap.fill_empty(slot, kind, len as usize), self.take(1));
            let append = |elements: Range<usize>| {
                heap.extend_packed(
                    id,
                    &packed[elements.start * kind.width..],
                    elements.len() as u32,
                )
            };
            meter.try_each(len as usize, unpacking(kind), append).await?;
        }
        Ok(())
    }

    /// Checks the keys of these maps, and indexes the large ones.
    async fn index(mut self, heap: &mut Heap, meter: &Meter) -> Result<(), Damage> {
        let keys = Keys::of(&registry().schema, self.kind.index);
        let id =
            |heap: &Heap, slot| heap.blocks.slots().id_at(slot as usize).expect("it was filled");
        while !self.blocks.is_empty() {
            let (small, work) = self.leading();
            for &(slot, len) in &self.blocks[..small.len().max(1)] {
                let (len, bytes) = (len as usize, self.take(1));
                if len > MAX_UNINDEXED {
                    let map = id(heap, slot);
                    keys.check_large(map, len, bytes, meter).await?;
                    heap.indexes.rebuild_large(map, &heap.blocks, meter).await;
                } else if !keys.plainly_differ(len, bytes) {
                    // Most maps do not come here, and their slots stay out of the cache.
                    keys.check(id(heap, slot), len, bytes)?;
                }
            }
            meter.spend(work).await;
        }
        Ok(())
    }
}

fn total(tables: &[(TypeIndex, u32)], kinds: &[&Kind], each: fn(&Kind) -> u64) -> u64 {
    let sizes = tables.iter().zip(kinds).map(|(&(_, len), kind)| u64::from(len) * each(kind));
    sizes.fold(0, u64::saturating_add)
}
