//! The world's `HashMap`, with an order that every peer shares.

use std::fmt;
use std::hash::Hasher;

use super::{Key, List, Lookup};
use crate::schema::{AnySlice, Snapshot};
use crate::store::{Heap, HeapMut, MAX_UNINDEXED, SizeLimitError, key_hasher};

/// A map in a world's heap. It follows the conventions of [`List`].
///
/// Entries come in order of insertion, except that removing one moves the last into its place.
/// Keys compare by content, so a `Map<Text, _>` is looked up by `&str`.
///
/// ```
/// # use snapshot_core::{Map, Text, World};
/// # snapshot_core::register!(Map<Text, u32>);
/// # let mut world = World::new();
/// let mut stock: Map<Text, u32> = Map::new();
/// stock.insert(Text::new("arrows", &mut world), 12, &mut world);
/// *stock.get_or_insert(Text::new("arrows", &mut world), 0, &mut world) += 1;
/// assert_eq!(stock.get("arrows", &world), Some(&13));
/// ```
pub struct Map<K, V>(pub(super) List<Entry<K, V>>);

/// A type of its own, so that no list can alias a map's block and change it behind the index.
pub(super) struct Entry<K, V>(pub(super) (K, V));

impl<K: Key, V: Snapshot> Entry<K, V> {
    pub(super) fn hash_at(entries: AnySlice<'_>, position: usize) -> u64 {
        entries.downcast::<Self>().map_or(0, |entries| hash(&entries[position].0.0))
    }
}

#[inline]
fn hash<K>(key: &(impl Lookup<K> + ?Sized)) -> u64 {
    let mut hasher = key_hasher();
    key.hash_as_key(&mut hasher);
    hasher.finish()
}

impl<K, V> Map<K, V> {
    /// An empty map.
    pub const fn new() -> Self {
        Self(List::new())
    }
}

impl<K: Key, V: Snapshot> Map<K, V> {
    /// A map of `items`. Of two equal keys, the later one's value stays.
    #[track_caller]
    pub fn from_items(items: impl IntoIterator<Item = (K, V)>, heap: &mut impl HeapMut) -> Self {
        let mut map = Self::new();
        for (key, value) in items {
            let old = map.insert(key, value, heap);
            heap.discard(old);
        }
        map
    }

    /// The number of entries.
    pub fn len(&self, heap: &impl AsRef<Heap>) -> usize {
        self.0.len(heap)
    }

    /// Whether there are no entries.
    pub fn is_empty(&self, heap: &impl AsRef<Heap>) -> bool {
        self.0.is_empty(heap)
    }

    #[inline]
    fn position(&self, key: &(impl Lookup<K> + ?Sized), heap: &impl AsRef<Heap>) -> Option<usize> {
        let (heap, block) = (heap.as_ref(), self.0.block?);
        let entries = self.0.as_slice(heap);
        let is_match = |&position: &usize| key.finds(&entries[position].0.0, heap);
        let large = entries.len() > MAX_UNINDEXED;
        let Some(candidates) = large.then(|| heap.indexes.candidates(block, hash(key))).flatten()
        else {
            return (0..entries.len()).find(is_match);
        };
        let mut matches = candidates.filter(is_match);
        let found = matches.next()?;
        // Keys with links can become equal, for example when a clone leaves both dangling. The
        // first in the map wins then, and not the first in this process's index.
        let mut may_repeat = false;
        entries[found].0.0.links(&mut |_| may_repeat = true);
        Some(if may_repeat { matches.fold(found, usize::min) } else { found })
    }

    /// Whether the key has an entry.
    #[inline]
    pub fn contains_key(&self, key: &(impl Lookup<K> + ?Sized), heap: &impl AsRef<Heap>) -> bool {
        self.position(key, heap).is_some()
    }

