//! The trait for everything that lives in a world.
#![allow(unsafe_code)]

use super::{Description, Id, Invalid, Link};

/// Plain data that can live in a [`World`](crate::World). Derive it.
///
/// Fields may be numbers (not `usize`), `bool`, `char`, `Option`, arrays, tuples, handles, this
/// crate's containers and other `Snapshot` types, and also `Result`, `Range`, `Duration`,
/// `NonZero`, `Wrapping`, `Saturating` and `Reverse`. No `#[repr]` or padding is needed.
///
/// | Attribute | On | Meaning |
/// |---|---|---|
/// | `#[snapshot(name = "…")]` | type | Its name in saves, in place of the identifier |
/// | `#[snapshot(implements(A, B))]` | type | The [interfaces](macro@crate::interface) that it is reached through |
/// | `#[snapshot(alias = "old")]` | type, variant, field | A name that it had in older saves |
/// | `#[snapshot(default)]`, `default = path` | field | Its value when an older save lacks it |
/// | `#[snapshot(with = Type)]` | field | Stores a foreign type through an [`Adapter`](crate::Adapter) |
/// | `#[snapshot(server_only)]` | field | A [`Projection`](crate::Projection) has its default in its place |
/// | `#[snapshot(owner)]` | field | Names the object's [`Owner`](crate::Owner) |
/// | `#[snapshot(owner_only)]` | field | As `server_only`, but state sync sends it to the owner |
/// | `#[snapshot(quantize = 0.002)]` | field | A `Projection` rounds its floats, to steps no larger than this |
///
/// A generic type is known to the program once a non-generic type holds it or has a handle to it.
/// Otherwise name it in [`register!`](crate::register).
///
/// # Safety
///
/// A world copies values bit by bit, keeps the copies, and never drops them. So a bitwise copy of
/// a value must be as valid as the original, and its own bytes must have no interior mutability.
/// The hidden items are the derive's business and are not a stable interface.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot live in a world",
    label = "not `Snapshot`",
    note = "derive `Snapshot` on your own types, which must not implement `Drop`",
    note = "use `List` for `Vec`, `Text` for `String`, `Owned` for `Box`, `Map` for `HashMap`, \
            `SortedMap` for `BTreeMap`, `PriorityQueue` for `BinaryHeap`, \
            `Handle` for a reference and `u32` for `usize`",
    note = "store another crate's `Copy` type with `#[snapshot(with = …)]`"
)]
pub unsafe trait Snapshot: Sized + Send + Sync + 'static {
    /// The bytes in the packed form of any value.
    #[doc(hidden)]
    const WIDTH: usize;

    #[doc(hidden)]
    fn type_name() -> String;

    #[doc(hidden)]
    fn describe() -> Description;

    /// Writes all of the first `WIDTH` bytes.
    #[doc(hidden)]
    fn pack(&self, out: &mut [u8]);

    /// Reads the first `WIDTH` bytes, and accepts only what `pack` writes.
    #[doc(hidden)]
    fn unpack(bytes: &[u8]) -> Result<Self, Invalid>;

    /// Reports each link in the value itself, in field order.
    #[doc(hidden)]
    #[inline]
    fn links(&self, _visit: &mut dyn FnMut(Link)) {}

    /// Points each link at the ID that `visit` returns for it.
    #[doc(hidden)]
    #[inline]
    fn relink(&mut self, _visit: &mut dyn FnMut(Link) -> Id) {}
}

/// One byte of a long text. It has its own type so that no list can alias a text's block.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Utf8(pub(crate) u8);

impl Utf8 {
    pub(crate) fn from_str(text: &str) -> &[Self] {
        // SAFETY: `Utf8` is a transparent wrapper of `u8`.
        unsafe { std::slice::from_raw_parts(text.as_ptr().cast(), text.len()) }
    }

    pub(crate) fn as_bytes(text: &[Self]) -> &[u8] {
        // SAFETY: `Utf8` is a transparent wrapper of `u8`.
        unsafe { std::slice::from_raw_parts(text.as_ptr().cast(), text.len()) }
    }
}
