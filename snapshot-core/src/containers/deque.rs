//! The world's `VecDeque`.

use super::List;
use crate::schema::Snapshot;
use crate::store::{Heap, HeapMut, SizeLimitError};

/// With no more elements than this, taking the far one from a list costs less than splitting it.
const MAX_UNSPLIT: usize = 16;

/// A queue with two ends in a world's heap. It follows the conventions of [`List`].
///
/// It is two lists back to back, so a push or a pop moves no other element on average, and an
/// image or a checksum pays only for the end that changed.
#[derive(Debug)]
pub struct Deque<T> {
    /// Reversed: its last element is the deque's first.
    pub(super) front: List<T>,
    pub(super) back: List<T>,
}

impl<T> Deque<T> {
    /// An empty deque.
    pub const fn new() -> Self {
        Self { front: List::new(), back: List::new() }
    }
}

impl<T: Snapshot> Deque<T> {
    /// A deque of `items`, front first.
    #[track_caller]
    pub fn from_items(items: impl IntoIterator<Item = T>, heap: &mut impl HeapMut) -> Self {
        Self { front: List::new(), back: List::from_items(items, heap) }
    }

    /// The number of elements.
    pub fn len(&self, heap: &impl AsRef<Heap>) -> usize {
        self.front.len(heap) + self.back.len(heap)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self, heap: &impl AsRef<Heap>) -> bool {
        self.len(heap) == 0
    }

    /// The elements from front to back.
    pub fn iter<'h, H: AsRef<Heap>>(
        &self,
        heap: &'h H,
    ) -> impl DoubleEndedIterator<Item = &'h T> + Clone + use<'h, T, H> {
        self.front.iter(heap).rev().chain(self.back.iter(heap))
    }

    /// The element at `index` from the front, if there is one.
    pub fn get<'h>(&self, index: usize, heap: &'h impl AsRef<Heap>) -> Option<&'h T> {
        let front = self.front.as_slice(heap);
        match index.checked_sub(front.len()) {
            Some(index) => self.back.get(index, heap),
            None => front.get(front.len() - 1 - index),
        }
    }

    fn locate(&mut self, index: usize, heap: &impl AsRef<Heap>) -> (&mut List<T>, usize) {
        let in_front = self.front.len(heap);
        match index.checked_sub(in_front) {
            Some(index) => (&mut self.back, index),
            None => (&mut self.front, in_front - 1 - index),
        }
    }

    /// The element at `index` from the front, if there is one.
    pub fn get_mut<'h>(&mut self, index: usize, heap: &'h mut impl HeapMut) -> Option<&'h mut T> {
        let (list, index) = self.locate(index, heap);
        list.get_mut(index, heap)
    }

    /// As [`List::with`].
    pub fn with<H: HeapMut, R>(
        &mut self,
        index: usize,
        heap: &mut H,
        change: impl FnOnce(&mut T, &mut H) -> R,
    ) -> Option<R> {
        let (list, index) = self.locate(index, heap);
        list.with(index, heap, change)
    }

    /// The first element, if there is one.
    pub fn front<'h>(&self, heap: &'h impl AsRef<Heap>) -> Option<&'h T> {
        self.iter(heap).next()
    }

    /// The last element, if there is one.
    pub fn back<'h>(&self, heap: &'h impl AsRef<Heap>) -> Option<&'h T> {
        self.iter(heap).next_back()
    }

    /// The first element, if there is one.
    pub fn front_mut<'h>(&mut self, heap: &'h mut impl HeapMut) -> Option<&'h mut T> {
        self.get_mut(0, heap)
    }

    /// The last element, if there is one.
    pub fn back_mut<'h>(&mut self, heap: &'h mut impl HeapMut) -> Option<&'h mut T> {
        self.get_mut(self.len(heap).checked_sub(1)?, heap)
    }

    /// Adds a first element.
    #[track_caller]
    pub fn push_front(&mut self, value: T, heap: &mut impl HeapMut) {
        self.front.push(value, heap);
    }

    /// Adds a last element.
    #[track_caller]
    pub fn push_back(&mut self, value: T, heap: &mut impl HeapMut) {
        self.back.push(value, heap);
    }

    /// Adds a first element, unless the world is at its size limit.
    #[track_caller]
    pub fn try_push_front(
        &mut self,
        value: T,
        heap: &mut impl HeapMut,
    ) -> Result<(), SizeLimitError> {
        self.front.try_push(value, heap)
    }

    /// Adds a last element, unless the world is at its size limit.
    #[track_caller]
    pub fn try_push_back(
        &mut self,
        value: T,
        heap: &mut impl HeapMut,
    ) -> Result<(), SizeLimitError> {
        self.back.try_push(value, heap)
    }

    /// Adds `items` at the back.
    #[track_caller]
    pub fn extend(&mut self, items: impl IntoIterator<Item = T>, heap: &mut impl HeapMut) {
        self.back.extend(items, heap);
    }

    /// Removes the first element, if there is one.
    pub fn pop_front(&mut self, heap: &mut impl HeapMut) -> Option<T> {
        pop(&mut self.front, &mut self.back, heap)
    }

    /// Removes the last element, if there is one.
    pub fn pop_back(&mut self, heap: &mut impl HeapMut) -> Option<T> {
        pop(&mut self.back, &mut self.front, heap)
    }

    /// Removes the element at `index` from the front, if there is one.
    pub fn remove(&mut self, index: usize, heap: &mut impl HeapMut) -> Option<T> {
        let (list, index) = self.locate(index, heap);
        (index < list.len(heap)).then(|| list.remove(index, heap))
    }

    /// As [`List::retain`].
    pub fn retain<H: HeapMut>(&mut self, heap: &mut H, mut keep: impl FnMut(&T, &H) -> bool) {
        let mut kept: Vec<bool> = self.iter(heap).map(|value| keep(value, heap)).collect();
        let mut in_back = kept.split_off(self.front.len(heap)).into_iter();
        self.front.retain(heap, |_, _| kept.pop().unwrap_or(true));
        self.back.retain(heap, |_, _| in_back.next().unwrap_or(true));
    }

    /// Keeps the first `len` elements, and frees what the others owned.
    pub fn truncate(&mut self, len: usize, heap: &mut impl HeapMut) {
        let in_front = self.front.len(heap);
        self.back.truncate(len.saturating_sub(in_front), heap);
        if len < in_front {
            let front = self.front.as_mut_slice(heap);
            front.rotate_right(len.min(front.len()));
            self.front.truncate(len, heap);
        }
    }

    /// Removes all elements, and frees what they owned.
    pub fn clear(&mut self, heap: &mut impl HeapMut) {
        self.truncate(0, heap);
    }
}

/// Pops from `near`, first moving half of `far` over if `near` is empty.
fn pop<T: Snapshot>(near: &mut List<T>, far: &mut List<T>, heap: &mut impl HeapMut) -> Option<T> {
    if let Some(value) = near.pop(heap) {
        return Some(value);
    }
    let (len, heap) = (far.len(heap), heap.heap_mut());
    // A split takes a slot. At the size limit a pop must still work, if slowly.
    if len <= MAX_UNSPLIT || heap.room_for(1).and_then(|bytes| heap.check_room(bytes)).is_err() {
        return (len > 0).then(|| far.remove(0, heap));
    }
    let moved = far.drain(..len / 2, heap);
    near.extend(moved.into_iter().rev(), heap);
    near.pop(heap)
}

impl<T> Default for Deque<T> {
    fn default() -> Self {
        Self::new()
    }
}
