//! What a host counts, for whatever exports metrics.

use std::time::Duration;

use sync_protocol::Reason;

use crate::RoomEvent;

/// Takes samples on the threads of rooms and connections, so it must not block.
pub(crate) trait Meter: Send + Sync {
    fn record(&self, sample: Sample<'_>);
}

#[cfg_attr(not(feature = "metrics"), allow(dead_code, reason = "only metrics read the values"))]
pub(crate) enum Sample<'a> {
    Tick {
        lateness: Duration,
        time: Duration,
    },
    SentBytes(usize),
    ReceivedBytes(usize),
    StoredBytes(usize),
    StoreError,
    ConnectionOpened,
    ConnectionClosed,
    Joined,
    /// A client was turned away before it named a room.
    Refused(&'a Reason),
    Event(&'a RoomEvent),
}
