//! The world's `HashSet`.

use std::fmt;

use super::{Key, Lookup, Map};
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
