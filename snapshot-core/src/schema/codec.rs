//! Writing and reading the packed form of one value, field by field.

use super::{Snapshot, stack};

/// Why some bytes are not the packed form of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    /// Neither 0 nor 1.
    #[error("a bool is neither 0 nor 1")]
    Bool,
    /// A surrogate, or beyond U+10FFFF.
    #[error("a char is not a Unicode scalar value")]
    Char,
    /// Packing writes only one NaN.
    #[error("a float is a NaN that is never written")]
    Nan,
    /// No variant has this number.
    #[error("an enum tag names no variant")]
    Tag,
    /// Packing fills what a variant or an inline container leaves over with zeros.
    #[error("unused bytes are not zero")]
    Unused,
    /// Generations start at 1.
    #[error("a handle has generation 0")]
    Generation,
    /// An inline container claims more than it can hold.
    #[error("an inline length exceeds its capacity")]
    Length,
    /// A `NonZero` is zero, or a `Duration` has a second of nanoseconds.
    #[error("a number is outside the range of its type")]
    Number,
    /// Text is not UTF-8.
    #[error("a text is not UTF-8")]
    Utf8,
    /// [`Adapter::load`] returned `None`.
    #[error("an adapter rejected the stored value")]
    Rejected,
}

/// Stores a `Copy` type from another crate as one that is [`Snapshot`], for a field marked
/// `#[snapshot(with = TheAdapter)]`.
///
/// `load(store(x))` must be `x`, or a reloaded world differs from the one that was saved. `store`
/// must depend only on the value and on data that never changes: images and checksums do not see a
/// change behind a reference or in a global. A deep clone copies an adapted field as it is, so a
/// handle in one keeps naming the original's object.
///
/// ```
/// use snapshot_core::{Adapter, Snapshot};
/// use std::net::Ipv4Addr;
///
/// struct Octets;
///
/// impl Adapter<Ipv4Addr> for Octets {
///     type Stored = [u8; 4];
///
///     fn store(address: &Ipv4Addr) -> [u8; 4] {
///         address.octets()
///     }
///
///     fn load(octets: [u8; 4]) -> Option<Ipv4Addr> {
///         Some(octets.into())
///     }
/// }
///
/// #[derive(Snapshot)]
/// struct Terminal {
///     #[snapshot(with = Octets)]
///     address: Ipv4Addr,
/// }
/// ```
pub trait Adapter<T: Copy + Send + Sync + 'static> {
    /// What checksums, saves and the schema see in place of `T`.
    type Stored: Snapshot + Copy;

    /// Converts a value for packing.
    fn store(value: &T) -> Self::Stored;

    /// Converts it back. `stored` comes from a file: return `None` if no `T` is stored like that.
    fn load(stored: Self::Stored) -> Option<T>;
}

/// Writes fields one after another into the bytes of one value.
pub struct Packer<'a>(&'a mut [u8]);

#[allow(missing_docs, reason = "only the derive calls these")]
impl<'a> Packer<'a> {
    #[inline(always)]
    pub fn new(out: &'a mut [u8]) -> Self {
        Self(out)
    }

    #[inline(always)]
    fn next(&mut self, width: usize) -> &'a mut [u8] {
        let (field, rest) = std::mem::take(&mut self.0).split_at_mut(width);
        self.0 = rest;
        field
    }

    #[inline(always)]
    pub fn put<T: Snapshot>(&mut self, value: &T) {
        value.pack(self.next(T::WIDTH));
    }

    #[inline(always)]
    pub fn put_adapted<T: Copy + Send + Sync + 'static, A: Adapter<T>>(&mut self, value: &T) {
        let mut put = || self.put(&A::store(value));
        if const { stack::is_small(size_of::<(T, A::Stored)>()) } {
            put();
        } else {
            stack::with_stack(stack::needed(size_of::<(T, A::Stored)>(), 0, 0), put);
        }
    }

    /// Writes a number below `count`.
    #[inline(always)]
    pub fn tag(&mut self, tag: usize, count: usize) {
        write_count(tag, self.next(tag_width(count)));
    }

    #[inline(always)]
    pub fn finish(self) {
        self.0.fill(0);
    }
}

/// Reads fields one after another from the bytes of one value.
pub struct Unpacker<'a>(&'a [u8]);

#[allow(missing_docs, reason = "only the derive calls these")]
impl<'a> Unpacker<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    #[inline(always)]
    fn next(&mut self, width: usize) -> &'a [u8] {
        let (field, rest) = self.0.split_at(width);
        self.0 = rest;
        field
    }

    #[inline(always)]
    pub fn take<T: Snapshot>(&mut self) -> Result<T, Invalid> {
        T::unpack(self.next(T::WIDTH))
    }

    #[inline(always)]
    pub fn take_adapted<T, A: Adapter<T>>(&mut self) -> Result<T, Invalid>
    where
        T: Copy + Send + Sync + 'static,
    {
        A::load(self.take()?).ok_or(Invalid::Rejected)
    }

    /// Reads a number that should be below `count`.
    #[inline(always)]
    pub fn tag(&mut self, count: usize) -> usize {
        read_count(self.next(tag_width(count)))
    }

    #[inline(always)]
    pub fn finish<T>(self, value: T) -> Result<T, Invalid> {
        all_zero(self.0).map(|()| value)
    }
}

/// The bytes that hold a number below `count`: an enum's tag, or an inline length.
#[inline(always)]
pub(crate) const fn tag_width(count: usize) -> usize {
    match count {
        0..=0x100 => 1,
        0x101..=0x1_0000 => 2,
        _ => 4,
    }
}

/// The width of an enum whose variants have these widths.
pub const fn enum_width(variants: &[usize]) -> usize {
    let (mut widest, mut index) = (0, 0);
    while index < variants.len() {
        if variants[index] > widest {
            widest = variants[index];
        }
        index += 1;
    }
    tag_width(variants.len()) + widest
}

#[inline(always)]
pub(crate) fn write_count(count: usize, out: &mut [u8]) {
    out.copy_from_slice(&(count as u32).to_le_bytes()[..out.len()]);
}

#[inline(always)]
pub(crate) fn read_count(bytes: &[u8]) -> usize {
    let mut wide = [0; 4];
    wide[..bytes.len()].copy_from_slice(bytes);
    u32::from_le_bytes(wide) as usize
}

#[inline(always)]
pub(crate) fn all_zero(bytes: &[u8]) -> Result<(), Invalid> {
    match bytes.iter().fold(0, |any, byte| any | byte) {
        0 => Ok(()),
        _ => Err(Invalid::Unused),
    }
}

#[inline(always)]
pub(crate) fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *bytes.first_chunk().expect("the caller passes a whole value")
}
