//! A game without a network.

use std::collections::BTreeMap;
use std::fmt;
use std::mem::take;

use bytes::Bytes;
use snapshot_core::World;

use crate::base::{Name, PlayerId, Tick, WireError};
use crate::game::{Game, SeatChange};
use crate::wire::{Frame, FrameCommand, FrameInput, encode_command, encode_input};

/// Runs a [`Game`] in this process alone: for single player, local multiplayer and tests.
///
/// Inputs and commands pass through their encoding, so `step` sees what it would see online.
pub struct Offline<G: Game> {
    game: G,
    world: World,
    tick: Tick,
    next_player: u32,
    inputs: BTreeMap<PlayerId, Option<Bytes>>,
    changes: Vec<SeatChange>,
    commands: Vec<FrameCommand>,
}

/// Why [`Offline`] did not take an input or a command.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OfflineError {
    /// This player has not joined, or has left.
    #[error("there is no player {0}")]
    UnknownPlayer(PlayerId),
    /// It is too large, or does not go through serde.
    #[error(transparent)]
    Encode(#[from] WireError),
}

impl<G: Game> Offline<G> {
    /// Creates the world that a room with this name would have.
    pub fn new(game: G, room: &Name) -> Self {
        let world = game.create(room);
        Self::resume(game, world, Tick::ZERO, [])
    }

    /// Carries on from a saved world at its tick. `step` already knows these players, so it is not
    /// told of them again. New ones are numbered after the highest of them, so they may get the
    /// number of one who left before the save.
    pub fn resume(
        game: G,
        world: World,
        tick: Tick,
        players: impl IntoIterator<Item = PlayerId>,
    ) -> Self {
        let inputs: BTreeMap<_, _> = players.into_iter().map(|player| (player, None)).collect();
        let next_player = inputs.keys().last().map_or(0, |last| last.get().wrapping_add(1));
        Self { game, world, tick, next_player, inputs, changes: Vec::new(), commands: Vec::new() }
    }

    /// Seats a player at the next step.
    pub fn join(&mut self, name: Name) -> PlayerId {
        let player = PlayerId::new(self.next_player);
        self.next_player = self.next_player.wrapping_add(1);
        self.inputs.insert(player, None);
        self.changes.push(SeatChange::Joined(player, name));
        player
    }

    /// Removes a player at the next step, with their commands that have not run.
    pub fn leave(&mut self, player: PlayerId) {
        if self.inputs.remove(&player).is_some() {
            self.commands.retain(|command| command.player != Some(player));
            self.changes.push(SeatChange::Left(player));
        }
    }

    /// Sets what a player holds down from the next step on.
    pub fn set_input(&mut self, player: PlayerId, input: &G::Input) -> Result<(), OfflineError> {
        let held = self.inputs.get_mut(&player).ok_or(OfflineError::UnknownPlayer(player))?;
        *held = Some(encode_input(input)?);
        Ok(())
    }

    /// Runs a command at the next step, from a player or from the host.
    pub fn command(
        &mut self,
        player: Option<PlayerId>,
        command: &G::Command,
    ) -> Result<(), OfflineError> {
        if let Some(stranger) = player.filter(|player| !self.inputs.contains_key(player)) {
            return Err(OfflineError::UnknownPlayer(stranger));
        }
        self.commands.push(FrameCommand { player, bytes: encode_command(command)? });
        Ok(())
    }

    /// Advances one tick and returns its events.
    pub fn step(&mut self) -> Result<Vec<G::Event>, WireError> {
        let idle = encode_input(&G::Input::default())?;
        let input = |(&player, held): (&PlayerId, &Option<Bytes>)| FrameInput {
            player,
            bytes: held.as_ref().unwrap_or(&idle).clone(),
            late: false,
        };
        let frame = Frame {
            tick: self.tick + 1,
            inputs: self.inputs.iter().map(input).collect(),
            changes: take(&mut self.changes),
            commands: take(&mut self.commands),
        };
        let events = frame.run(&self.game, &mut self.world)?;
        self.tick = frame.tick;
        Ok(events)
    }

    /// The game's rules and read-only data.
    pub fn game(&self) -> &G {
        &self.game
    }

    /// The world after the last step.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The world, for its checksum.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// How many steps have run.
    pub fn tick(&self) -> Tick {
        self.tick
    }
}

impl<G: Game> fmt::Debug for Offline<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Offline").field("tick", &self.tick).finish_non_exhaustive()
    }
}
