//! The authoritative world, and the steps that move it. It is the same in every mode.

mod images;

use std::sync::Arc;

use bytes::Bytes;
use snapshot_core::{Checksum, World};
use sync_protocol::wire::{Emitted, Frame, Request};
use sync_protocol::{Game, Tick, WireError};

pub(super) use self::images::Images;
pub use self::images::WorldImage;
use crate::RoomConfig;

pub(super) struct Simulation<G: Game> {
    pub(super) game: Arc<G>,
    pub(super) world: World,
    /// The frame that produced the world.
    pub(super) frame: Frame,
    /// What that frame's step asked of the server.
    pub(super) requests: Vec<Request<G>>,
    /// What that step told presentation.
    pub(super) events: Vec<Emitted<G::Event>>,
    /// The last frame that was given to `step`. If that panicked, it is after `frame`.
    attempted: Frame,
    images: Images,
    ticks_between_images: u64,
}

impl<G: Game> Simulation<G> {
    pub(super) fn new(game: Arc<G>, mut world: World, frame: Frame, config: &RoomConfig) -> Self {
        Self {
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
    pub(super) fn advance(&mut self, mut frame: Frame) -> Result<(Bytes, Checksum), WireError> {
        self.attempted.clone_from(&frame);
        self.events = frame.run_on_server(&*self.game, &mut self.world, &mut self.requests)?;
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
