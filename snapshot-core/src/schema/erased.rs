//! Slices of values whose type is known only by its [`Kind`].
#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use super::registry::with_stack_for;
use super::{Id, Invalid, Kind, Link, Snapshot};

/// A second value with the same bits. A container in it shares its block with the original.
#[inline]
pub(crate) fn duplicate<T: Snapshot>(value: &T) -> T {
    // SAFETY: `Snapshot` promises that a bitwise copy is as valid as the original.
    unsafe { std::ptr::read(value) }
}

/// One type's methods. Each takes the address of values of that type, and their number.
pub(crate) struct Functions {
    pack: unsafe fn(*const u8, usize, &mut [u8]),
    links: unsafe fn(*const u8, usize, &mut dyn FnMut(Link)),
    relink: unsafe fn(*mut u8, usize, &mut dyn FnMut(Link) -> Id),
    as_any: fn(*mut u8) -> *mut dyn Any,
    pub(crate) unpack: unsafe fn(&[u8], *mut u8, usize) -> Result<(), Invalid>,
}

impl Functions {
    pub(super) fn of<T: Snapshot>() -> Self {
        Self {
            pack: |start, len, out| {
                // SAFETY: the caller passes a live slice of `T`.
                let values = unsafe { slice::from_raw_parts(start.cast::<T>(), len) };
                if T::WIDTH > 0 {
                    let outs = out[..len * T::WIDTH].chunks_exact_mut(T::WIDTH);
                    values.iter().zip(outs).for_each(|(value, out)| value.pack(out));
                }
            },
            links: |start, len, visit| {
                // SAFETY: the caller passes a live slice of `T`.
                let values = unsafe { slice::from_raw_parts(start.cast::<T>(), len) };
                values.iter().for_each(|value| value.links(visit));
            },
            relink: |start, len, visit| {
                // SAFETY: the caller passes a live slice of `T` that it borrows mutably.
                let values = unsafe { slice::from_raw_parts_mut(start.cast::<T>(), len) };
                values.iter_mut().for_each(|value| value.relink(visit));
            },
            as_any: |value| value.cast::<T>(),
            unpack: |bytes, out, len| {
                // SAFETY: the caller keeps the promises that `unpack` asks for.
                with_stack_for::<T, _>(|| unsafe { unpack::<T>(bytes, out, len) })
            },
        }
    }
}

/// Builds `len` values from their packed form. On success all of them are written.
///
/// # Safety
///
/// `out` is aligned for `T`, and valid for writing `len` of them.
#[inline(always)]
pub(super) unsafe fn unpack<T: Snapshot>(
    bytes: &[u8],
    out: *mut u8,
    len: usize,
) -> Result<(), Invalid> {
    let write = |(index, bytes): (usize, &[u8])| {
        // SAFETY: `index` is below `len`.
        T::unpack(bytes).map(|value| unsafe { out.cast::<T>().add(index).write(value) })
    };
    if T::WIDTH == 0 {
        return (0..len).map(|index| (index, bytes)).try_for_each(write);
    }
    let size = len.checked_mul(T::WIDTH).expect("the packed values fit in memory");
    bytes[..size].chunks_exact(T::WIDTH).enumerate().try_for_each(write)
}

/// A `&[T]` of some `Snapshot` type.
#[derive(Clone, Copy)]
pub struct AnySlice<'a> {
    start: *mut u8,
    len: usize,
    kind: &'static Kind,
    borrow: PhantomData<&'a ()>,
}

impl<'a> AnySlice<'a> {
    /// # Safety
    ///
    /// `start` is the address of `len` valid values of `kind`, which nothing changes during `'a`.
    #[inline]
    pub(crate) unsafe fn new(start: *mut u8, len: usize, kind: &'static Kind) -> Self {
        Self { start, len, kind, borrow: PhantomData }
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn kind(self) -> &'static Kind {
        self.kind
    }

    /// Where the value at `index` would be.
    #[inline]
    pub(crate) fn address(self, index: usize) -> *const u8 {
        self.start.wrapping_add(index.wrapping_mul(self.kind.size()))
    }

    #[inline]
    pub(crate) fn downcast<T: Snapshot>(self) -> Option<&'a [T]> {
        // SAFETY: the values are of `kind`, which is `T`.
        self.kind.is::<T>().then(|| unsafe { slice::from_raw_parts(self.start.cast(), self.len) })
    }

    #[inline]
    pub(crate) fn range(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        let start = self.start.wrapping_add(range.start * self.kind.size());
        Self { start, len: range.len(), ..self }
    }

    #[inline]
    pub(crate) fn at(self, index: usize) -> Self {
        self.range(index..index + 1)
    }

    /// Writes the packed form of the values to the start of `out`.
    #[inline]
    pub(crate) fn pack(self, out: &mut [u8]) {
        // SAFETY: these are the functions of the values' own type.
        unsafe { (self.kind.functions().pack)(self.start, self.len, out) }
    }

    /// Appends the packed form of the values to `out`.
    #[inline]
    pub(crate) fn pack_onto(self, out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + self.len * self.kind.width, 0);
        self.pack(&mut out[start..]);
    }

    #[inline]
    pub(crate) fn links(self, visit: &mut dyn FnMut(Link)) {
        if self.kind.has_links {
            // SAFETY: these are the functions of the values' own type.
            unsafe { (self.kind.functions().links)(self.start, self.len, visit) }
        }
    }

    pub(super) fn first_as_any(self) -> Option<&'a dyn Any> {
        // SAFETY: there is a first value, and the pointer has its type's vtable.
        (self.len > 0).then(|| unsafe { &*(self.kind.functions().as_any)(self.start) })
    }
}

/// A `&mut [T]` of some `Snapshot` type.
pub struct AnySliceMut<'a>(AnySlice<'a>);

impl<'a> AnySliceMut<'a> {
    /// # Safety
    ///
    /// `values` may be written, and nothing else refers to them during `'a`.
    #[inline]
    pub(crate) unsafe fn new(values: AnySlice<'a>) -> Self {
        Self(values)
    }

    #[inline]
    pub(crate) fn kind(&self) -> &'static Kind {
        self.0.kind
    }

    #[inline]
    pub(crate) fn downcast<T: Snapshot>(self) -> Option<&'a mut [T]> {
        let AnySlice { start, len, kind, .. } = self.0;
        // SAFETY: the values are of `kind`, which is `T`, and this is the only borrow of them.
        kind.is::<T>().then(|| unsafe { slice::from_raw_parts_mut(start.cast(), len) })
    }

    /// Each value on its own.
    pub(super) fn each(self) -> impl Iterator<Item = Self> {
        (0..self.0.len).map(move |index| Self(self.0.at(index)))
    }

    /// Overwrites the values from their packed form, up to the first that is invalid.
    pub(crate) fn unpack(self, bytes: &[u8]) -> Result<(), Invalid> {
        // SAFETY: this is the only borrow, each value is replaced whole, and none needs dropping.
        unsafe { (self.0.kind.functions().unpack)(bytes, self.0.start, self.0.len) }
    }

    pub(crate) fn relink(self, visit: &mut dyn FnMut(Link) -> Id) {
        // SAFETY: these are the functions of the values' own type, and this is the only borrow.
        unsafe { (self.0.kind.functions().relink)(self.0.start, self.0.len, visit) }
    }

    pub(super) fn first_as_any(self) -> Option<&'a mut dyn Any> {
        let AnySlice { start, len, kind, .. } = self.0;
        // SAFETY: as for `AnySlice`, and this is the only borrow.
        (len > 0).then(|| unsafe { &mut *(kind.functions().as_any)(start) })
    }
}
