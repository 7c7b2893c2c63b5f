//! The authoritative world, and the steps that move it. It is the same in every mode.

mod images;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use snapshot_core::{Checksum, World};
use sync_protocol::wire::{
    Emitted, Frame, History, Outcome, RefreshLog, Request, Spawn, encode_input, run_predict,
};
use sync_protocol::{Game, Mode, PlayerId, Tick, WireError};

pub(super) use self::images::Images;
pub use self::images::WorldImage;
use crate::{RoomConfig, panics};

pub(super) struct Simulation<G: Game> {
    pub(super) game: Arc<G>,
    pub(super) world: World,
    /// The frame that produced the world.
    pub(super) frame: Frame,
    /// What that frame's step asked of the server.
    pub(super) requests: Vec<Request<G>>,
    /// What that step told presentation.
    pub(super) events: Vec<Emitted<G::Event>>,
    /// What that step said that players' inputs have spawned.
    pub(super) spawns: Vec<Spawn>,
    /// Whether clients run the game's `predict`.
    pub(super) predicts: bool,
    /// If they do: the first and the newest tick that each player's last input was made for.
    pub(super) inputs_used: BTreeMap<PlayerId, [Tick; 2]>,
    /// The worlds before this one, under state sync and for a game that rewinds.
    pub(super) history: History,
    /// The last frame that was given to `step`. If that panicked, it is after `frame`.
    attempted: Frame,
    images: Images,
    ticks_between_images: u64,
}

impl<G: Game> Simulation<G> {
    pub(super) fn new(game: Arc<G>, mut world: World, frame: Frame, config: &RoomConfig) -> Self {
        let is_state_sync = config.mode_for::<G>() == Mode::State;
        Self {
            spawns: Vec::new(),
            predicts: is_state_sync && has_predict(&*game),
            inputs_used: BTreeMap::new(),
            history: if is_state_sync { History::new::<G>() } else { History::default() },
            images: Images::new(&frame, &mut world),
            ticks_between_images: G::TICK_RATE.ticks(config.join_snapshot_interval),
            requests: Vec::new(),
            events: Vec::new(),
            attempted: Frame::default(),
            game,
            world,
            frame,
        }
    }

    pub(super) fn tick(&self) -> Tick {
        self.frame.tick
    }

    /// Runs a frame and returns its encoding and the checksum after it.
    pub(super) fn advance(
        &mut self,
        mut frame: Frame,
        refreshes: &[(PlayerId, Arc<RefreshLog>)],
    ) -> Result<(Bytes, Checksum), WireError> {
        self.attempted.clone_from(&frame);
        Outcome { events: self.events, spawns: self.spawns, requests: self.requests } =
            frame.run_on_server(&*self.game, &mut self.world, &mut self.history, refreshes)?;
        let checksum = self.world.checksum();
        let bytes = frame.encode(&self.frame, checksum.into());
        self.frame = frame;
        if self.tick().since(self.images.newest().tick()) >= self.ticks_between_images {
            self.images.refresh(&self.frame, &mut self.world);
        }
        Ok((bytes, checksum))
    }

    /// The frame in whose step the game panicked, if it did.
    pub(super) fn unfinished_frame(&self) -> Option<&Frame> {
        Some(&self.attempted).filter(|frame| frame.tick > self.tick())
    }

    /// The present world for another thread, at the cost of what has changed lately.
    pub(super) fn image(&mut self) -> WorldImage {
        self.images.refresh(&self.frame, &mut self.world);
        self.images.newest().clone()
    }

    pub(super) fn images(&self) -> &Images {
        &self.images
    }
}

/// A `predict` that panics on an empty world is the game's own too.
fn has_predict<G: Game>(game: &G) -> bool {
    let Ok(input) = encode_input(&G::Input::default()) else { return false };
    let probe = || run_predict(game, &mut World::new(), Tick::new(1), (PlayerId::new(0), &input));
    !matches!(panics::catch_quietly(probe), Ok(Ok(None)))
}
