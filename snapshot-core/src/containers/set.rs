//! The world's `HashSet`.

use std::fmt;

use super::set_operations::set_operations;
use super::{Compare, Key, Lookup, Map};
use crate::store::{Heap, HeapMut, SizeLimitError};

/// A set in a world's heap: a [`Map`] without values, in the same order.
pub struct Set<K>(pub(super) Map<K, ()>);

impl<K> Set<K> {
    /// An empty set.
    pub const fn new() -> Self {
        Self(Map::new())
    }
}

impl<K: Key> Set<K> {
    /// A set of `items`.
    #[track_caller]
    pub fn from_items(items: impl IntoIterator<Item = K>, heap: &mut impl HeapMut) -> Self {
        Self(Map::from_items(items.into_iter().map(|key| (key, ())), heap))
    }

    /// The number of keys.
    pub fn len(&self, heap: &impl AsRef<Heap>) -> usize {
        self.0.len(heap)
    }

    /// Whether there are no keys.
    pub fn is_empty(&self, heap: &impl AsRef<Heap>) -> bool {
        self.0.is_empty(heap)
    }

    /// Whether the key is in the set.
    pub fn contains(&self, key: &(impl Lookup<K> + ?Sized), heap: &impl AsRef<Heap>) -> bool {
        self.0.contains_key(key, heap)
    }

    /// The key at a place in the set's order, if there is one.
    pub fn get_index<'h>(&self, index: usize, heap: &'h impl AsRef<Heap>) -> Option<&'h K> {
        Some(self.0.get_index(index, heap)?.0)
    }

    /// Adds a key, and returns whether it was new.
    #[track_caller]
    pub fn insert(&mut self, key: K, heap: &mut impl HeapMut) -> bool {
        self.0.insert(key, (), heap).is_none()
    }

    /// As [`insert`](Self::insert), unless the key is new and the world is at its size limit.
    #[track_caller]
    pub fn try_insert(&mut self, key: K, heap: &mut impl HeapMut) -> Result<bool, SizeLimitError> {
        Ok(self.0.try_insert(key, (), heap)?.is_none())
    }

    /// Removes a key, and returns whether it was there. The last key takes its place.
    pub fn remove(&mut self, key: &(impl Lookup<K> + ?Sized), heap: &mut impl HeapMut) -> bool {
        self.0.remove(key, heap).is_some()
    }

    /// As [`remove`](Self::remove), but the others keep their order, as in [`Map::shift_remove`].
    pub fn shift_remove(
        &mut self,
        key: &(impl Lookup<K> + ?Sized),
        heap: &mut impl HeapMut,
    ) -> bool {
        self.0.shift_remove(key, heap).is_some()
    }

    /// Removes a key and returns it as it was stored. The last key takes its place.
    #[must_use = "use `remove` if you do not need the key"]
    pub fn take(&mut self, key: &(impl Lookup<K> + ?Sized), heap: &mut impl HeapMut) -> Option<K> {
        Some(self.0.remove_entry(key, heap)?.0)
    }

    /// Removes the last key, if there is one.
    #[must_use = "what it owns stays for a while if it is dropped; see `HeapMut::discard`"]
    pub fn pop(&mut self, heap: &mut impl HeapMut) -> Option<K> {
        Some(self.0.pop(heap)?.0)
    }

    /// Sorts the keys. A [`SortedSet`](crate::SortedSet) stays that way.
    pub fn sort(&mut self, heap: &mut impl HeapMut)
    where
        K: Compare,
    {
        self.0.sort_keys(heap);
    }

    /// The keys of this set, and then those that only `other` has.
    pub fn union<'a, H: AsRef<Heap>>(
        &'a self,
        other: &'a Self,
        heap: &'a H,
    ) -> impl Iterator<Item = &'a K> {
        self.iter(heap).chain(other.difference(self, heap))
    }

    /// The keys that only this set has, and then those that only `other` has.
    pub fn symmetric_difference<'a, H: AsRef<Heap>>(
        &'a self,
        other: &'a Self,
        heap: &'a H,
    ) -> impl Iterator<Item = &'a K> {
        self.difference(other, heap).chain(other.difference(self, heap))
    }

    set_operations!();

    /// Keeps the keys that `keep` accepts, in order.
    pub fn retain<H: HeapMut>(&mut self, heap: &mut H, mut keep: impl FnMut(&K, &H) -> bool) {
        self.0.retain(heap, |key, (), heap| keep(key, heap));
    }

    /// Removes all keys.
    pub fn clear(&mut self, heap: &mut impl HeapMut) {
        self.0.clear(heap);
    }

    /// The keys in order.
    pub fn iter<'h, H: AsRef<Heap>>(
        &self,
        heap: &'h H,
    ) -> impl ExactSizeIterator<Item = &'h K> + DoubleEndedIterator + use<'h, K, H> {
        self.0.keys(heap)
    }
}

impl<K> Default for Set<K> {
    fn default() -> Self {
        Self::new()
    }
}

/// Names the block. [`World::debug`](crate::World::debug) prints the keys.
impl<K> fmt::Debug for Set<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
