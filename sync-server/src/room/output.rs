//! What a room asks of its driver.

use bytes::Bytes;
use snapshot_core::Checksum;
use sync_protocol::{Game, Post, Reason, Tick};

use super::job::SnapshotJob;
use crate::RoomEvent;

/// The driver's name for a connection. It must not be reused, and is never an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// Work for the driver, in order. It may ignore a kind that a later release adds.
#[derive(Debug)]
#[non_exhaustive]
pub enum Output<G: Game> {
    /// Send this reliably, after the messages before it.
    Message(ConnectionId, Bytes),
    /// Send this once. It may be lost, repeated or overtaken.
    Datagram(ConnectionId, Bytes),
    /// Send this reliably, without holding up the rest. It supersedes an earlier snapshot.
    Snapshot(ConnectionId, Bytes),
    /// The connection ends on purpose, and its `Close` is next. Let the messages before this reach the
    /// client first: it closes the connection itself when it has read them, so wait for that, or
    /// for [`GOODBYE_TIMEOUT`](crate::limits::GOODBYE_TIMEOUT).
    Flush(ConnectionId),
    /// Close the connection with this reason. The room has already forgotten it.
    Close(ConnectionId, Reason),
    /// Run this off the tick thread, and pass the result to
    /// [`Room::handle_encoded`](super::Room::handle_encoded).
    Encode(SnapshotJob<G>),
    /// A tick was confirmed, with this encoded frame and this checksum after it. Record it or not.
    Confirmed(Tick, Bytes, Checksum),
    /// Deliver this, which the last confirmed tick has posted. A room takes one through
    /// [`Room::command`](super::Room::command).
    Post(Post<G>),
    /// The last confirmed tick must not be lost. Store the room now, if it is stored at all.
    Checkpoint,
    /// Tell the host.
    Event(RoomEvent),
}
