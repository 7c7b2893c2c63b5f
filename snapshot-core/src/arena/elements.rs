//! A block's values as their own type: what containers do on every tick, with one lookup each.
#![allow(unsafe_code)]

use std::ops::{Deref, Range};
use std::slice;

use super::allocator::UNIT;
use super::blocks::{Extent, is_aligned_to_size};
use super::cards::Marker;
use super::{Blocks, Slot};
use crate::schema::{Id, Snapshot, duplicate};

/// The values of a block. All can be read, and each is marked when it is lent mutably.
pub(crate) struct Elements<'a, T> {
    values: &'a mut [T],
    /// Unless they are in no world: their region's cards, and where in that region they start.
    place: Option<(Marker<'a>, usize)>,
}

impl Blocks {
    /// The slot of a block, if it exists and holds `T`.
    #[inline(always)]
    pub(super) fn find_of<T: Snapshot>(&self, id: Id) -> Option<&(Slot, Extent)> {
        let entry @ (word, _) = self.slots.table.get(id.slot as usize)?;
        (word.generation() == id.generation.get() && self.kinds.is::<T>(word.kind()))
            .then_some(entry)
    }

    /// The values of a block. One that is gone, or holds another type, has none.
    #[inline(always)]
    pub(crate) fn slice<T: Snapshot>(&self, id: Option<Id>) -> &[T] {
        let Some((_, extent)) = id.and_then(|id| self.find_of::<T>(id)) else { return &[] };
        let first = self.allocator.address(extent.offset).cast();
        // SAFETY: the slot is live and holds `T`, so its range is aligned for `T` and starts with `len`
        // valid ones. Nothing changes them while `self` is borrowed.
        unsafe { slice::from_raw_parts(first, extent.len as usize) }
    }

    /// As `slice`, to change them.
    #[inline(always)]
    pub(crate) fn elements<T: Snapshot>(&mut self, id: Option<Id>) -> Elements<'_, T> {
        let Some((id, &(_, extent))) = id.and_then(|id| Some((id, self.find_of::<T>(id)?))) else {
            return Elements::untracked(&mut []);
        };
        self.slots.table.touch(id.slot as usize);
        let first = self.allocator.address(extent.offset).cast();
        // SAFETY: the slot is live and holds `T`, so its range is aligned for `T` and starts with `len`
        // valid ones. `self` is borrowed mutably for as long as the result lives, and `Elements` marks
        // a value before it lets anyone write it.
        let values = unsafe { slice::from_raw_parts_mut(first, extent.len as usize) };
        Elements {
            values,
            place: Some((self.allocator.region.marker(), extent.offset as usize * UNIT)),
        }
    }

    /// Removes the last value of a block of `T`, unless that would leave it empty.
    #[inline(always)]
    pub(crate) fn pop<T: Snapshot>(&mut self, id: Id) -> Option<T> {
        let values @ [_, .., last] = self.slice::<T>(Some(id)) else { return None };
        let (last, len) = (duplicate(last), values.len() as u32 - 1);
        self.slots.table.get_mut(id.slot as usize).1.len = len;
        self.used -= size_of::<T>();
        Some(last)
    }
}

impl<'a, T: Snapshot> Elements<'a, T> {
    /// Values that are in no world.
    #[inline(always)]
    pub(crate) fn untracked(values: &'a mut [T]) -> Self {
        Self { values, place: None }
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Elements<'_, T> {
        let place = self.place.as_mut().map(|(marker, start)| (marker.reborrow(), *start));
        Elements { values: self.values, place }
    }

    #[inline(always)]
    pub(crate) fn into_mut(self, index: usize) -> Option<&'a mut T> {
        let (value, size) = (self.values.get_mut(index)?, size_of::<T>());
        if let Some((mut marker, start)) = self.place {
            // SAFETY: the value exists, so it lies in the region.
            unsafe { marker.mark_unchecked(start + index * size, size, is_aligned_to_size(size)) };
        }
        Some(value)
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        self.reborrow().into_mut(index)
    }

    /// Panics if `range` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn into_range(self, range: Range<usize>) -> &'a mut [T] {
        let values = &mut self.values[range.clone()];
        if let Some((mut marker, start)) = self.place {
            marker.mark(start + range.start * size_of::<T>()..start + range.end * size_of::<T>());
        }
        values
    }

    /// Overwrites a value, and frees nothing. Panics if `index` is out of bounds.
    #[inline(always)]
    pub(crate) fn set(&mut self, index: usize, value: T) {
        *self.get_mut(index).expect("the caller knows the length") = value;
    }

    /// Panics if either is out of bounds.
    #[inline]
    #[track_caller]
    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        let (first, second) = (duplicate(&self[a]), duplicate(&self[b]));
        self.set(a, second);
        self.set(b, first);
    }
}

impl<T> Deref for Elements<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.values
    }
}
