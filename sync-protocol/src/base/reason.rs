//! Why a connection ended.

use std::fmt;

use super::error::WireError;
use super::name::printable;
use crate::limits::MAX_DETAIL_BYTES;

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
    24 Finished false "the match is over",
    25 Banned false "banned from the room",
    26 Locked false "the room takes no new players",
}

/// Where a node of a server is, in the terms of its transport: `host:port` for QUIC. It is safe to
/// print.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeAddress(String);

impl NodeAddress {
    /// This address, escaped and cut to [`MAX_DETAIL_BYTES`].
    pub fn new(address: impl fmt::Display) -> Self {
        Self(printable(&address.to_string(), MAX_DETAIL_BYTES))
    }

    /// The address as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for NodeAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Why a connection ended or was refused. It is safe to print, even when a peer wrote it.
///
/// A transport carries it as its cause's [`code`](Cause::code) and its [`detail`](Self::detail),
/// and the other end puts it together again with [`new`](Self::new).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    cause: Cause,
    detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Detail {
    Text(String),
    Destination(NodeAddress),
}

impl Reason {
    /// A cause and its explanation, which is escaped and cut to [`MAX_DETAIL_BYTES`]. That of
    /// [`Cause::Moved`] is the address of a [`redirect`](Self::redirect).
    pub fn new(cause: Cause, detail: impl fmt::Display) -> Self {
        match printable(&detail.to_string(), MAX_DETAIL_BYTES) {
            text if cause == Cause::Moved && !text.is_empty() => Self::redirect(NodeAddress(text)),
            text => Self { cause, detail: Detail::Text(text) },
        }
    }

    /// Sends a client to the node that has its room.
    pub fn redirect(node: NodeAddress) -> Self {
        Self { cause: Cause::Moved, detail: Detail::Destination(node) }
    }

    /// The node to go to, if this is a redirect.
    pub fn destination(&self) -> Option<&NodeAddress> {
        match &self.detail {
            Detail::Text(_) => None,
            Detail::Destination(node) => Some(node),
        }
    }

    /// What happened, for a program.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The particulars, for a person. It may be empty.
    pub fn detail(&self) -> &str {
        match &self.detail {
            Detail::Text(text) => text,
            Detail::Destination(node) => node.as_str(),
        }
    }
}

impl From<Cause> for Reason {
    fn from(cause: Cause) -> Self {
        Self { cause, detail: Detail::Text(String::new()) }
    }
}

impl From<WireError> for Reason {
    fn from(error: WireError) -> Self {
        Self::new(Cause::Violation, error)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.detail() {
            "" => self.cause.fmt(f),
            detail => write!(f, "{}: {detail}", self.cause),
        }
    }
}

impl std::error::Error for Reason {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_travels_as_code_21_and_the_bare_address() {
        let sent = Reason::redirect(NodeAddress::new("b.example.com:4433"));
        assert_eq!((sent.cause().code(), sent.detail()), (21, "b.example.com:4433"));
        let received = Reason::new(Cause::from_code(21), sent.detail());
        assert_eq!(received.destination().map(NodeAddress::as_str), Some("b.example.com:4433"));
        assert_eq!(Reason::new(Cause::Denied, sent.detail()).destination(), None);
        assert_eq!(Reason::new(Cause::Moved, "").destination(), None);
    }
}
