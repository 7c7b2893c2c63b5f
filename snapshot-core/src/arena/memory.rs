//! One growable allocation of bytes that may be uninitialised.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::num::NonZero;
use std::ptr::NonNull;

use crate::limits::MAX_ALIGN;

/// Ordinary memory while it is small, and an anonymous mapping after that. A world has a few of
/// these per type and a server has thousands of worlds, so a page each would be too much.
pub(super) struct Memory {
    /// Aligned to `MAX_ALIGN`, also while `capacity` is zero.
    start: NonNull<u8>,
    capacity: usize,
    mapping: Option<mapping::Mapping>,
}

// SAFETY: the allocation is owned, and its bytes are `Snapshot` values, which are `Send + Sync`.
unsafe impl Send for Memory {}
// SAFETY: as above, and nothing is written through `&self`.
unsafe impl Sync for Memory {}

impl Default for Memory {
    fn default() -> Self {
        let start = NonNull::without_provenance(const { NonZero::new(MAX_ALIGN).unwrap() });
        Self { start, capacity: 0, mapping: None }
    }
}

impl Memory {
    #[inline]
    pub(super) fn start(&self) -> NonNull<u8> {
        self.start
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// The best capacity for this many bytes: as many, or whole huge pages.
    pub(super) fn rounded(bytes: usize) -> usize {
        mapping::rounded(layout(bytes).size())
    }

    /// Grows to `capacity`, keeping the first `keep` bytes. Failing to allocate ends the process, as
    /// it does for `Vec`.
    pub(super) fn grow(&mut self, capacity: usize, keep: usize) {
        assert!(keep <= self.capacity && self.capacity < capacity);
        let layout = layout(capacity);
        let non_null =
            |start| NonNull::new(start).unwrap_or_else(|| alloc::handle_alloc_error(layout));
        if let Some(mapping) = &mut self.mapping
            && let Some(start) = mapping::grow(mapping, capacity)
        {
            (self.start, self.capacity) = (non_null(start), capacity);
            return;
        }
        let (start, mapping) = match mapping::new(capacity) {
            Some((start, mapping)) => (start, Some(mapping)),
            // SAFETY: the size is above the old capacity, so it is not zero.
            None => (unsafe { alloc::alloc(layout) }, None),
        };
        let start = non_null(start);
        // SAFETY: these are two allocations of at least `keep` bytes each.
        unsafe { self.start.copy_to_nonoverlapping(start, keep) };
        *self = Self { start, capacity, mapping };
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.capacity > 0 && self.mapping.is_none() {
            // SAFETY: `grow` allocated `start` with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout(self.capacity)) };
        }
    }
}

fn layout(capacity: usize) -> Layout {
    Layout::from_size_align(capacity, MAX_ALIGN).expect("a world fits in the address space")
}

#[cfg(any(unix, windows))]
mod mapping {
    /// Raw, because a slice of it would claim that every byte is initialised.
    pub(super) type Mapping = memmap2::MmapRaw;

    /// Below this, the system calls and page faults of a mapping cost more than it saves.
    const HUGE_PAGE: usize = 2 << 20;

    /// Linux aligns a mapping to huge pages only if it is a whole number of them, and splits those
    /// of a mapping that moves to another alignment.
    pub(super) fn rounded(capacity: usize) -> usize {
        match cfg!(target_os = "linux") && capacity >= HUGE_PAGE {
            true => capacity.next_multiple_of(HUGE_PAGE),
            false => capacity,
        }
    }

    pub(super) fn new(capacity: usize) -> Option<(*mut u8, Mapping)> {
        let mapping = (capacity >= HUGE_PAGE).then(|| memmap2::MmapMut::map_anon(capacity))?;
        let mapping = Mapping::from(mapping.ok()?);
        // Huge pages spare random access its TLB misses. It is only advice, so it may fail.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        Some((mapping.as_mut_ptr(), mapping))
    }

    /// Grows without copying, where the system can.
    #[cfg(target_os = "linux")]
    pub(super) fn grow(mapping: &mut Mapping, capacity: usize) -> Option<*mut u8> {
        // SAFETY: the mapping is anonymous, so there is no file whose end it could pass.
        unsafe { mapping.remap(capacity, memmap2::RemapOptions::new().may_move(true)) }.ok()?;
        Some(mapping.as_mut_ptr())
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn grow(_: &mut Mapping, _: usize) -> Option<*mut u8> {
        None
    }
}

#[cfg(not(any(unix, windows)))]
mod mapping {
    pub(super) enum Mapping {}

    pub(super) fn rounded(capacity: usize) -> usize {
        capacity
    }

    pub(super) fn new(_: usize) -> Option<(*mut u8, Mapping)> {
        None
    }

    pub(super) fn grow(mapping: &mut Mapping, _: usize) -> Option<*mut u8> {
        match *mapping {}
    }
}
