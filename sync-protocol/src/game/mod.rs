//! The one trait that a game implements.

mod blended;
mod control;
mod rewind;
mod sight;
mod step;
mod step_match;
mod step_prediction;

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use snapshot_core::World;

pub use blended::{Blended, Span};
pub(crate) use control::TrackedContext;
pub use control::{Control, StepContext};
pub(crate) use rewind::Screens;
pub use rewind::{Claim, FrameClaim, History, Leg, RefreshLog, Seen, Trail};
pub use sight::{Sight, ViewKey};
pub use step::{Emitted, PlayerCommand, PlayerInput, Post, Request, SeatChange, Step};
pub use step_prediction::Spawn;

use crate::base::{Mode, Name, PlayerId, TickRate};

/// A value that can travel: an input, a command or an event. Derive `Clone` and serde's traits.
///
/// The encoding does not describe itself, so serde's `tag`, `untagged`, `flatten` and
/// `skip_serializing_if` do not work. Whatever sends a value reads it back first, and refuses one
/// that would not arrive, or that nests deeper than [`MAX_NESTING`](crate::limits::MAX_NESTING). Do
/// not put zero-sized values in a sequence: nothing would bound its length.
pub trait Payload: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Payload for T {}

/// The rules of a game.
///
/// The value itself holds read-only data, such as levels and tables, and is shared by all rooms.
/// All that changes lives in the [`World`].
pub trait Game: Send + Sync + Sized + 'static {
    /// Compared in the handshake and stored in replays.
    const NAME: &'static str;

    /// Compared in the handshake and stored in replays, as the name is. Change it whenever `step` or
    /// the encoding of an input, a command or an event changes.
    const VERSION: &'static str;

    /// How often the world steps.
    const TICK_RATE: TickRate = TickRate::hz(60);

    /// The only mode that the game may run in, whatever a server's settings say. A game with
    /// secrets wants [`Mode::State`] here, since lockstep gives every client the whole world.
    const MODE: Option<Mode> = None;

    /// Whether what the game hides under state sync is secret. If so, and it has no
    /// [`MODE`](Self::MODE), a lockstep room refuses a world with an `owner_only` field, and warns
    /// of a `server_only` one or of a [`sight`](Self::sight) that hides. A game that hides only to
    /// save bandwidth, and runs in either mode, says `false`.
    const KEEPS_SECRETS: bool = true;

    /// Under state sync, how far back [`Step::seen_by`] reaches, up to
    /// [`MAX_REWIND`](crate::limits::MAX_REWIND). A player needs their round trip and about 100 ms
    /// more. The server keeps a copy of the world for each tick of it.
    #[doc(alias = "lag compensation")]
    const REWIND: Duration = Duration::ZERO;

    /// What a player holds down during one tick. See [`merge_input`](Self::merge_input) for one that
    /// arrives late.
    type Input: Payload + Default;

    /// What must happen exactly once and in order, such as a purchase or a line of chat.
    type Command: Payload;

    /// What `step` tells presentation, such as a sound. A predicted event is confirmed when the
    /// true tick emits an equal one, so leave out details that a small correction would change.
    type Event: Payload + PartialEq;

    /// The world of a new room. Only the server calls this, so it need not be deterministic.
    fn create(&self, room: &Name) -> World;

    /// Advances the world by one tick. For lockstep and for replays, the result must depend on
    /// nothing but the arguments.
    fn step(&self, world: &mut World, step: &mut Step<Self>);

    /// Under state sync, what a client expects one of its own inputs to do, so that it shows at once.
    /// Share the code that moves a player with `step`, and test it with
    /// [`check_prediction`](crate::check_prediction).
    ///
    /// `world` is a copy of the newest state, with only what that player is sent, and `step` has only
    /// their input. On each new state this runs again for every input since. Do not assume that any
    /// object exists: each room calls it once on an empty world, with a default input for player 0,
    /// to learn whether the game has it.
    #[doc(alias = "client-side prediction", alias = "reconciliation")]
    #[allow(unused_variables, reason = "the names document the arguments")]
    fn predict(&self, world: &mut World, step: &mut Step<Self>) {
        step.is_ignored = true;
    }

    /// A hash of the read-only data that `step` reads, compared in the handshake.
    fn data_hash(&self) -> u64 {
        0
    }

    /// The input to assume after `last` when the true one is not known: by a client that predicts,
    /// and by the server when an input is late. Clear one-shot buttons here.
    fn guess_input(&self, last: &Self::Input) -> Self::Input {
        last.clone()
    }

    /// One input in place of two, when `earlier` missed its tick and reached the server together
    /// with `later`. Keep the one-shot buttons of both here, and a late press is delayed but not lost.
    #[allow(unused_variables, reason = "the names document the arguments")]
    fn merge_input(&self, earlier: &Self::Input, later: &Self::Input) -> Self::Input {
        later.clone()
    }

    /// Under state sync, what a player or a spectator (`None`) may know of `world`. The server asks
    /// after each step that it sends or that has events, also for a player who has not joined yet,
    /// and from several threads at once in a large room.
    /// Lockstep hides nothing, so set [`MODE`](Self::MODE).
    #[doc(alias = "interest management", alias = "relevancy", alias = "visibility")]
    #[allow(unused_variables, reason = "the names document the arguments")]
    fn sight<'a>(&'a self, world: &'a World, player: Option<PlayerId>) -> Sight<'a, Self> {
        Sight::everything()
    }
}
