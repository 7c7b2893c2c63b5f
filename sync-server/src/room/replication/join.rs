//! A client's way from having no world to following the room. A desync starts it again.

use std::time::Instant;

use sync_protocol::wire::Progress;
use sync_protocol::{Cause, Reason};

use crate::RoomConfig;
use crate::room::connection::Activity;

/// A mode names a snapshot with an `S`, and keeps an `F` for each client that follows the room.
pub(super) enum Stage<S, F> {
    /// It needs a snapshot, and none has been chosen yet.
    NeedsSnapshot,
    /// It waits for this snapshot to be encoded.
    Encoding(S),
    /// This snapshot is on its way, or being loaded.
    Loading(S, Transfer),
    Following(F),
}

impl<S: Copy + PartialEq, F> Stage<S, F> {
    pub(super) fn following(&self) -> Option<&F> {
        if let Self::Following(following) = self { Some(following) } else { None }
    }

    pub(super) fn following_mut(&mut self) -> Option<&mut F> {
        if let Self::Following(following) = self { Some(following) } else { None }
    }

    pub(super) fn awaits(&self, snapshot: S) -> bool {
        matches!(*self, Self::Encoding(awaited) if awaited == snapshot)
    }

    pub(super) fn start_loading(&mut self, snapshot: S, bytes: usize, now: Instant) {
        let transfer = Transfer { total: bytes as u64, received: 0, started: now, moved: now };
        *self = Self::Loading(snapshot, transfer);
    }

    /// Notes how much of its snapshot the client says it has.
    pub(super) fn note_transfer(&mut self, now: Instant, progress: Progress) {
        if let (Self::Loading(_, transfer), Progress::Loading(received)) = (self, progress)
            && received > transfer.received
        {
            (transfer.received, transfer.moved) = (received, now);
        }
    }

    /// Fails for a client that is silent, or whose snapshot has stalled.
    pub(super) fn check_timeouts(
        &mut self,
        now: Instant,
        activity: Activity,
        config: &RoomConfig,
    ) -> Result<(), Reason> {
        // A hidden tab may leave its snapshot unloaded for hours.
        if let (Self::Loading(_, transfer), Activity::Announced) = (&mut *self, activity) {
            transfer.started = now;
        }
        match self {
            Self::Loading(_, transfer) if transfer.has_stalled(now, activity, config) => {
                let detail = format!("{} of {} bytes arrived", transfer.received, transfer.total);
                Err(Reason::new(Cause::SnapshotStalled, detail))
            }
            _ if activity == Activity::Silent => Err(Cause::TimedOut.into()),
            _ => Ok(()),
        }
    }
}

/// The progress of a snapshot that is on its way to a client.
pub(super) struct Transfer {
    total: u64,
    received: u64,
    started: Instant,
    /// When `received` last grew.
    moved: Instant,
}

impl Transfer {
    fn has_stalled(&self, now: Instant, activity: Activity, config: &RoomConfig) -> bool {
        let ago = |then: Instant| now.saturating_duration_since(then);
        let has_stopped = match activity {
            Activity::Steady => {
                self.received < self.total && ago(self.moved) > config.stall_timeout
            }
            Activity::Irregular | Activity::Announced => false,
            Activity::Silent => true,
        };
        has_stopped || ago(self.started) > config.snapshot_timeout
    }
}
