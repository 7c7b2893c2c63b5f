//! One key's place in a map, which may be vacant.

use std::fmt;

use crate::schema::{Id, Snapshot};
use crate::store::{Heap, HeapMut, SizeLimitError};

/// Where an entry is, or where it would go.
#[derive(Clone, Copy)]
pub struct Spot {
    pub(super) block: Option<Id>,
    pub(super) index: usize,
}

/// What a [`MapEntry`] needs of its map. No other crate can name it.
pub trait Keyed {
    type Key: Snapshot;
    type Value: Snapshot;

    fn value_mut(spot: Spot, heap: &mut Heap) -> Option<&mut Self::Value>;

    fn with_value<H: HeapMut, R>(
        spot: Spot,
        heap: &mut H,
        change: impl FnOnce(&mut Self::Value, &mut H) -> R,
    ) -> Option<R>;

    /// Adds an entry whose key a search has missed at `vacancy`.
    fn insert_new(
        &mut self,
        vacancy: Spot,
        entry: (Self::Key, Self::Value),
        heap: &mut Heap,
    ) -> Result<Spot, SizeLimitError>;
}

const THERE: &str = "the entry was just found or made";

/// A key's entry in a [`Map`](crate::Map) or a [`SortedMap`](crate::SortedMap), which may be
/// vacant. Whatever fills it panics at the world's size limit.
///
/// ```
/// # use snapshot_core::{List, Map, World};
/// # snapshot_core::register!(Map<u8, u32>, Map<u8, List<char>>);
/// # let heap = &mut World::new();
/// let mut counts: Map<u8, u32> = Map::new();
/// *counts.entry(7, heap).or_insert(0) += 1;
///
/// let mut words: Map<u8, List<char>> = Map::new();
/// words.entry(7, heap).with(|word, heap| word.push('a', heap));
/// assert_eq!(words.get(&7, heap).unwrap().as_slice(heap), ['a']);
/// ```
#[must_use = "an entry does nothing until it is filled or changed"]
pub struct MapEntry<'m, 'h, M: Keyed, H> {
    map: &'m mut M,
    heap: &'h mut H,
    spot: Spot,
    /// The key, while the entry is vacant.
    new_key: Option<M::Key>,
}

impl<'m, 'h, M: Keyed, H: HeapMut> MapEntry<'m, 'h, M, H> {
    #[inline]
    pub(super) fn new(
        map: &'m mut M,
        found: Result<Spot, Spot>,
        key: M::Key,
        heap: &'h mut H,
    ) -> Self {
        match found {
            Ok(spot) => {
                heap.discard(key);
                Self { map, heap, spot, new_key: None }
            }
            Err(spot) => Self { map, heap, spot, new_key: Some(key) },
        }
    }

    /// Whether the key has no value yet.
    pub fn is_vacant(&self) -> bool {
        self.new_key.is_some()
    }

    /// Changes the value, if there is one.
    #[inline]
    pub fn and_modify(self, change: impl FnOnce(&mut M::Value)) -> Self {
        if !self.is_vacant() {
            change(M::value_mut(self.spot, self.heap.heap_mut()).expect(THERE));
        }
        self
    }

    /// The value, which is `default` if there was none. Otherwise what `default` owns is freed.
    #[inline]
    #[track_caller]
    pub fn or_insert(mut self, default: M::Value) -> &'h mut M::Value {
        match self.is_vacant() {
            true => self.fill(|_| default),
            false => self.heap.discard(default),
        }
        M::value_mut(self.spot, self.heap.heap_mut()).expect(THERE)
    }

    /// The value, which comes from `make` if there was none.
    #[inline]
    #[track_caller]
    pub fn or_insert_with(mut self, make: impl FnOnce(&mut H) -> M::Value) -> &'h mut M::Value {
        self.fill(make);
        M::value_mut(self.spot, self.heap.heap_mut()).expect(THERE)
    }

    /// The value, which is its type's default if there was none.
    #[inline]
    #[track_caller]
    pub fn or_default(self) -> &'h mut M::Value
    where
        M::Value: Default,
    {
        self.or_insert_with(|_| Default::default())
    }

    /// As [`or_default`](Self::or_default), and lends the value together with the heap, to reach a
    /// container inside it.
    #[track_caller]
    pub fn with<R>(mut self, change: impl FnOnce(&mut M::Value, &mut H) -> R) -> R
    where
        M::Value: Default,
    {
        self.fill(|_| Default::default());
        M::with_value(self.spot, self.heap, change).expect(THERE)
    }

    /// Fills a vacant entry with `value`, or lets `combine` add it to the value that is there.
    #[track_caller]
    pub(super) fn merge(
        mut self,
        value: M::Value,
        combine: impl FnOnce(&mut M::Value, M::Value, &mut H),
    ) {
        match self.is_vacant() {
            true => self.fill(|_| value),
            false => _ = M::with_value(self.spot, self.heap, |old, heap| combine(old, value, heap)),
        }
    }

    #[inline]
    #[track_caller]
    fn fill(&mut self, make: impl FnOnce(&mut H) -> M::Value) {
        if let Some(key) = self.new_key.take() {
            let entry = (key, make(self.heap));
            let inserted = self.map.insert_new(self.spot, entry, self.heap.heap_mut());
            self.spot = SizeLimitError::or_panic(inserted);
        }
    }
}

impl<M: Keyed, H: HeapMut> fmt::Debug for MapEntry<'_, '_, M, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapEntry").field("is_vacant", &self.is_vacant()).finish_non_exhaustive()
    }
}
