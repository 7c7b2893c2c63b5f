//! What a room reports to its host.

use std::fmt;

use sync_protocol::{PlayerId, Reason, SeatChange, Tick, WireError};

use crate::store_error::StoreError;

/// Something that happened in a room. A `player` of `None` is a spectator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum RoomEvent {
    /// The room has its world and starts to tick.
    Opened,
    /// A change of seats reached `step` at this tick.
    #[non_exhaustive]
    Seat { tick: Tick, change: SeatChange },
    /// A client was turned away.
    #[non_exhaustive]
    Refused { reason: Reason },
    /// A client's connection ended.
    #[non_exhaustive]
    Disconnected { player: Option<PlayerId>, reason: Reason },
    /// A client's world first differed from the room's at this tick.
    #[non_exhaustive]
    Desync { player: Option<PlayerId>, tick: Tick },
    /// The server stepped up to this tick a second time and got another world, so the game's
    /// `step` depends on something outside of its arguments.
    #[non_exhaustive]
    Nondeterministic { tick: Tick },
    /// A snapshot of this tick was encoded, once for all who wait for it.
    #[non_exhaustive]
    SnapshotEncoded { tick: Tick, bytes: usize },
    /// Under state sync, an event of this tick cannot be encoded, and reaches no client.
    #[non_exhaustive]
    EventDropped { tick: Tick, error: WireError },
    /// The game hides something, and the room runs in lockstep, which hides nothing. It plays on.
    #[non_exhaustive]
    SecretsExposed { problem: String },
    /// The room could not keep its rate, and its clock slipped by this many ticks.
    #[non_exhaustive]
    Overloaded { ticks: u64 },
    /// The replay ends here, for this reason. The room plays on.
    #[non_exhaustive]
    RecordingFailed { error: String },
    /// The room is back from the store, after stepping this many ticks from its checkpoint.
    #[non_exhaustive]
    Restored { tick: Tick, replayed: u64 },
    /// Another build stored the room, and this is what was changed in its world.
    #[non_exhaustive]
    Migrated { changes: Vec<String> },
    /// This build does not arrive at the same world from the stored inputs, so the room is back at
    /// its checkpoint.
    #[non_exhaustive]
    TicksLost { ticks: u64 },
    /// The room cannot be stored. It plays on and keeps trying, and what is stored stays.
    #[non_exhaustive]
    StoreFailed { error: StoreError },
    /// The room is being stored again.
    StoreRecovered,
    /// A post or a match's result does not decode in this build, or the host's hook panicked on it.
    /// It stays in the store.
    #[non_exhaustive]
    PostSetAside { error: String },
    /// The game panicked.
    #[non_exhaustive]
    Panicked { message: String },
    /// This player's command, or the host's, made the game panic. Its tick ran without it.
    #[non_exhaustive]
    CommandDropped { tick: Tick, player: Option<PlayerId> },
    /// The room cannot start, or has used up its restarts.
    #[non_exhaustive]
    Failed { problem: String },
    /// `step` finished the match in this tick.
    #[non_exhaustive]
    Finished { tick: Tick },
    /// The room has stopped.
    #[non_exhaustive]
    Closed { reason: Reason },
}

impl RoomEvent {
    /// Whether an operator should hear of it.
    pub(crate) fn is_trouble(&self) -> bool {
        matches!(
            self,
            Self::Desync { .. }
                | Self::Nondeterministic { .. }
                | Self::EventDropped { .. }
                | Self::SecretsExposed { .. }
                | Self::Overloaded { .. }
                | Self::RecordingFailed { .. }
                | Self::TicksLost { .. }
                | Self::StoreFailed { .. }
                | Self::PostSetAside { .. }
                | Self::Panicked { .. }
                | Self::CommandDropped { .. }
                | Self::Failed { .. }
        )
    }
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
            Self::SecretsExposed { problem } => f.write_str(problem),
            Self::Overloaded { ticks } => write!(f, "overloaded: the clock slipped {ticks} ticks"),
            Self::RecordingFailed { error } => write!(f, "the replay stops here: {error}"),
            Self::Restored { tick, replayed } => {
                write!(f, "restored at tick {tick}, {replayed} ticks after its checkpoint")
            }
            Self::Migrated { changes } => write!(f, "migrated from another build: {changes:?}"),
            Self::TicksLost { ticks } => {
                write!(f, "lost the {ticks} ticks after its checkpoint, which play out differently")
            }
            Self::StoreFailed { error } => write!(f, "cannot be stored: {error}"),
            Self::StoreRecovered => write!(f, "is being stored again"),
            Self::PostSetAside { error } => write!(f, "a post is set aside: {error:?}"),
            Self::Panicked { message } => write!(f, "the game panicked: {message}"),
            Self::CommandDropped { tick, player } => {
                let sender = player.map_or_else(|| "the host".to_owned(), |_| who(player));
                write!(f, "tick {tick}: dropped a command of {sender} that makes the game panic")
            }
            Self::Failed { problem } => write!(f, "failed: {problem}"),
            Self::Finished { tick } => write!(f, "tick {tick}: the match is over"),
            Self::Closed { reason } => write!(f, "closed: {reason}"),
        }
    }
}
