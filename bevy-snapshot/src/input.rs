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
/// Presses are dropped while no tick can take them: during a pause, without a connection, and until a
/// join or a reconnect has caught up. A new session gets none from before its first frame.
#[derive(Resource)]
pub struct LocalInput<G: Game> {
    game: Arc<G>,
    /// What has been set since the session last advanced.
    fresh: Option<G::Input>,
    /// What no tick has taken yet of the frames before.
    merged: Option<G::Input>,
    held: G::Input,
}

impl<G: Game> LocalInput<G> {
    pub(crate) fn new(game: Arc<G>) -> Self {
        Self { game, fresh: None, merged: None, held: G::Input::default() }
    }

    /// Gives this frame's input. What it holds stays held until the next call.
    pub fn set(&mut self, input: G::Input) {
        self.held = self.game.guess_input(&input);
        self.fresh = Some(merge(&*self.game, self.fresh.take(), input));
    }

    /// Offers this frame's input to the ticks.
    pub(crate) fn submit(&mut self) {
        if let Some(fresh) = self.fresh.take() {
            self.merged = Some(merge(&*self.game, self.merged.take(), fresh));
        }
    }

    /// The input of the next tick.
    pub(crate) fn take(&mut self) -> G::Input {
        self.merged.take().unwrap_or_else(|| self.held.clone())
    }

    /// Drops those that have been submitted.
    pub(crate) fn drop_presses(&mut self) {
        self.merged = None;
    }
}

fn merge<G: Game>(game: &G, earlier: Option<G::Input>, later: G::Input) -> G::Input {
    match earlier {
        Some(earlier) => game.merge_input(&earlier, &later),
        None => later,
    }
}

impl<G: Game> fmt::Debug for LocalInput<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalInput").finish_non_exhaustive()
    }
}
