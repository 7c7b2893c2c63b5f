//! Lends a list's elements together with the heap that they lie in.

use std::cmp::Ordering;

use super::List;
use crate::schema::{Snapshot, duplicate};
use crate::store::HeapMut;

impl<T: Snapshot> List<T> {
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
    #[inline]
    pub fn with<H: HeapMut, R>(
        &mut self,
        index: usize,
        heap: &mut H,
        change: impl FnOnce(&mut T, &mut H) -> R,
    ) -> Option<R> {
        self.with_part(index, |element| element, heap, change)
    }

    /// The heap may move during `change`, so it works on a duplicate that is then put back.
    #[inline(always)]
    pub(crate) fn with_part<P: Snapshot, H: HeapMut, R>(
        &mut self,
        index: usize,
        part: impl Fn(&mut T) -> &mut P,
        heap: &mut H,
        change: impl FnOnce(&mut P, &mut H) -> R,
    ) -> Option<R> {
        let value = duplicate(part(self.get_mut(index, heap)?));
        let mut loan = Loan { list: self, index, part, value, heap };
        Some(change(&mut loan.value, loan.heap))
    }

    /// As [`with`](Self::with), for each element in order. All of them count as changed.
    pub fn for_each_mut<H: HeapMut>(
        &mut self,
        heap: &mut H,
        mut change: impl FnMut(&mut T, &mut H),
    ) {
        for index in 0..self.len(heap) {
            self.with(index, heap, &mut change);
        }
    }

    /// Lends all elements while the rest of the heap can be read. All of them count as changed.
    ///
    /// `change` works on a copy that is written back when it returns, so a panic changes nothing.
    pub fn with_slice<H: HeapMut, R>(
        &mut self,
        heap: &mut H,
        change: impl FnOnce(&mut [T], &H) -> R,
    ) -> R {
        let mut elements: Vec<T> = self.iter(heap).map(duplicate).collect();
        let result = change(&mut elements, heap);
        self.iter_mut(heap).zip(elements).for_each(|(place, element)| *place = element);
        result
    }

    /// Sorts by a comparison that can read the heap. Equal elements keep their order.
    pub fn sort_by<H: HeapMut>(
        &mut self,
        heap: &mut H,
        mut compare: impl FnMut(&T, &T, &H) -> Ordering,
    ) {
        self.with_slice(heap, |elements, heap| elements.sort_by(|a, b| compare(a, b, heap)));
    }

    /// Sorts by a key that can read the heap. Equal elements keep their order.
    pub fn sort_by_key<H: HeapMut, K: Ord>(
        &mut self,
        heap: &mut H,
        mut key: impl FnMut(&T, &H) -> K,
    ) {
        self.with_slice(heap, |elements, heap| elements.sort_by_key(|it| key(it, heap)));
    }
}

/// Puts part of an element back, also when the borrower panics.
struct Loan<'a, T: Snapshot, P: Snapshot, F: Fn(&mut T) -> &mut P, H: HeapMut> {
    list: &'a mut List<T>,
    index: usize,
    part: F,
    value: P,
    heap: &'a mut H,
}

impl<T: Snapshot, P: Snapshot, F: Fn(&mut T) -> &mut P, H: HeapMut> Drop for Loan<'_, T, P, F, H> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(element) = self.list.get_mut(self.index, self.heap) {
            *(self.part)(element) = duplicate(&self.value);
        }
    }
}
