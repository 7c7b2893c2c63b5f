//! A block's values as their own type: what containers do on every tick, with one lookup each.
#![allow(unsafe_code)]

use std::ops::{Deref, Range};

use super::Blocks;
use super::allocator::UNIT;
use super::region::Region;
use crate::schema::{AnySlice, AnySliceMut, Id, Snapshot, duplicate};

/// The values of a block. All can be read, and each is marked when it is lent mutably.
pub(crate) struct Elements<'a, T> {
    values: &'a mut [T],
    /// The region that the values lie in, and their offset there.
    place: Option<(&'a mut Region, usize)>,
}

impl Blocks {
    /// The values of a block. One that is gone, or holds another type, has none.
    #[inline(always)]
    pub(crate) fn elements<T: Snapshot>(&mut self, id: Option<Id>) -> Elements<'_, T> {
        let Some(block) = id.and_then(|id| self.find_of::<T>(id)) else {
            return Elements { values: &mut [], place: Some((&mut self.allocator.region, 0)) };
        };
        self.slots.table.touch(block.slot);
        // SAFETY: the block's range starts with `len` valid values of `kind`, and `self` is borrowed
        // mutably. `Elements` marks a value before it lets anyone write it, and does nothing else
        // to the region, so the memory stays where it is.
        let values = unsafe {
            let start = self.allocator.address(block.extent.offset);
            AnySliceMut::new(AnySlice::new(start, block.extent.len as usize, block.kind))
        };
        let place = (&mut self.allocator.region, block.extent.offset as usize * UNIT);
        Elements { values: values.downcast().unwrap_or_default(), place: Some(place) }
    }

    /// Removes the last value of a block of `T`, unless that would leave it empty.
    #[inline(always)]
    pub(crate) fn pop<T: Snapshot>(&mut self, id: Id) -> Option<T> {
        let block = self.find_of::<T>(id)?;
        let [_, .., last] = self.values(block).downcast::<T>()? else { return None };
        let last = duplicate(last);
        self.slots.table.get_mut(block.slot).1.len = block.extent.len - 1;
        self.used -= size_of::<T>();
        Some(last)
    }
}

impl<'a, T: Snapshot> Elements<'a, T> {
    /// Values that are in no world.
    pub(crate) fn untracked(values: &'a mut [T]) -> Self {
        Self { values, place: None }
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Elements<'_, T> {
        let place = self.place.as_mut().map(|(region, offset)| (&mut **region, *offset));
        Elements { values: self.values, place }
    }

    #[inline(always)]
    pub(crate) fn into_mut(self, index: usize) -> Option<&'a mut T> {
        let value = self.values.get_mut(index)?;
        if let Some((region, offset)) = self.place {
            region.mark_element::<T>(offset + index * size_of::<T>());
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
        if let Some((region, offset)) = self.place {
            region.mark(offset + range.start * size_of::<T>()..offset + range.end * size_of::<T>());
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