    /// The key's value, if it has one.
    #[inline]
    pub fn get<'h>(
        &self,
        key: &(impl Lookup<K> + ?Sized),
        heap: &'h impl AsRef<Heap>,
    ) -> Option<&'h V> {
        Some(&self.0.get(self.position(key, heap)?, heap)?.0.1)
    }

    /// The key's value, if it has one.
    #[inline]
    pub fn get_mut<'h>(
        &mut self,
        key: &(impl Lookup<K> + ?Sized),
        heap: &'h mut impl HeapMut,
    ) -> Option<&'h mut V> {
        Some(&mut self.0.get_mut(self.position(key, heap)?, heap)?.0.1)
    }

    /// The entry at a place in the map's order, if there is one.
    pub fn get_index<'h>(
        &self,
        index: usize,
        heap: &'h impl AsRef<Heap>,
    ) -> Option<(&'h K, &'h V)> {
        self.0.get(index, heap).map(|Entry((key, value))| (key, value))
    }

    /// As [`List::with`], for the key's value.
    pub fn with<H: HeapMut, R>(
        &mut self,
        key: &(impl Lookup<K> + ?Sized),
        heap: &mut H,
        change: impl FnOnce(&mut V, &mut H) -> R,
    ) -> Option<R> {
        self.0.with_part(self.position(key, heap)?, |entry| &mut entry.0.1, heap, change)
    }

    /// Gives the key a value, and returns the one that it had.
    #[inline]
    #[track_caller]
    pub fn insert(&mut self, key: K, value: V, heap: &mut impl HeapMut) -> Option<V> {
        SizeLimitError::or_panic(self.try_insert(key, value, heap))
    }

    /// As [`insert`](Self::insert), unless the key is new and the world is at its size limit.
    #[inline]
    #[track_caller]
    pub fn try_insert(
        &mut self,
        key: K,
        value: V,
        heap: &mut impl HeapMut,
    ) -> Result<Option<V>, SizeLimitError> {
        let Some(position) = self.position(&key, heap) else {
            return self.push(key, value, heap).map(|()| None);
        };
        let old = std::mem::replace(self.value_at(position, heap), value);
        heap.discard(key);
        Ok(Some(old))
    }

    /// The key's value, which is `default` if the key was new.
    #[track_caller]
    pub fn get_or_insert<'h>(
        &mut self,
        key: K,
        default: V,
        heap: &'h mut impl HeapMut,
    ) -> &'h mut V {
        let position = self.position(&key, heap);
        match position {
            Some(_) => heap.discard((key, default)),
            None => SizeLimitError::or_panic(self.push(key, default, heap)),
        }
        self.value_at(position.unwrap_or_else(|| self.len(heap) - 1), heap)
    }

    #[inline]
    fn value_at<'h>(&mut self, position: usize, heap: &'h mut impl HeapMut) -> &'h mut V {
        &mut self.0.range_mut(position..position + 1, heap)[0].0.1
    }

    #[inline]
    #[track_caller]
    fn push(&mut self, key: K, value: V, heap: &mut impl HeapMut) -> Result<(), SizeLimitError> {
        self.0.try_push(Entry((key, value)), heap)?;
        let Heap { blocks, indexes, .. } = heap.heap_mut();
        if let Some((block, entries)) = self.0.block.and_then(|id| Some((id, blocks.get(id)?))) {
            indexes.pushed(block, entries);
        }
        Ok(())
    }

    /// Removes the key's entry and returns its value. The last entry takes its place.
    pub fn remove(
        &mut self,
        key: &(impl Lookup<K> + ?Sized),
        heap: &mut impl HeapMut,
    ) -> Option<V> {
        let (position, block) = (self.position(key, heap)?, self.0.block?);
        let Heap { blocks, indexes, .. } = heap.heap_mut();
        indexes.swap_removing(block, blocks.get(block)?, position);
        let Entry((key, value)) = self.0.swap_remove(position, heap);
        heap.discard(key);
        Some(value)
    }

    /// Keeps the entries that `keep` accepts, in order, and frees what the others owned.
    pub fn retain<H: HeapMut>(&mut self, heap: &mut H, mut keep: impl FnMut(&K, &V, &H) -> bool) {
        let len = self.len(heap);
        self.0.retain(heap, |Entry((key, value)), heap| keep(key, value, heap));
        let changed = self.0.block.filter(|_| self.len(heap) != len);
        let Heap { blocks, indexes, .. } = heap.heap_mut();
        if let Some((block, entries)) = changed.and_then(|id| Some((id, blocks.get(id)?))) {
            indexes.rebuild(block, entries);
        }
    }

    /// Removes all entries, and frees what they owned.
    pub fn clear(&mut self, heap: &mut impl HeapMut) {
        self.0.clear(heap);
    }

    /// The entries in order.
    pub fn iter<'h, H: AsRef<Heap>>(
        &self,
        heap: &'h H,
    ) -> impl ExactSizeIterator<Item = (&'h K, &'h V)> + DoubleEndedIterator + use<'h, K, V, H>
    {
        self.0.iter(heap).map(|Entry((key, value))| (key, value))
    }

    /// The entries in order. All of them count as changed.
    pub fn iter_mut<'h, H: HeapMut>(
        &mut self,
        heap: &'h mut H,
    ) -> impl ExactSizeIterator<Item = (&'h K, &'h mut V)> + use<'h, K, V, H> {
        self.0.iter_mut(heap).map(|Entry((key, value))| (&*key, value))
    }

    /// The keys in order.
    pub fn keys<'h, H: AsRef<Heap>>(
        &self,
        heap: &'h H,
    ) -> impl ExactSizeIterator<Item = &'h K> + DoubleEndedIterator + use<'h, K, V, H> {
        self.iter(heap).map(|(key, _)| key)
    }

    /// The values in order.
    pub fn values<'h, H: AsRef<Heap>>(
        &self,
        heap: &'h H,
    ) -> impl ExactSizeIterator<Item = &'h V> + DoubleEndedIterator + use<'h, K, V, H> {
        self.iter(heap).map(|(_, value)| value)
    }

    /// The values in order. All of them count as changed.
    pub fn values_mut<'h, H: HeapMut>(
        &mut self,
        heap: &'h mut H,
    ) -> impl ExactSizeIterator<Item = &'h mut V> + use<'h, K, V, H> {
        self.iter_mut(heap).map(|(_, value)| value)
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

/// Names the block. [`World::debug`](crate::World::debug) prints the entries.
impl<K, V> fmt::Debug for Map<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
