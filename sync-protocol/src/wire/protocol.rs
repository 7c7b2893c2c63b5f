//! The versions of the protocol, one of which each connection agrees on.

/// A client's hello offers the newest that it speaks, and the server answers with the newest that
/// both do, in [`Terms`](super::Terms). A later one only adds kinds of message and flags, so one
/// decoder reads all of them, and a sender must check that its peer has what it sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    /// That of the first release, which neither offers nor answers.
    V1 = 1,
    /// Adds the messages that say so.
    V2 = 2,
}

impl Protocol {
    /// The newest that this build speaks.
    pub const NEWEST: Self = Self::V2;

    /// Its number on the wire.
    pub fn number(self) -> u64 {
        self as u64
    }

    /// The newest whose number is no higher than this one, or else the first.
    pub(super) fn at_most(number: u64) -> Self {
        if number >= Self::V2.number() { Self::V2 } else { Self::V1 }
    }
}
