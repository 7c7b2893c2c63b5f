//! Adds, moves, reorders and removes many entries of a map at once.

use std::cmp::Ordering;

use super::{Entry, Map};
use crate::containers::{Compare, Key, Lookup};
use crate::schema::{Snapshot, duplicate};
use crate::store::HeapMut;

impl<K: Key, V: Snapshot> Map<K, V> {
    /// [Sets](Self::set) each of `items`.
    #[track_caller]
    pub fn extend(&mut self, items: impl IntoIterator<Item = (K, V)>, heap: &mut impl HeapMut) {
        for (key, value) in items {
            self.set(key, value, heap);
        }
    }

    /// Moves all entries of `other` here. Where both have a key, the value of `other` stays.
    #[track_caller]
    pub fn append(&mut self, other: &mut Self, heap: &mut impl HeapMut) {
        self.extend(other.drain(heap), heap);
    }

    /// Moves all entries of `other` here. Where both have a key, `combine` gets both values.
    #[track_caller]
    pub fn merge<H: HeapMut>(
        &mut self,
        other: &mut Self,
        heap: &mut H,
        mut combine: impl FnMut(&mut V, V, &mut H),
    ) {
        for (key, value) in other.drain(heap) {
            self.entry(key, heap).merge(value, &mut combine);
        }
    }

    /// As [`List::for_each_mut`](crate::List::for_each_mut), with each key and its value.
    pub fn for_each_mut<H: HeapMut>(
        &mut self,
        heap: &mut H,
        mut change: impl FnMut(&K, &mut V, &mut H),
    ) {
        self.retain_mut(heap, |key, value, heap| {
            change(key, value, heap);
            true
        });
    }

    /// Removes the key's entry and returns its value. The others keep their order, so this takes
    /// time in proportion to the length.
    #[must_use = "what it owns stays for a while if it is dropped; see `discard`"]
    pub fn shift_remove(
        &mut self,
        key: &(impl Lookup<K> + ?Sized),
        heap: &mut impl HeapMut,
    ) -> Option<V> {
        let Entry((key, value)) = self.0.remove(self.get_index_of(key, heap)?, heap);
        self.reindex(heap);
        heap.discard(key);
        Some(value)
    }

    /// Removes all entries, and returns them in order.
    #[must_use = "use `clear` if you do not need the entries"]
    pub fn drain(&mut self, heap: &mut impl HeapMut) -> Vec<(K, V)> {
        let entries = self.0.iter(heap).map(|entry| duplicate(&entry.0)).collect();
        self.0.forget_from(0, heap);
        entries
    }

    /// Removes the entries that `wanted` accepts, and returns them in order.
    #[must_use = "what it owns stays for a while if it is dropped; see `discard`"]
    pub fn extract_if<H: HeapMut>(
        &mut self,
        heap: &mut H,
        mut wanted: impl FnMut(&K, &V, &H) -> bool,
    ) -> Vec<(K, V)> {
        let extracted =
            self.0.extract_if(heap, |Entry((key, value)), heap| wanted(key, value, heap));
        if !extracted.is_empty() {
            self.reindex(heap);
        }
        extracted.into_iter().map(|entry| entry.0).collect()
    }

    /// Keeps the entries that `keep` accepts, in order, and frees what the others owned.
    pub fn retain<H: HeapMut>(&mut self, heap: &mut H, mut keep: impl FnMut(&K, &V, &H) -> bool) {
        let len = self.len(heap);
        self.0.retain(heap, |Entry((key, value)), heap| keep(key, value, heap));
        if self.len(heap) != len {
            self.reindex(heap);
        }
    }

    /// As [`retain`](Self::retain), and `keep` may change each value and its containers.
    pub fn retain_mut<H: HeapMut>(
        &mut self,
        heap: &mut H,
        mut keep: impl FnMut(&K, &mut V, &mut H) -> bool,
    ) {
        let mut dropped = Vec::new();
        for index in 0..self.len(heap) {
            let Some((key, _)) = self.get_index(index, heap) else { break };
            let key = duplicate(key);
            let visit = |value: &mut V, heap: &mut H| keep(&key, value, heap);
            if self.0.with_part(index, |entry| &mut entry.0.1, heap, visit) == Some(false) {
                dropped.push(index);
            }
        }
        if !dropped.is_empty() {
            self.0.discard_each(&dropped, heap);
            self.reindex(heap);
        }
    }

    /// Removes all entries, and frees what they owned.
    pub fn clear(&mut self, heap: &mut impl HeapMut) {
        self.0.clear(heap);
    }

    /// Sorts the entries. Equal ones keep their order, and later ones are added at the end.
    pub fn sort_by<H: HeapMut>(
        &mut self,
        heap: &mut H,
        mut compare: impl FnMut((&K, &V), (&K, &V), &H) -> Ordering,
    ) {
        self.0.sort_by(heap, |Entry(a), Entry(b), heap| compare((&a.0, &a.1), (&b.0, &b.1), heap));
        self.reindex(heap);
    }

    /// Sorts the entries by key. A [`SortedMap`](crate::SortedMap) stays that way.
    pub fn sort_keys(&mut self, heap: &mut impl HeapMut)
    where
        K: Compare,
    {
        self.sort_by(heap, |a, b, heap| a.0.compare(b.0, heap.as_ref()));
    }

    fn reindex(&mut self, heap: &mut impl HeapMut) {
        self.0.block.into_iter().for_each(|block| heap.heap_mut().reindex(block));
    }
}
