//! The hash indexes of large maps. They are copied with images, but never packed or observable.

use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

use crate::arena::{Blocks, Table};
use crate::schema::{AnySlice, Id};

/// A map with no more entries than this is searched from end to end.
pub(crate) const MAX_UNINDEXED: usize = 8;

/// Seeded once per process: images share indexes, and players cannot aim keys at one bucket.
#[inline]
pub(crate) fn key_hasher() -> impl Hasher {
    static STATE: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
    STATE.build_hasher()
}

/// Each index is a power of two of buckets, probed linearly and at most half full. A bucket holds
/// an entry's position plus one, or zero.
#[derive(Default)]
pub(crate) struct Indexes {
    buckets: Blocks,
    /// By the slot of the map's block.
    of: Table<Option<Id>>,
}

fn hash_at(entries: AnySlice<'_>, position: usize) -> usize {
    let hash = entries.kind().description.key_hash.expect("only maps are indexed");
    hash(entries, position) as usize
}

/// The buckets from `hash` up to the next empty one, with the position that each holds.
#[inline]
fn probe(buckets: &[u32], hash: usize) -> impl Iterator<Item = (usize, usize)> {
    let places = (0..buckets.len()).map(move |step| hash.wrapping_add(step) & (buckets.len() - 1));
    places.map_while(|place| Some((place, buckets[place].checked_sub(1)? as usize)))
}

fn vacancy(buckets: &[u32], hash: usize) -> usize {
    hash.wrapping_add(probe(buckets, hash).count()) & (buckets.len() - 1)
}

impl Indexes {
    #[inline]
    fn get(&self, map: Id) -> Option<(Id, &[u32])> {
        let index = (*self.of.get(map.slot as usize)?)?;
        Some((index, self.buckets.get(index)?.downcast()?))
    }

    fn set(&mut self, index: Id, place: usize, position: Option<usize>) {
        let bucket = self.buckets.lend(index, place..place + 1).downcast::<u32>();
        bucket.expect("buckets are `u32`")[0] = position.map_or(0, |position| position as u32 + 1);
    }

    /// The positions at which a key with this hash may be, if the map has an index.
    #[inline]
    pub(crate) fn candidates(&self, map: Id, hash: u64) -> Option<impl Iterator<Item = usize>> {
        Some(probe(self.get(map)?.1, hash as usize).map(|(_, position)| position))
    }

    /// Indexes a block afresh, if it is a large map's.
    pub(crate) fn rebuild(&mut self, map: Id, entries: AnySlice<'_>) {
        self.remove(map);
        if entries.len() <= MAX_UNINDEXED || entries.kind().description.key_hash.is_none() {
            return;
        }
        let mut buckets = vec![0; (2 * entries.len()).next_power_of_two()];
        for position in 0..entries.len() {
            let place = vacancy(&buckets, hash_at(entries, position));
            buckets[place] = position as u32 + 1;
        }
        let index = self.buckets.create::<u32>();
        self.buckets.extend(index, &buckets);
        while self.of.len() <= map.slot as usize {
            self.of.push(None);
        }
        *self.of.get_mut(map.slot as usize) = Some(index);
    }

    /// Takes note of the last of `entries`, which is new.
    #[inline]
    pub(crate) fn pushed(&mut self, map: Id, entries: AnySlice<'_>) {
        let last = entries.len() - 1;
        match self.get(map) {
            Some((index, buckets)) if 2 * entries.len() <= buckets.len() => {
                self.set(index, vacancy(buckets, hash_at(entries, last)), Some(last));
            }
            _ => self.rebuild(map, entries),
        }
    }

    /// Prepares for the last of `entries` to take the place of the one at `position`.
    pub(crate) fn swap_removing(&mut self, map: Id, entries: AnySlice<'_>, position: usize) {
        let place_of = |this: &Self, position| {
            let (index, buckets) = this.get(map)?;
            let found = probe(buckets, hash_at(entries, position)).find(|it| it.1 == position);
            Some((index, found?.0))
        };
        let Some((index, mut hole)) = place_of(self, position) else { return };
        // Later buckets of the run move up if the hole would hide them from their probes.
        loop {
            let buckets = self.get(map).map_or(&[][..], |(_, buckets)| buckets);
            let behind = |place: usize, from: usize| place.wrapping_sub(from) & (buckets.len() - 1);
            let hidden = probe(buckets, hole + 1)
                .find(|&(place, at)| behind(place, hash_at(entries, at)) >= behind(place, hole));
            self.set(index, hole, hidden.map(|(_, position)| position));
            let Some((place, _)) = hidden else { break };
            hole = place;
        }
        if let Some((_, place)) = place_of(self, entries.len() - 1) {
            self.set(index, place, Some(position));
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, map: Id) {
        if let Some((index, _)) = self.get(map) {
            self.buckets.remove(index);
            *self.of.get_mut(map.slot as usize) = None;
        }
    }

    pub(super) fn compact_if_wasteful(&mut self) {
        self.buckets.compact_if_wasteful();
    }

    pub(super) fn copy_from(&mut self, source: &Self) {
        self.buckets.copy_from(&source.buckets);
        self.of.copy_from(&source.of);
    }
}
