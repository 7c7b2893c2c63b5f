//! Running a frame: from its encoded inputs to a call of the game, and what comes out.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use bytes::Bytes;
use snapshot_core::World;

use super::value::decode_accepted;
use super::{Frame, FrameCommand, FrameInput};
use crate::base::{PlayerId, Tick, WireError};
use crate::game::{
    Emitted, Game, History, PlayerCommand, PlayerInput, RefreshLog, Request, Screens, Spawn, Step,
    TrackedContext,
};

/// What a step has left beside the world.
#[allow(missing_debug_implementations, reason = "a game's types need not have it")]
pub struct Outcome<G: Game> {
    /// What it told presentation.
    pub events: Vec<Emitted<G::Event>>,
    /// What it said that players' inputs have spawned.
    pub spawns: Vec<Spawn>,
    /// What it asked of its server.
    pub requests: Vec<Request<G>>,
}

impl<G: Game> Default for Outcome<G> {
    fn default() -> Self {
        Self { events: Vec::new(), spawns: Vec::new(), requests: Vec::new() }
    }
}

impl<G: Game> Outcome<G> {
    fn take(step: &mut Step<G>, world: &World) -> Self {
        let (events, requests) =
            (std::mem::take(&mut step.events), std::mem::take(&mut step.requests));
        Self { events, spawns: step.spawns(world), requests }
    }
}

impl Frame {
    /// Steps `world` with no history, and returns the events. On an error the world is untouched.
    pub fn run<G: Game>(&self, game: &G, world: &mut World) -> Result<Vec<G::Event>, WireError> {
        self.run_on_client(game, world).map(|outcome| Emitted::events(outcome.events))
    }

    /// As [`run`](Self::run), and returns all that came out.
    pub fn run_on_client<G: Game>(
        &self,
        game: &G,
        world: &mut World,
    ) -> Result<Outcome<G>, WireError> {
        let mut step = self.decode()?;
        game.step(world, &mut step);
        world.collect();
        Ok(Outcome::take(&mut step, world))
    }

    /// Adds `world` to the history and steps it. Of its context and its claims, the frame keeps only
    /// what the step has read. `refreshes` are those of the players whom a budget limits, in order.
    pub fn run_on_server<G: Game>(
        &mut self,
        game: &G,
        world: &mut World,
        history: &mut History,
        refreshes: &[(PlayerId, Arc<RefreshLog>)],
    ) -> Result<Outcome<G>, WireError> {
        let mut step = self.decode()?;
        history.record(self.tick.back(1), world);
        if !self.claims.is_empty() {
            *step.screens = Screens::new(history, &self.claims, refreshes);
        }
        game.step(world, &mut step);
        world.collect();
        let outcome = Outcome::take(&mut step, world);
        (self.context, self.claims) = (step.context.into_read(), step.screens.0.into_read());
        Ok(outcome)
    }

    fn decode<G: Game>(&self) -> Result<Step<G>, WireError> {
        let input = |&FrameInput { player, ref bytes, late }| {
            Ok(PlayerInput { player, input: decode_accepted(bytes)?, late })
        };
        let command = |&FrameCommand { player, ref bytes }| {
            Ok(PlayerCommand { player, command: decode_accepted(bytes)? })
        };
        Ok(Step {
            tick: self.tick,
            changes: self.changes.clone(),
            inputs: self.inputs.iter().map(input).collect::<Result<_, WireError>>()?,
            commands: self.commands.iter().map(command).collect::<Result<_, WireError>>()?,
            events: Vec::new(),
            requests: Vec::new(),
            context: TrackedContext::new(self.context.clone()),
            screens: AssertUnwindSafe(Screens::default()),
            spawned: Vec::new(),
            is_ignored: false,
        })
    }
}

/// Runs [`Game::predict`] for one tick with a player's input. Returns nothing if the game has none.
pub fn run_predict<G: Game>(
    game: &G,
    world: &mut World,
    tick: Tick,
    (player, bytes): (PlayerId, &Bytes),
) -> Result<Option<Outcome<G>>, WireError> {
    let inputs = vec![FrameInput { player, bytes: bytes.clone(), late: false }];
    let mut step = Frame { tick, inputs, ..Frame::default() }.decode()?;
    game.predict(world, &mut step);
    Ok((!step.is_ignored).then(|| Outcome::take(&mut step, world)))
}
