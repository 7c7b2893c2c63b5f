//! Why a connection ended.

use std::fmt;

use crate::WireError;
use crate::limits::MAX_DETAIL_BYTES;
use crate::name::printable;

macro_rules! causes {
    ($($code:literal $name:ident $retry:literal $text:literal,)*) => {
        /// The kind of a [`Reason`]. Its code is the same in every protocol version.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Cause {
            $(#[doc = concat!("Shown as \"", $text, "\".")] $name,)*
        }

        impl Cause {
            /// The application error code in QUIC's closing packet.
            pub fn code(self) -> u32 {
                match self { $(Self::$name => $code,)* }
            }

            /// The cause with this code, or [`Cause::Unknown`].
            pub fn from_code(code: u64) -> Self {
                match code { $($code => Self::$name,)* _ => Self::Unknown }
            }

            /// Whether trying again may help. A client then reconnects by itself.
            pub fn is_transient(self) -> bool {
                match self { $(Self::$name => $retry,)* }
            }
        }

        impl fmt::Display for Cause {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$name => $text,)* })
            }
        }
    };
}

causes! {
    0 Closed true "the connection was closed",
    1 Left false "left the room",
    2 Unreachable true "the other end cannot be reached",
    3 TimedOut true "the other end went silent",
    4 Untrusted false "the server's certificate is not trusted",
    5 Incompatible false "the client and the server do not match",
    6 Denied false "the server denied the join",
    7 UnknownToken false "no seat has this resume token",
    8 RoomFull false "the room is full",
    9 ServerFull true "the server is full",
    10 Replaced false "another connection took over the seat",
    11 SnapshotStalled true "the snapshot stalled",
    12 TooSlow false "the client simulates too slowly to keep up",
    13 Violation false "the protocol was broken",
    14 Flood false "too much was sent",
    15 Backlogged true "messages were not read in time",
    16 BadSnapshot false "the server's snapshot cannot be loaded",
    17 ShuttingDown true "the server is shutting down",
    18 RoomClosed false "the room has stopped",
    19 Kicked false "removed from the room",
    20 Unknown false "closed for a reason that this build does not know",
    21 Moved true "the room is on another node",
    22 Unavailable true "the room is not available just now",
    23 JoinsClosed false "the server takes no new players",
}

/// Why a connection ended or was refused. It is safe to print, even when a peer wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    cause: Cause,
    detail: String,
}

impl Reason {
    /// A cause and its explanation, which is escaped and cut to [`MAX_DETAIL_BYTES`].
    pub fn new(cause: Cause, detail: impl fmt::Display) -> Self {
        Self { cause, detail: printable(&detail.to_string(), MAX_DETAIL_BYTES) }
    }

    /// What happened, for a program.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The particulars, for a person. It may be empty.
    pub fn detail(&self) -> &str {
        &self.detail
    }
}

impl From<Cause> for Reason {
    fn from(cause: Cause) -> Self {
        Self { cause, detail: String::new() }
    }
}

impl From<WireError> for Reason {
    fn from(error: WireError) -> Self {
        Self::new(Cause::Violation, error)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.detail.as_str() {
            "" => self.cause.fmt(f),
            detail => write!(f, "{}: {detail}", self.cause),
        }
    }
}

impl std::error::Error for Reason {}
