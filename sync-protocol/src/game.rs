//! The one trait that a game implements.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use snapshot_core::World;

use crate::wire::Request;
use crate::{Mode, Name, PlayerId, Sight, Tick, TickRate};

/// A value that can travel: an input, a command or an event. Derive `Clone` and serde's traits.
///
/// The encoding does not describe itself, so serde's `untagged`, `flatten` and
/// `skip_serializing_if` do not work. Do not put zero-sized values in a sequence: nothing would
/// bound its length.
pub trait Payload: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Payload for T {}

/// The rules of a game.
///
/// The value itself holds read-only data, such as levels and tables, and is shared by all rooms.
/// All that changes lives in the [`World`].
pub trait Game: Send + Sync + Sized + 'static {
    /// Compared in the handshake and stored in replays.
    const NAME: &'static str;

    /// Likewise. Change it whenever `step` or the encoding of an input or a command changes.
    const VERSION: &'static str;

    /// How often the world steps.
    const TICK_RATE: TickRate = TickRate::hz(60);

    /// The only mode that the game may run in, whatever a server's settings say. A game with
    /// secrets wants [`Mode::State`] here, since lockstep gives every client the whole world.
    const MODE: Option<Mode> = None;

    /// What a player holds down during one tick. One that arrives late is replaced.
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

    /// A hash of the read-only data that `step` reads, compared in the handshake.
    fn data_hash(&self) -> u64 {
        0
    }

    /// The input to assume after `last` when the true one is not known: by a client that predicts,
    /// and by the server when an input is late. Clear one-shot buttons here.
    fn guess_input(&self, last: &Self::Input) -> Self::Input {
        last.clone()
    }

    /// Under state sync, what a player or a spectator (`None`) may know of `world`. The server asks
    /// after each step that it sends or that has events, also for a player who has not joined yet.
    /// Lockstep hides nothing, so set [`MODE`](Self::MODE).
    #[allow(unused_variables, reason = "the names document the arguments")]
    fn sight<'a>(&'a self, world: &'a World, player: Option<PlayerId>) -> Sight<'a, Self> {
        Sight::everything()
    }
}

/// A change in who is playing. It reaches `step` on the same tick for everyone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SeatChange {
    /// A new player has caught up and plays from this tick on.
    Joined(PlayerId, Name),
    /// The player's connection is gone. The seat is held, and has no input meanwhile.
    Dropped(PlayerId),
    /// A dropped player has caught up again.
    Returned(PlayerId),
    /// The player is gone for good: by choice, by a kick, or because the seat was held long enough.
    Left(PlayerId),
}

/// One player's input for one tick.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlayerInput<I> {
    /// Whose it is.
    pub player: PlayerId,
    /// What they hold down.
    pub input: I,
    /// The input for this tick did not reach the server in time, and `input` stands in for it.
    pub late: bool,
}

/// A command and its sender.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlayerCommand<C> {
    /// Who sent it, or `None` for the program that hosts the room and for another room.
    pub player: Option<PlayerId>,
    /// What they sent.
    pub command: C,
}

/// All that enters the world in one tick, and the events that come out.
///
/// It does not say whether the tick is predicted, because the result must not depend on that.
pub struct Step<G: Game> {
    pub(crate) tick: Tick,
    pub(crate) changes: Vec<SeatChange>,
    pub(crate) inputs: Vec<PlayerInput<G::Input>>,
    pub(crate) commands: Vec<PlayerCommand<G::Command>>,
    pub(crate) events: Vec<G::Event>,
    pub(crate) requests: Vec<Request<G::Command>>,
}

impl<G: Game> Step<G> {
    /// The tick that this step produces. The first is 1.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// Joins, drops, returns and leaves, in order. Apply them before the inputs.
    pub fn changes(&self) -> &[SeatChange] {
        &self.changes
    }

    /// The input of everyone who is playing after those changes, ordered by player.
    pub fn inputs(&self) -> &[PlayerInput<G::Input>] {
        &self.inputs
    }

    /// The input of one player, if they are playing.
    pub fn input(&self, player: PlayerId) -> Option<&G::Input> {
        let index = self.inputs.binary_search_by_key(&player, |input| input.player).ok()?;
        Some(&self.inputs[index].input)
    }

    /// The commands that run in this tick, each sender's in the order sent. A predicted tick has
    /// none. A sender has joined and not yet left, but may have dropped.
    pub fn commands(&self) -> &[PlayerCommand<G::Command>] {
        &self.commands
    }

    /// Tells presentation that something happened.
    pub fn emit(&mut self, event: G::Event) {
        self.events.push(event);
    }

    /// Asks the server for a checkpoint now, as after something that must not be lost.
    ///
    /// Only a server acts on this and on posts, and only once, however often the tick runs.
    pub fn checkpoint(&mut self) {
        self.requests.push(Request::Checkpoint);
    }

    /// Sends a command to another room, which is loaded or created if need be. It runs there
    /// exactly once, with no player, after this room's earlier posts. It is stored in one
    /// transaction with a checkpoint of each room, so no crash loses or doubles what it carries.
    pub fn post(&mut self, room: Name, command: G::Command) {
        self.requests.push(Request::Post(Some(room), command));
    }

    /// Sends a message to the program that hosts the room, once this tick is in a checkpoint.
    pub fn post_to_host(&mut self, message: G::Command) {
        self.requests.push(Request::Post(None, message));
    }
}

impl<G: Game> fmt::Debug for Step<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step")
            .field("tick", &self.tick)
            .field("changes", &self.changes)
            .finish_non_exhaustive()
    }
}
