//! From Bevy's frames to the game's ticks.

use std::fmt;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use sync_protocol::Game;

/// The schedule for the system that sets the [`LocalInput`]. It runs after `PreUpdate`, and just before
/// the session advances. An input that is set anywhere else waits for the next frame.
#[derive(ScheduleLabel, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ReadInput;

/// The local player's input. [`set`](Self::set) it on every frame, with what is held and what has just
/// been pressed.
///
/// A frame may run no tick or several. The inputs of all frames since the last tick reach the next one
/// through [`Game::merge_input`], and further ticks get [`Game::guess_input`] of the newest. So in a game
/// that defines both, every press is in exactly one tick, at any frame rate.
///
/// Presses are dropped while no tick can take them: during a pause, and without a connection.
#[derive(Resource)]
pub struct LocalInput<G: Game> {
    game: Arc<G>,
    /// What no tick has taken yet.
    merged: Option<G::Input>,
    held: G::Input,
}

impl<G: Game> LocalInput<G> {
    pub(crate) fn new(game: Arc<G>) -> Self {
        Self { game, merged: None, held: G::Input::default() }
    }

    /// Gives this frame's input. What it holds stays held until the next call.
    pub fn set(&mut self, input: G::Input) {
        self.held = self.game.guess_input(&input);
        self.merged = Some(match &self.merged {
            Some(earlier) => self.game.merge_input(earlier, &input),
            None => input,
        });
    }

    /// The input of the next tick.
    pub(crate) fn take(&mut self) -> G::Input {
        self.merged.take().unwrap_or_else(|| self.held.clone())
    }

    pub(crate) fn drop_presses(&mut self) {
        self.merged = None;
    }
}

impl<G: Game> fmt::Debug for LocalInput<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalInput").finish_non_exhaustive()
    }
}
