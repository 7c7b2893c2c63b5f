//! A block's values as their own type: what containers do on every tick, with one lookup each.
#![allow(unsafe_code)]

use std::ops::{Deref, Range};
use std::slice;

use super::allocator::UNIT;
use super::blocks::Extent;
use super::stamps::Marker;
use super::{Blocks, Slot};
use crate::schema::{Id, Snapshot, duplicate};

/// The values of a block. All can be read, and each is marked when it is lent mutably.
pub(crate) struct Elements<'a, T> {
    values: &'a mut [T],
    marker: Marker<'a>,
    /// Where the values start in their region.
    start: usize,
}

impl Blocks {
    /// The slot of a block, if it exists and holds `T`.
    #[inline(always)]
    pub(super) fn find_of<T: Snapshot>(&self, id: Id) -> Option<(Slot, Extent)> {
        let holds_t = |word: Slot| self.kinds.all().get(word.kind()).is_some_and(|it| it.is::<T>());
        self.slots.get(id).filter(|(word, _)| holds_t(*word))
    }

    /// The values of a block. One that is gone, or holds another type, has none.
    #[inline(always)]
    pub(crate) fn slice<T: Snapshot>(&self, id: Option<Id>) -> &[T] {
        id.and_then(|id| self.get(id)?.downcast()).unwrap_or_default()
    }

    /// As `slice`, to change them.
    #[inline(always)]
    pub(crate) fn elements<T: Snapshot>(&mut self, id: Option<Id>) -> Elements<'_, T> {
        let Some((id, (_, extent))) = id.and_then(|id| Some((id, self.find_of::<T>(id)?))) else {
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
            marker: self.allocator.region.marker(),
            start: extent.offset as usize * UNIT,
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
    /// A block starts at a multiple of its alignment and of `UNIT`, so such a value is aligned to
    /// its size and lies within one chunk.
    const IS_IN_ONE_CHUNK: bool = size_of::<T>().is_power_of_two()
        && (size_of::<T>() <= UNIT || size_of::<T>() == align_of::<T>());

    /// Values that are in no world.
    #[inline(always)]
    pub(crate) fn untracked(values: &'a mut [T]) -> Self {
        Self { values, marker: Marker::default(), start: 0 }
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Elements<'_, T> {
        Elements { values: self.values, marker: self.marker.reborrow(), start: self.start }
    }

    #[inline(always)]
    pub(crate) fn into_mut(mut self, index: usize) -> Option<&'a mut T> {
        let (value, start) = (self.values.get_mut(index)?, self.start + index * size_of::<T>());
        match Self::IS_IN_ONE_CHUNK {
            true => self.marker.mark_byte(start),
            false => self.marker.mark(start..start + size_of::<T>()),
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
    pub(crate) fn into_range(mut self, range: Range<usize>) -> &'a mut [T] {
        let values = &mut self.values[range.clone()];
        let start = self.start + range.start * size_of::<T>();
        self.marker.mark(start..start + size_of_val(values));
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
