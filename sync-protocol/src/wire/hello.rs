//! A client's first message.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::build::{Build, differs};
use super::codec::Reader;
use super::protocol::Protocol;
use super::value::{decode_untrusted, put_value};
use crate::base::{Cause, Name, Reason, ResumeToken, Tick, TickRate, WireError};
use crate::limits::MAX_CREDENTIALS_BYTES;

/// The first two bytes that a client sends: the protocol that its hello is written in, which every
/// server reads. The [`Protocol`] of all that follows is negotiated inside the hello.
pub const PROTOCOL_VERSION: u16 = 1;

/// One unbroken history of a room. Ticks of different epochs have nothing to do with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Epoch(pub u64);

/// What a client asks to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The player with this token, in a new seat if none has it.
    Join(ResumeToken),
    /// The player with this token, or nobody.
    Resume(ResumeToken),
    /// An onlooker.
    Spectate,
}

/// Orders a client's hellos, which travel on different connections and may overtake each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    /// Random, and the same until the client restarts.
    pub session: u64,
    /// How many hellos that session has sent before.
    pub number: u64,
}

/// A client's first message.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// What the client was built from.
    pub build: Build,
    /// The room to enter.
    pub room: Name,
    /// The player's name.
    pub name: Name,
    /// As what to enter.
    pub role: Role,
    /// Which of the client's tries this is.
    pub attempt: Attempt,
    /// Whatever the server's join hook wants to see.
    pub credentials: Vec<u8>,
    /// The confirmed world that the client still has from an earlier connection.
    pub have: Option<(Epoch, Tick)>,
    /// Under state sync, the most states that it wants each second.
    pub send_rate: Option<TickRate>,
}

impl Hello {
    /// The protocol that a server of this build speaks with the sender.
    pub fn protocol(&self) -> Protocol {
        self.build.protocol()
    }

    /// Whether the sender has been in the room before.
    pub fn is_reconnecting(&self) -> bool {
        matches!(self.role, Role::Resume(_)) || self.have.is_some() || self.build.is_returning()
    }

    /// The bytes to send.
    pub fn encode(&self) -> Bytes {
        let mut out = PROTOCOL_VERSION.to_le_bytes().to_vec();
        put_value(&mut out, self);
        out.into()
    }

    /// Reads what a client sent.
    pub fn decode(bytes: Bytes) -> Result<Self, Reason> {
        let mut reader = Reader(bytes);
        let version = reader.u16()?;
        if version != PROTOCOL_VERSION {
            let detail = differs("protocol version", &version, &PROTOCOL_VERSION);
            return Err(Reason::new(Cause::Incompatible, detail.unwrap_or_default()));
        }
        let hello: Self = decode_untrusted(&reader.0)?;
        let size = hello.credentials.len() as u64;
        WireError::check_size("a set of credentials", size, MAX_CREDENTIALS_BYTES)?;
        Ok(hello)
    }
}

/// Keeps the credentials out of logs.
impl fmt::Debug for Hello {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { room, name, role, .. } = self;
        let mut hello = f.debug_struct("Hello");
        hello.field("room", room).field("name", name).field("role", role).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hello_of_another_layout_is_named() {
        let refusal = Hello::decode(Bytes::from_static(&[9, 0, 1, 2, 3])).unwrap_err();
        assert_eq!(refusal.detail(), "the protocol version is 9 on the client and 1 on the server");
    }

    #[test]
    fn the_bytes_of_a_hello_are_pinned() {
        let hello = Hello {
            build: decode_untrusted(b"\x04game\x011\x3c\0\x01\0").unwrap(),
            room: "r".parse().unwrap(),
            name: "n".parse().unwrap(),
            role: Role::Spectate,
            attempt: Attempt { session: 5, number: 6 },
            credentials: vec![7],
            have: Some((Epoch(2), Tick::new(300))),
            send_rate: None,
        };
        let bytes =
            b"\x01\0\x04game\x011\x3c\0\x01\0\x01r\x01n\x02\x05\x06\x01\x07\x01\x02\xfb\x2c\x01\0";
        assert_eq!(hello.encode(), bytes[..]);
        assert!(!format!("{hello:?}").contains('7'), "the credentials are shown");
        assert_eq!(Hello::decode(hello.encode()), Ok(hello.clone()));

        let offer = Hello { build: hello.build.clone().speaking(Protocol::V2), ..hello };
        assert_eq!(offer.encode(), [&bytes[..12], b"\x01\0\x02", &bytes[13..]].concat());
        assert_eq!(Hello::decode(offer.encode()).unwrap().protocol(), Protocol::V2);
    }
}
