//! What a poll reports.

use std::fmt;

use snapshot_core::{Checksum, DeltaError, Difference};
use sync_protocol::{Misprediction, PlayerId, Reason, Tick};

/// Something that happened since the last poll. `E` is the game's event type.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Notice<E> {
    /// The server let this client in, as a player or as a spectator. `returning` means that the
    /// player has played in this seat before.
    #[non_exhaustive]
    Admitted { player: Option<PlayerId>, returning: bool },
    /// A snapshot of this tick, of this many bytes on the wire, replaced the world.
    #[non_exhaustive]
    SnapshotLoaded { tick: Tick, bytes: u64 },
    /// The world has reached the present at this tick. Of the events on the way, only the reliable
    /// ones are sure to have been reported.
    #[non_exhaustive]
    CaughtUp { tick: Tick },
    /// News of an event that `step` emitted.
    Event(GameEvent<E>),
    /// Events were, or may have been, emitted that this client will never get. Read what they would
    /// have told from the world. `reliable` means that some may be from `Step::emit_reliable`,
    /// because the client was away for longer than the room's history or the room has restarted.
    #[non_exhaustive]
    EventsMissed { reliable: bool },
    /// The world of this tick is final, has this checksum, and agrees with the server's. Under
    /// state sync it is the client's view of the world, and only the ticks that it got are reported.
    #[non_exhaustive]
    Confirmed { tick: Tick, checksum: Checksum },
    /// The world differed from the server's.
    Desync(Desync),
    /// Under state sync, a state differed from what `Game::predict` had made of the one before. The
    /// prediction has been corrected.
    Misprediction(Misprediction),
    /// `step` finished the match in this tick, with this result. The view shows that tick, unless the
    /// client came too late, and the next poll fails with
    /// [`Cause::Finished`](sync_protocol::Cause::Finished).
    #[non_exhaustive]
    Finished { tick: Tick, result: E },
    /// The connection failed or could not be made, and the client will try again.
    #[non_exhaustive]
    Reconnecting { reason: Reason },
}

/// An event from `step`. It is reported once as [`Fate::Happened`], or else twice: as
/// [`Fate::Predicted`], and later as [`Fate::Confirmed`] or [`Fate::Cancelled`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GameEvent<E> {
    /// The same in both reports of a predicted event.
    pub id: EventId,
    /// The tick that emitted it.
    pub tick: Tick,
    /// What is known of it.
    pub fate: Fate,
    /// What `step` emitted.
    pub event: E,
}

impl<E> GameEvent<E> {
    /// Whether this is the first report: the time to start a sound or an effect.
    pub fn is_new(&self) -> bool {
        matches!(self.fate, Fate::Predicted | Fate::Happened)
    }

    /// Whether it is now certain: the time for what cannot be taken back, such as an achievement.
    pub fn is_certain(&self) -> bool {
        matches!(self.fate, Fate::Confirmed | Fate::Happened)
    }
}

/// Tells one client's events apart, to stop the effect of one that is cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(pub(crate) u64);

/// What is known of a [`GameEvent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// A predicted tick emitted it. However often that tick runs again, it is reported once.
    Predicted,
    /// It was predicted, and the true tick emitted it too.
    Confirmed,
    /// It was predicted, and the true tick did not emit it or play was interrupted first.
    Cancelled,
    /// The true tick emitted it, and it had not been predicted. Every reliable event is reported so.
    Happened,
}

/// How a client's world differed from the server's: in lockstep, a sign that `step` is not
/// deterministic.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Desync {
    /// The first tick that differed.
    pub tick: Tick,
    /// The tick at which the two worlds were compared. It is `tick` unless the server could no
    /// longer rebuild that one, and `None` if there was nothing to compare with.
    pub compared_at: Option<Tick>,
    /// From the client's world to the server's, up to
    /// [`MAX_DIFFERENCES`](crate::limits::MAX_DIFFERENCES).
    pub differences: Vec<Difference>,
    /// Under state sync, why the delta to `tick` was refused. Its result was never shown.
    pub error: Option<DeltaError>,
}

impl Desync {
    pub(crate) fn at(tick: Tick) -> Self {
        Self { tick, compared_at: None, differences: Vec::new(), error: None }
    }
}

impl fmt::Display for Desync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "desync at tick {}", self.tick)?;
        if let Some(error) = &self.error {
            write!(f, ": {error}")?;
        }
        if let Some(tick) = self.compared_at {
            write!(f, "; client → server at tick {tick}:")?;
        }
        self.differences.iter().try_for_each(|difference| write!(f, "\n  {difference}"))
    }
}
