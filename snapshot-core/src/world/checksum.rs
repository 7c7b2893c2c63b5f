//! One number that tells whether two worlds are equal.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::World;
use crate::slices::Meter;

/// A hash of all that a game can observe in a world, the same on every platform. It prints as 16
/// hexadecimal digits. It finds accidents; it does not stop somebody who wants two worlds to match.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checksum(u64);

impl Checksum {
    /// The checksum as a number.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The reverse of [`to_bits`](Self::to_bits).
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Debug for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Checksum({self})")
    }
}

impl World {
    /// The checksum. It hashes only what changed since the last call, and takes `&mut self` to
    /// remember the rest.
    pub fn checksum(&mut self) -> Checksum {
        Checksum(self.heap.checksum(&mut self.objects).wrapping_add(self.attachments.checksum()))
    }

    /// The checksum, in one pass that hashes everything again.
    #[doc(hidden)]
    pub async fn checksum_in_slices(&mut self, meter: &Meter) -> Checksum {
        meter.begin_pass(self.packed_size());
        self.objects.hash_in_slices(meter).await;
        self.heap.hash_in_slices(meter).await;
        self.checksum()
    }
}
