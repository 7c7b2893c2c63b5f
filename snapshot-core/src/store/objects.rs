//! Where objects are kept: spawning, despawning and copying. `view` lends them out.

use std::fmt;

use super::find::Guesses;
use super::pool::RawPool;
use super::sums::RunSums;
use super::{Handle, Heap, SizeLimitError, release};
use crate::arena::{Kinds, Slot, SlotRecord, Slots};
use crate::schema::{AnySlice, Id, Invalid, Kind, Link, Object, Snapshot, duplicate};
use crate::slices::Meter;

/// The objects of a [`World`](crate::World), apart from its [`Heap`].
///
/// A world dereferences to this, and [`World::split`](crate::World::split) lends both at once.
///
/// Whatever is lent mutably counts as changed, and is copied and hashed again. So prefer
/// [`get_mut`](Self::get_mut) to [`iter_mut`](Self::iter_mut) when few objects really change.
pub struct Objects {
    pub(crate) slots: Slots<()>,
    pub(super) kinds: Kinds,
    /// One for each of `kinds`.
    pub(crate) pools: Vec<RawPool>,
    pub(super) guesses: Guesses,
    pub(super) pool_bytes: u64,
    pub(super) slot_sums: RunSums,
    pub(super) scratch: Vec<u8>,
}

/// What one object adds to the packed size, beside its slot: its slot's number and its value.
pub(crate) fn object_cost(width: usize) -> u64 {
    4 + width as u64
}

impl Objects {
    pub(crate) fn with_slots(slots: Slots<()>) -> Self {
        let (kinds, pools, slot_sums, scratch) = Default::default();
        Self { slots, kinds, pools, guesses: Guesses::new(&[]), pool_bytes: 0, slot_sums, scratch }
    }

    #[inline]
    pub(crate) fn packed_size(&self) -> u64 {
        (self.slots.table.len() * SlotRecord::WIDTH) as u64 + self.pool_bytes
    }

    /// As [`World::spawn`](crate::World::spawn). The heap keeps the world's size limit.
    #[track_caller]
    pub fn spawn<T: Snapshot>(&mut self, value: T, heap: &mut Heap) -> Handle<T> {
        SizeLimitError::or_panic(self.try_spawn(value, heap))
    }

    /// As [`World::try_spawn`](crate::World::try_spawn).
    #[track_caller]
    pub fn try_spawn<T: Snapshot>(
        &mut self,
        value: T,
        heap: &mut Heap,
    ) -> Result<Handle<T>, SizeLimitError> {
        self.insert(value, false, heap).map(Handle::new)
    }

    #[track_caller]
    pub(crate) fn insert<T: Snapshot>(
        &mut self,
        value: T,
        owned: bool,
        heap: &mut Heap,
    ) -> Result<Id, SizeLimitError> {
        let number = self.kinds.number_of::<T>();
        self.add_pools();
        heap.objects_size = self.packed_size();
        heap.check_room(self.room_for(1)? + object_cost(T::WIDTH))?;
        let (id, pool) = (self.slots.reserve(), &mut self.pools[number]);
        self.slots.fill(id.slot, owned, number, pool.ids.len(), ());
        pool.ids.push(id);
        pool.values.push(value);
        self.pool_bytes += object_cost(T::WIDTH);
        heap.objects_size = self.packed_size();
        Ok(id)
    }

    /// The packed bytes that slots for `count` more objects add.
    #[inline]
    pub(crate) fn room_for(&self, count: usize) -> Result<u64, SizeLimitError> {
        SizeLimitError::slots(&self.slots, count, SlotRecord::WIDTH)
    }

    #[inline]
    fn add_pools(&mut self) {
        let new = &self.kinds.all()[self.pools.len()..];
        if !new.is_empty() {
            self.pools.extend(new.iter().map(|kind| RawPool::new(kind)));
            self.guesses = Guesses::new(self.kinds.all());
        }
    }

    /// Makes room for `count` more objects of `kind`.
    pub(crate) fn reserve(&mut self, kind: &'static Kind, count: usize) -> usize {
        let number = self.kinds.number(kind);
        self.add_pools();
        let pool = &mut self.pools[number];
        pool.values.reserve(pool.ids.len() + count);
        pool.ids.reserve(pool.ids.len() + count);
        number
    }

    /// Fills reserved slots, each owned or not, with objects from their packed form.
    pub(crate) fn fill(
        &mut self,
        kind: &'static Kind,
        slots: impl ExactSizeIterator<Item = (u32, bool)>,
        packed: &[u8],
    ) -> Result<(), Invalid> {
        let number = self.reserve(kind, slots.len());
        let pool = &mut self.pools[number];
        pool.values.extend_packed(packed, slots.len())?;
        self.pool_bytes += slots.len() as u64 * object_cost(kind.width);
        let first = pool.ids.len();
        pool.ids.extend(slots.enumerate().map(|(index, (slot, owned))| {
            let id = self.slots.reservation(slot as usize).expect("the caller reserved the slot");
            self.slots.fill(slot, owned, number, first + index, ());
            id
        }));
        Ok(())
    }

