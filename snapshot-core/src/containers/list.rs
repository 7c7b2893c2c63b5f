//! The world's `Vec`.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::slice;

use crate::schema::{Id, Snapshot, duplicate};
use crate::store::{Heap, HeapMut, SizeLimitError, release};

/// A growable list in a world's heap. It takes 8 bytes, and nothing more while it is empty.
///
/// Methods have the names that `Vec` gives them, and take the heap or the world last. The rest of
/// `Vec` is on [`as_slice`](Self::as_slice) and [`as_mut_slice`](Self::as_mut_slice). Whatever
/// adds elements panics at the world's size limit, unless its name starts with `try_`.
///
/// ```
/// # use snapshot_core::{List, World};
/// let mut world = World::new();
/// let mut scores = List::from_items([30, 10], &mut world);
/// scores.push(20, &mut world);
/// scores.as_mut_slice(&mut world).sort();
/// assert_eq!(scores.as_slice(&world), [10, 20, 30]);
/// ```
///
/// A list lives as long as an object holds it. One that is only in a variable is freed by
/// [`collect`](crate::World::collect), and reads as empty after that.
pub struct List<T> {
    pub(super) block: Option<Id>,
    elements: PhantomData<fn() -> T>,
}

impl<T> List<T> {
    /// An empty list.
    pub const fn new() -> Self {
        Self::at(None)
    }

    pub(super) const fn at(block: Option<Id>) -> Self {
        Self { block, elements: PhantomData }
    }
}

impl<T: Snapshot> List<T> {
    /// A list of `items`.
    #[track_caller]
    pub fn from_items(items: impl IntoIterator<Item = T>, heap: &mut impl HeapMut) -> Self {
        let mut list = Self::new();
        list.extend(items, heap);
        list
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self, heap: &impl AsRef<Heap>) -> usize {
        self.as_slice(heap).len()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self, heap: &impl AsRef<Heap>) -> bool {
        self.as_slice(heap).is_empty()
    }

