//! The watch on a snapshot that is on its way to a client.

use std::time::Instant;

use sync_protocol::{Cause, Reason, Tick};

use crate::RoomConfig;

pub(super) struct Transfer {
    pub(super) tick: Tick,
    total: u64,
    received: u64,
    started: Instant,
    moved: Instant,
}

impl Transfer {
    pub(super) fn new(tick: Tick, total: usize, now: Instant) -> Self {
        Self { tick, total: total as u64, received: 0, started: now, moved: now }
    }

    pub(super) fn note(&mut self, now: Instant, received: u64) {
        if received > self.received {
            (self.received, self.moved) = (received, now);
        }
    }

    pub(super) fn watch(&self, now: Instant, config: &RoomConfig) -> Result<(), Reason> {
        let ago = |then: Instant| now.saturating_duration_since(then);
        let stuck = self.received < self.total && ago(self.moved) > config.stall_timeout;
        match stuck || ago(self.started) > config.snapshot_timeout {
            true => Err(self.stalled()),
            false => Ok(()),
        }
    }

    pub(super) fn stalled(&self) -> Reason {
        let detail = format!("{} of {} bytes arrived", self.received, self.total);
        Reason::new(Cause::SnapshotStalled, detail)
    }
}
