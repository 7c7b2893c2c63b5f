//! What a room reports to its host.

use std::fmt;

use sync_protocol::{PlayerId, Reason, SeatChange, Tick, WireError};

/// Something that happened in a room. A `player` of `None` is a spectator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum RoomEvent {
    /// The room has its world and starts to tick.
    Opened,
    /// A change of seats reached `step` at this tick.
    Seat { tick: Tick, change: SeatChange },
    /// A client was turned away.
    Refused { reason: Reason },
    /// A client's connection ended.
    Disconnected { player: Option<PlayerId>, reason: Reason },
    /// A client's world first differed from the room's at this tick.
    Desync { player: Option<PlayerId>, tick: Tick },
    /// The server stepped up to this tick a second time and got another world, so the game's
    /// `step` depends on something outside of its arguments.
    Nondeterministic { tick: Tick },
    /// A snapshot of this tick was encoded, once for all who wait for it.
    SnapshotEncoded { tick: Tick, bytes: usize },
    /// Under state sync, an event of this tick cannot be encoded, and reaches no client.
    EventDropped { tick: Tick, error: WireError },
    /// The room could not keep its rate, and its clock slipped by this many ticks.
    Overloaded { ticks: u64 },
    /// The replay ends here, for this reason. The room plays on.
    RecordingFailed { error: String },
    /// The room has stopped.
    Closed { reason: Reason },
}

impl fmt::Display for RoomEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let who = |player: &Option<PlayerId>| {
            player.map_or_else(|| "a spectator".to_owned(), |player| format!("player {player}"))
        };
        match self {
            Self::Opened => write!(f, "opened"),
            Self::Seat { tick, change } => match change {
                SeatChange::Joined(player, name) => {
                    write!(f, "tick {tick}: player {player} joined as {:?}", name.as_str())
                }
                SeatChange::Dropped(player) => write!(f, "tick {tick}: player {player} dropped"),
                SeatChange::Returned(player) => write!(f, "tick {tick}: player {player} returned"),
                SeatChange::Left(player) => write!(f, "tick {tick}: player {player} left"),
                other => write!(f, "tick {tick}: {other:?}"),
            },
            Self::Refused { reason } => write!(f, "refused a client: {reason}"),
            Self::Disconnected { player, reason } => {
                write!(f, "{} disconnected: {reason}", who(player))
            }
            Self::Desync { player, tick } => write!(f, "{} desynced at tick {tick}", who(player)),
            Self::Nondeterministic { tick } => {
                write!(f, "stepping to tick {tick} again gave another world: check `step`")
            }
            Self::SnapshotEncoded { tick, bytes } => {
                write!(f, "encoded a snapshot of tick {tick} in {bytes} bytes")
            }
            Self::EventDropped { tick, error } => {
                write!(f, "tick {tick}: an event was not sent: {error}")
            }
            Self::Overloaded { ticks } => write!(f, "overloaded: the clock slipped {ticks} ticks"),
            Self::RecordingFailed { error } => write!(f, "the replay stops here: {error}"),
            Self::Closed { reason } => write!(f, "closed: {reason}"),
        }
    }
}
