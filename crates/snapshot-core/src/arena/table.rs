//! A tracked vector of the engine's own records.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Deref, Range};

use super::region::{Region, elements};
use crate::limits::MAX_ALIGN;

/// The region holds nothing but initialised values of `T`.
pub(crate) struct Table<T> {
    region: Region,
    records: PhantomData<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= MAX_ALIGN) };
        Self { region: Region::default(), records: PhantomData }
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let len = self.region.len() / size_of::<T>();
        // SAFETY: the region is aligned for `T` and full of its values.
        unsafe { std::slice::from_raw_parts(self.region.start().cast(), len) }
    }
}

impl<T: Copy> Table<T> {
    #[inline]
    pub(crate) fn get_mut(&mut self, index: usize) -> &mut T {
        assert!(index < self.len());
        self.region.mark_value(index, size_of::<T>());
        // SAFETY: the record exists and is marked, and `self` is borrowed mutably.
        unsafe { &mut *self.region.start().cast::<T>().add(index) }
    }

    #[inline]
    pub(crate) fn push(&mut self, record: T) {
        let bytes = self.region.len()..self.region.len() + size_of::<T>();
        self.region.resize(bytes.end);
        self.region.mark_value(bytes.start / size_of::<T>(), size_of::<T>());
        // SAFETY: the region has just grown by these bytes.
        unsafe { self.region.start().add(bytes.start).cast::<T>().write(record) };
    }

    /// Appends `records`, or as many of them as they claim to be.
    #[inline]
    pub(crate) fn extend(&mut self, records: impl ExactSizeIterator<Item = T>) {
        let (old, room) = (self.len(), records.len());
        self.reserve(old.saturating_add(room));
        let (start, mut len) = (self.region.start().cast::<T>(), old);
        self.region.mark(old * size_of::<T>()..(old + room) * size_of::<T>());
        for record in records.take(room) {
            // SAFETY: there is room for this many records, and they are marked.
            unsafe { start.add(len).write(record) };
            len += 1;
        }
        self.region.resize(len * size_of::<T>());
    }

    pub(crate) fn reserve(&mut self, len: usize) {
        self.region.reserve(len.saturating_mul(size_of::<T>()));
    }

    #[inline]
    pub(crate) fn truncate(&mut self, len: usize) {
        self.region.resize(len.min(self.len()) * size_of::<T>());
    }

    pub(crate) fn copy_from(&mut self, source: &Self) {
        self.region.copy_from(&source.region);
    }

    /// The records that may differ, and those that only one of the tables has.
    pub(crate) fn differing(&self, other: &Self) -> impl Iterator<Item = Range<usize>> {
        let shared = self.region.differing(&other.region).into_iter();
        let tail = self.len().min(other.len())..self.len().max(other.len());
        shared.map(|bytes| elements(bytes, size_of::<T>())).chain([tail])
    }

    /// Calls `visit` with the records that may have changed since `hashed` was last called.
    pub(crate) fn unhashed(&self, mut visit: impl FnMut(Range<usize>)) {
        let all = 0..self.region.len();
        self.region.unhashed(|marks| marks.runs(all, |run| visit(elements(run, size_of::<T>()))));
    }

    pub(crate) fn hashed(&mut self) {
        self.region.hashed();
    }
}
