//! All that it takes to put the game on a network.

mod interest;
mod prediction;

use std::time::Duration;

use snapshot_core::World;
use sync_protocol::{Game, Name, PlayerId, SeatChange, Sight, Step, TickRate};

use crate::game::{self, Command, Event, Input};
use crate::physics::TICKS_PER_SECOND;

/// The game, for a server, a client or a replay.
#[derive(Clone, Copy, Debug)]
pub struct Physics {
    bodies: u32,
    seed: u64,
}

impl Physics {
    /// In metres: a body that moves further between two states has not travelled.
    pub const TELEPORT: f32 = 8.0;

    /// A game whose rooms start as [`create`](crate::create) makes them. Only a server creates
    /// rooms, so a client need not know these numbers.
    pub fn new(bodies: u32, seed: u64) -> Self {
        Self { bodies, seed }
    }

    /// One tick of these rules, also for a game that builds on them.
    pub fn advance<G>(world: &mut World, step: &mut Step<G>)
    where
        G: Game<Input = Input, Command = Command, Event = Event>,
    {
        for change in step.changes() {
            match change {
                SeatChange::Joined(player, name) => game::join(world, player.get(), name.as_str()),
                SeatChange::Dropped(player) => game::set_connected(world, player.get(), false),
                SeatChange::Returned(player) => game::set_connected(world, player.get(), true),
                SeatChange::Left(player) => game::leave(world, player.get()),
                _ => {}
            }
        }
        for each in step.commands() {
            game::obey(world, each.player.map(|player| player.get()), &each.command);
        }
        let inputs = step.inputs().iter().map(|each| (each.player.get(), each.input));
        for event in game::step(world, inputs) {
            step.emit(event);
        }
    }
}

/// A thousand bodies.
impl Default for Physics {
    fn default() -> Self {
        Self::new(1000, 7)
    }
}

impl Game for Physics {
    const NAME: &str = env!("CARGO_PKG_NAME");
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const TICK_RATE: TickRate = TickRate::hz(TICKS_PER_SECOND);
    // It hides only to save bandwidth.
    const KEEPS_SECRETS: bool = false;
    const REWIND: Duration = Duration::from_millis(500);
    type Input = Input;
    type Command = Command;
    type Event = Event;

    fn create(&self, _room: &Name) -> World {
        game::create(self.bodies, self.seed)
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        prediction::naming_shots(world, step, Self::advance);
        prediction::compensate(world, step);
    }

    fn predict(&self, world: &mut World, step: &mut Step<Self>) {
        prediction::naming_shots(world, step, prediction::predict);
    }

    fn merge_input(&self, earlier: &Input, later: &Input) -> Input {
        Input { fire: earlier.fire || later.fire, ..*later }
    }

    fn sight<'a>(&'a self, world: &'a World, player: Option<PlayerId>) -> Sight<'a, Self> {
        interest::sight(world, player)
    }
}
