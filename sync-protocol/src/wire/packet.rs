//! All that a transport carries, for one that has a single ordered channel. WebSocket sends each
//! packet as one binary message.

use bytes::{Buf, Bytes};

use crate::base::{Cause, Reason, WireError};

/// A byte for its kind, and then its contents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Packet {
    /// A reliable message.
    Message(Bytes),
    /// A datagram.
    Datagram(Bytes),
    /// A snapshot of this many bytes begins. It supersedes one that is not complete.
    Snapshot(u64),
    /// The next bytes of that snapshot.
    SnapshotPart(Bytes),
    /// The other nodes of the cluster, one `host:port` to a line.
    Nodes(Bytes),
    /// The end of the connection. WebSocket's own closing frame has no room for the detail.
    Close(Reason),
}

impl Packet {
    /// Its bytes.
    pub fn encode(&self) -> Bytes {
        let join = |kind: u8, head: &[u8], rest: &[u8]| [&[kind], head, rest].concat().into();
        match self {
            Self::Message(bytes) => join(0, &[], bytes),
            Self::Datagram(bytes) => join(1, &[], bytes),
            Self::Snapshot(total) => join(2, &total.to_le_bytes(), &[]),
            Self::SnapshotPart(bytes) => join(3, &[], bytes),
            Self::Nodes(lines) => join(4, &[], lines),
            Self::Close(why) => join(5, &why.cause().code().to_le_bytes(), why.detail().as_bytes()),
        }
    }

    /// Reads one whole packet.
    pub fn decode(mut bytes: Bytes) -> Result<Self, Reason> {
        let cut_off = |_| WireError::Truncated;
        Ok(match bytes.try_get_u8().map_err(cut_off)? {
            0 => Self::Message(bytes),
            1 => Self::Datagram(bytes),
            2 => Self::Snapshot(bytes.try_get_u64_le().map_err(cut_off)?),
            3 => Self::SnapshotPart(bytes),
            4 => Self::Nodes(bytes),
            5 => {
                let cause = Cause::from_code(bytes.try_get_u32_le().map_err(cut_off)?.into());
                Self::Close(Reason::new(cause, String::from_utf8_lossy(&bytes)))
            }
            kind => return Err(Reason::new(Cause::Violation, format!("a packet of kind {kind}"))),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_its_pinned_bytes_and_a_cut_off_one_is_refused() {
        let text = Bytes::from_static(b"a");
        for (packet, bytes) in [
            (Packet::Message(text.clone()), &b"\0a"[..]),
            (Packet::Datagram(text.clone()), b"\x01a"),
            (Packet::Snapshot(258), b"\x02\x02\x01\0\0\0\0\0\0"),
            (Packet::SnapshotPart(text.clone()), b"\x03a"),
            (Packet::Nodes(text), b"\x04a"),
            (Packet::Close(Reason::new(Cause::Denied, "no")), b"\x05\x06\0\0\0no"),
        ] {
            assert_eq!(packet.encode(), bytes);
            assert_eq!(Packet::decode(Bytes::from_static(bytes)), Ok(packet));
        }
        for bad in [&b""[..], b"\x02\x01", b"\x05\x06", b"\x06"] {
            let refusal = Packet::decode(Bytes::from_static(bad)).unwrap_err();
            assert_eq!(refusal.cause(), Cause::Violation);
        }
    }
}
