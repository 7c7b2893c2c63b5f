//! The typed ID of an object.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::schema::{Id, Implements};

/// Names an object in a world, as a reference would, but survives copies, saves and the network.
///
/// Every use checks it, so a handle to an object that is gone finds nothing. Generations roll back
/// with the world: a handle that was made *after* the image that is restored may later name another
/// object of its type. A [`Watcher`](crate::Watcher) reports that as a change, and a client's
/// `take_changes` as one object going and another coming.
///
/// `T` may be `dyn` an [interface](macro@crate::interface), or `dyn Any` for any object.
pub struct Handle<T: ?Sized> {
    pub(crate) id: Id,
    target: PhantomData<fn() -> *const T>,
}

impl<T: ?Sized> Handle<T> {
    /// A handle that never finds anything. It is also the default.
    pub const DANGLING: Self = Self::new(Id::DANGLING);

    #[inline]
    pub(crate) const fn new(id: Id) -> Self {
        Self { id, target: PhantomData }
    }

    /// The same object as an interface that it implements, or as `dyn Any`.
    /// [`Objects::downcast`](crate::Objects::downcast) goes the other way.
    #[inline]
    pub fn upcast<I: ?Sized>(self) -> Handle<I>
    where
        T: Implements<I>,
    {
        Handle::new(self.id)
    }

    /// The handle as a number, the same in every process that has this world. It is never zero.
    pub const fn to_bits(self) -> u64 {
        self.id.to_bits()
    }

    /// The reverse of [`to_bits`](Self::to_bits). Bits from a player are safe to pass, but may name
    /// any object of this type. Returns `None` for bits that no handle has.
    pub fn from_bits(bits: u64) -> Option<Self> {
        Id::from_bits(bits).map(Self::new)
    }
}

impl<T: ?Sized> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Handle<T> {}

impl<T: ?Sized> Default for Handle<T> {
    fn default() -> Self {
        Self::DANGLING
    }
}

impl<T: ?Sized> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<T: ?Sized> Eq for Handle<T> {}

impl<T: ?Sized> PartialOrd for Handle<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// By slot, then by generation: arbitrary, but the same for every peer.
impl<T: ?Sized> Ord for Handle<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl<T: ?Sized> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.to_bits());
    }
}

/// The slot and the generation: `17v2`.
impl<T: ?Sized> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

impl<T: ?Sized> Serialize for Handle<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.to_bits())
    }
}

impl<'de, T: ?Sized> Deserialize<'de> for Handle<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_bits(u64::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("a handle's generation is 0"))
    }
}
