//! How one value refers to another without an address.

use std::any::TypeId;
use std::fmt;
use std::num::NonZeroU32;

use super::{Invalid, Kind};

/// A slot in a generational table, and which use of that slot is meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub(crate) slot: u32,
    pub(crate) generation: NonZeroU32,
}

impl Id {
    /// Resolves in no table: there are never this many slots.
    pub(crate) const DANGLING: Self = Self { slot: u32::MAX, generation: NonZeroU32::MIN };

    #[inline]
    pub(crate) const fn to_bits(self) -> u64 {
        (self.generation.get() as u64) << 32 | self.slot as u64
    }

    #[inline]
    pub(crate) const fn from_bits(bits: u64) -> Option<Self> {
        match NonZeroU32::new((bits >> 32) as u32) {
            Some(generation) => Some(Self { slot: bits as u32, generation }),
            None => None,
        }
    }

    /// Reads the packed form of a handle.
    #[inline]
    pub(crate) fn unpack(bytes: &[u8]) -> Result<Self, Invalid> {
        Self::unpack_optional(bytes)?.ok_or(Invalid::Generation)
    }

    /// Reads the packed form of a container, which is zero when it is empty.
    #[inline]
    pub(crate) fn unpack_optional(bytes: &[u8]) -> Result<Option<Self>, Invalid> {
        match u64::from_le_bytes(super::codec::first(bytes)) {
            0 => Ok(None),
            bits => Self::from_bits(bits).map(Some).ok_or(Invalid::Generation),
        }
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::DANGLING => f.write_str("dangling"),
            Self { slot, generation } => write!(f, "{slot}v{generation}"),
        }
    }
}

/// Something that a value owns or points to.
#[derive(Clone, Copy)]
pub enum Link {
    /// Owns a block of elements of this type.
    Block(Id, TypeId),
    /// Owns an object of a type that the function accepts.
    Owned(Id, fn(&Kind) -> bool),
    /// Points to an object.
    Handle(Id),
}

impl Link {
    pub(crate) fn id(self) -> Id {
        let (Self::Block(id, _) | Self::Owned(id, _) | Self::Handle(id)) = self;
        id
    }
}