    /// As [`World::despawn`](crate::World::despawn).
    pub fn despawn<T: Object + ?Sized>(&mut self, handle: Handle<T>, heap: &mut Heap) -> bool {
        let exists = self.contains(handle);
        if exists {
            release(Some(self), heap, |objects, pending| {
                objects.expect("they were passed in").remove(handle.id, pending);
            });
        }
        exists
    }

    /// Despawns an object and returns it, with everything that it owns still in place.
    #[must_use = "use `despawn` if you do not need the object"]
    pub fn take<T: Snapshot>(&mut self, handle: Handle<T>, heap: &mut Heap) -> Option<T> {
        let value = duplicate(self.get(handle)?);
        self.remove(handle.id, &mut |_| {});
        heap.objects_size = self.packed_size();
        Some(value)
    }

    /// Removes one object, and reports its links.
    pub(super) fn remove(&mut self, id: Id, visit: &mut dyn FnMut(Link)) {
        let Some((slot, value)) = self.find(id) else { return };
        value.links(visit);
        self.pool_bytes -= object_cost(value.kind().width);
        if let Some(moved) = self.pools[slot.kind()].swap_remove(slot.index()) {
            self.slots.table.get_mut(moved.slot as usize).0.set_index(slot.index());
        }
        self.slots.remove(id.slot);
    }

    /// An object's slot, and the object as a slice of one.
    #[inline]
    pub(crate) fn find(&self, id: Id) -> Option<(Slot, AnySlice<'_>)> {
        let (slot, ()) = self.slots.get(id)?;
        Some((slot, self.pools.get(slot.kind())?.values.values().at(slot.index())))
    }

    /// The pools that hold something, in order of name.
    pub(crate) fn pools_by_name(&self) -> Vec<&RawPool> {
        let mut pools: Vec<_> = self.pools.iter().filter(|pool| !pool.ids.is_empty()).collect();
        pools.sort_unstable_by_key(|pool| pool.kind().index);
        pools
    }

    /// The bytes that a copy takes.
    pub(crate) fn image_size(&self) -> usize {
        let size = |pool: &RawPool| pool.ids.len() * (size_of::<Id>() + pool.kind().size());
        size_of_val(&*self.slots.table) + self.pools.iter().map(size).sum::<usize>()
    }

    pub(crate) async fn copied(&self, meter: &Meter) -> Self {
        let mut copy = Self::with_slots(self.slots.copied(meter).await);
        copy.kinds.follow(&self.kinds);
        copy.add_pools();
        for (pool, source) in copy.pools.iter_mut().zip(&self.pools) {
            pool.ids = source.ids.copied(meter).await;
            pool.values = source.values.copied(meter).await;
        }
        Self { pool_bytes: self.pool_bytes, ..copy }
    }

    pub(crate) fn copy_from(&mut self, source: &Self) {
        self.pools.truncate(self.kinds.follow(&source.kinds));
        self.add_pools();
        for (number, pool) in self.pools.iter_mut().enumerate() {
            pool.copy_from(source.pools.get(number));
        }
        self.slots.copy_from(&source.slots);
        self.pool_bytes = source.pool_bytes;
    }

    /// The slots, in order, whose records or objects may differ between two worlds. Between a
    /// world and an earlier copy of it, the cost follows what changed.
    pub(crate) fn differing(&self, other: &Self) -> Vec<u32> {
        let (ours, theirs, mut slots) = (&*self.slots.table, &*other.slots.table, Vec::new());
        for range in self.slots.table.differing(&other.slots.table) {
            // Views that grew from different baselines share no stamps, and are mostly vacant.
            let is_same_vacancy = |at: usize| match (ours.get(at), theirs.get(at)) {
                (Some((a, ())), Some((b, ()))) => a == b && !a.is_live(),
                _ => false,
            };
            slots.extend(range.filter(|&at| !is_same_vacancy(at)).map(|at| at as u32));
        }
        for pool in &self.pools {
            if let Some(number) = other.kinds.find(pool.kind().rust_type()) {
                let changed = pool.values.differing(&other.pools[number].values).flatten();
                slots.extend(changed.map(|index| pool.ids[index].slot));
            }
        }
        slots.sort_unstable();
        slots.dedup();
        slots
    }
}

/// Lists how many objects of each type there are.
impl fmt::Debug for Objects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pools = self.pools_by_name().into_iter();
        f.debug_map().entries(pools.map(|pool| (&pool.kind().name, pool.ids.len()))).finish()
    }
}