    /// The elements.
    #[inline]
    pub fn as_slice<'h>(&self, heap: &'h impl AsRef<Heap>) -> &'h [T] {
        heap.as_ref().slice(self.block)
    }

    /// The elements. All of them count as changed.
    #[inline]
    pub fn as_mut_slice<'h>(&mut self, heap: &'h mut impl HeapMut) -> &'h mut [T] {
        self.range_mut(.., heap)
    }

    /// Some elements, which alone count as changed. Panics if `range` is out of bounds.
    #[inline]
    #[track_caller]
    pub fn range_mut<'h>(
        &mut self,
        range: impl RangeBounds<usize>,
        heap: &'h mut impl HeapMut,
    ) -> &'h mut [T] {
        heap.heap_mut().slice_mut(self.block, range)
    }

    /// The elements in order.
    #[inline]
    pub fn iter<'h>(&self, heap: &'h impl AsRef<Heap>) -> slice::Iter<'h, T> {
        self.as_slice(heap).iter()
    }

    /// The elements in order. All of them count as changed.
    #[inline]
    pub fn iter_mut<'h>(&mut self, heap: &'h mut impl HeapMut) -> slice::IterMut<'h, T> {
        self.as_mut_slice(heap).iter_mut()
    }

    /// The element at `index`, if there is one.
    #[inline]
    pub fn get<'h>(&self, index: usize, heap: &'h impl AsRef<Heap>) -> Option<&'h T> {
        self.as_slice(heap).get(index)
    }

    /// The element at `index`, if there is one.
    #[inline]
    pub fn get_mut<'h>(&mut self, index: usize, heap: &'h mut impl HeapMut) -> Option<&'h mut T> {
        self.get(index, heap)?;
        self.range_mut(index..index + 1, heap).first_mut()
    }

    /// The first element, if there is one.
    pub fn first<'h>(&self, heap: &'h impl AsRef<Heap>) -> Option<&'h T> {
        self.as_slice(heap).first()
    }

    /// The last element, if there is one.
    pub fn last<'h>(&self, heap: &'h impl AsRef<Heap>) -> Option<&'h T> {
        self.as_slice(heap).last()
    }

    /// The last element, if there is one.
    pub fn last_mut<'h>(&mut self, heap: &'h mut impl HeapMut) -> Option<&'h mut T> {
        self.get_mut(self.len(heap).checked_sub(1)?, heap)
    }

    /// Whether an element equals `value`.
    pub fn contains(&self, value: &T, heap: &impl AsRef<Heap>) -> bool
    where
        T: PartialEq,
    {
        self.as_slice(heap).contains(value)
    }

    /// Replaces an element and frees what it owned. Panics if `index` is out of bounds.
    #[track_caller]
    pub fn set(&mut self, index: usize, value: T, heap: &mut impl HeapMut) {
        let old = std::mem::replace(&mut self.range_mut(index..=index, heap)[0], value);
        heap.discard(old);
    }

    /// Lends an element together with the heap, to reach a container inside it. Returns `None` if
    /// there is no such element.
    ///
    /// ```
    /// # use snapshot_core::{List, World};
    /// # snapshot_core::register!(List<List<u8>>);
    /// # let mut world = World::new();
    /// let mut rows: List<List<u8>> = List::from_items([List::new()], &mut world);
    /// rows.with(0, &mut world, |row, heap| row.push(7, heap));
    /// assert_eq!(rows.as_slice(&world)[0].as_slice(&world), [7]);
    /// ```
    pub fn with<H: HeapMut, R>(
        &mut self,
        index: usize,
        heap: &mut H,
        change: impl FnOnce(&mut T, &mut H) -> R,
    ) -> Option<R> {
        self.with_part(index, |element| element, heap, change)
    }

    /// The heap may move during `change`, so it works on a duplicate that is then put back.
    pub(super) fn with_part<P: Snapshot, H: HeapMut, R>(
        &mut self,
        index: usize,
        part: fn(&mut T) -> &mut P,
        heap: &mut H,
        change: impl FnOnce(&mut P, &mut H) -> R,
    ) -> Option<R> {
        let value = duplicate(part(self.get_mut(index, heap)?));
        let mut loan = Loan { list: self, index, part, value, heap };
        Some(change(&mut loan.value, loan.heap))
    }

    /// Appends an element.
    #[inline]
    #[track_caller]
    pub fn push(&mut self, value: T, heap: &mut impl HeapMut) {
        SizeLimitError::or_panic(self.try_push(value, heap));
    }

    /// Appends an element, unless the world is at its size limit.
    #[inline]
    #[track_caller]
    pub fn try_push(&mut self, value: T, heap: &mut impl HeapMut) -> Result<(), SizeLimitError> {
        heap.heap_mut().extend(&mut self.block, slice::from_ref(&value))
    }

    /// Appends `items`.
    #[track_caller]
    pub fn extend(&mut self, items: impl IntoIterator<Item = T>, heap: &mut impl HeapMut) {
        SizeLimitError::or_panic(self.try_extend(items, heap));
    }

    /// Appends all of `items`, or none if they would pass the size limit.
    #[track_caller]
    pub fn try_extend(
        &mut self,
        items: impl IntoIterator<Item = T>,
        heap: &mut impl HeapMut,
    ) -> Result<(), SizeLimitError> {
        let heap = heap.heap_mut();
        // One more than can fit is enough to fail on, however long `items` is.
        let room = heap.limit.saturating_sub(heap.world_size()) / T::WIDTH.max(1) as u64;
        let enough = usize::try_from(room + 1).unwrap_or(usize::MAX);
        heap.extend(&mut self.block, &items.into_iter().take(enough).collect::<Vec<T>>())
    }

    /// Appends copies of `values`.
    #[track_caller]
    pub fn extend_from_slice(&mut self, values: &[T], heap: &mut impl HeapMut)
    where
        T: Copy,
    {
        SizeLimitError::or_panic(heap.heap_mut().extend(&mut self.block, values));
    }

    /// Truncates to `len` elements, or appends copies of `value` up to that.
    #[track_caller]
    pub fn resize(&mut self, len: usize, value: T, heap: &mut impl HeapMut)
    where
        T: Copy,
    {
        self.extend(std::iter::repeat_n(value, len.saturating_sub(self.len(heap))), heap);
        self.truncate(len, heap);
    }

    /// Inserts an element before `index`. Panics if `index` is beyond the length.
    #[track_caller]
    pub fn insert(&mut self, index: usize, value: T, heap: &mut impl HeapMut) {
        SizeLimitError::or_panic(self.try_insert(index, value, heap));
    }

    /// As [`insert`](Self::insert), unless the world is at its size limit.
    #[track_caller]
    pub fn try_insert(
        &mut self,
        index: usize,
        value: T,
        heap: &mut impl HeapMut,
    ) -> Result<(), SizeLimitError> {
        let len = self.len(heap);
        assert!(index <= len, "cannot insert at {index} in a list of {len}");
        self.try_push(value, heap)?;
        self.range_mut(index.., heap).rotate_right(1);
        Ok(())
    }

    /// Removes the last element, if there is one.
    #[inline]
    pub fn pop(&mut self, heap: &mut impl HeapMut) -> Option<T> {
        let (last, rest) = self.as_slice(heap).split_last()?;
        let (last, len) = (duplicate(last), rest.len());
        self.forget_from(len, heap);
        Some(last)
    }

    /// Removes an element and moves the later ones up. Panics if `index` is out of bounds.
    #[track_caller]
    pub fn remove(&mut self, index: usize, heap: &mut impl HeapMut) -> T {
        let (removed, len) = (duplicate(&self.as_slice(heap)[index]), self.len(heap));
        self.range_mut(index.., heap).rotate_left(1);
        self.forget_from(len - 1, heap);
        removed
    }

    /// Removes an element and puts the last in its place. Panics if `index` is out of bounds.
    #[track_caller]
    pub fn swap_remove(&mut self, index: usize, heap: &mut impl HeapMut) -> T {
        let removed = duplicate(&self.as_slice(heap)[index]);
        if let (Some(last), Some(place)) = (self.pop(heap), self.get_mut(index, heap)) {
            *place = last;
        }
        removed
    }

    /// Swaps two elements. Panics if either is out of bounds.
    #[track_caller]
    pub fn swap(&mut self, a: usize, b: usize, heap: &mut impl HeapMut) {
        let [first, second] = [&self.as_slice(heap)[a], &self.as_slice(heap)[b]].map(duplicate);
        self.range_mut(a..=a, heap)[0] = second;
        self.range_mut(b..=b, heap)[0] = first;
    }

    /// Removes a range of elements and returns them. Panics if it is out of bounds.
    #[track_caller]
    pub fn drain(&mut self, range: impl RangeBounds<usize>, heap: &mut impl HeapMut) -> Vec<T> {
        let range = crate::store::bounded(range, self.as_slice(heap));
        let drained = self.as_slice(heap)[range.clone()].iter().map(duplicate).collect();
        self.range_mut(range.start.., heap).rotate_left(range.len());
        self.forget_from(self.len(heap) - range.len(), heap);
        drained
    }

    /// Keeps the elements that `keep` accepts, in order, and frees what the others owned.
    pub fn retain<H: HeapMut>(&mut self, heap: &mut H, mut keep: impl FnMut(&T, &H) -> bool) {
        // Deciding first means that a panic in `keep` changes nothing.
        let elements = self.iter(heap).enumerate();
        let dropped: Vec<usize> = elements.filter(|it| !keep(it.1, heap)).map(|it| it.0).collect();
        let Some(&first) = dropped.first() else { return };
        let (tail, mut kept) = (self.range_mut(first.., heap), 0);
        let mut dropped = dropped.into_iter().peekable();
        for index in 0..tail.len() {
            if dropped.next_if_eq(&(first + index)).is_none() {
                tail.swap(kept, index);
                kept += 1;
            }
        }
        self.truncate(first + kept, heap);
    }

    /// Keeps the first `len` elements, and frees what the others owned.
    pub fn truncate(&mut self, len: usize, heap: &mut impl HeapMut) {
        let (objects, heap) = heap.parts();
        let mut links = Vec::new();
        self.iter(heap).skip(len).for_each(|value| value.links(&mut |link| links.push(link)));
        self.forget_from(len, heap);
        if !links.is_empty() {
            release(objects, heap, |_, pending| links.into_iter().for_each(pending));
        }
    }

    /// Removes all elements, and frees what they owned.
    pub fn clear(&mut self, heap: &mut impl HeapMut) {
        self.truncate(0, heap);
    }

    #[inline]
    pub(super) fn forget_from(&mut self, len: usize, heap: &mut impl HeapMut) {
        heap.heap_mut().truncate::<T>(&mut self.block, len);
    }
}

/// Puts part of an element back, also when the borrower panics.
struct Loan<'a, T: Snapshot, P: Snapshot, H: HeapMut> {
    list: &'a mut List<T>,
    index: usize,
    part: fn(&mut T) -> &mut P,
    value: P,
    heap: &'a mut H,
}

impl<T: Snapshot, P: Snapshot, H: HeapMut> Drop for Loan<'_, T, P, H> {
    fn drop(&mut self) {
        if let Some(element) = self.list.get_mut(self.index, self.heap) {
            *(self.part)(element) = duplicate(&self.value);
        }
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Names the block. [`World::debug`](crate::World::debug) prints the elements.
impl<T> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.block {
            Some(id) => write!(f, "[in block {id:?}]"),
            None => f.write_str("[]"),
        }
    }
}
