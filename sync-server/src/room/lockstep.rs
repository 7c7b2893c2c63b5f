//! The true world, and what it takes to bring a client to it.

use std::sync::Arc;

use bytes::Bytes;
use snapshot_core::{Checksum, World};
use sync_protocol::wire::{Frame, Request};
use sync_protocol::{Game, Tick, WireError};

use super::history::History;
use super::keyframes::{Keyframes, Still};
use crate::RoomConfig;

pub(super) struct Lockstep<G: Game> {
    pub(super) game: Arc<G>,
    pub(super) world: World,
    /// The frame that produced the world.
    pub(super) frame: Frame,
    /// What that frame's step asked of the server.
    pub(super) requests: Vec<Request<G::Command>>,
    /// What it told presentation.
    pub(super) events: Vec<G::Event>,
    pub(super) history: History,
    pub(super) keyframes: Keyframes,
    history_ticks: u64,
    keyframe_ticks: u64,
}

impl<G: Game> Lockstep<G> {
    pub(super) fn new(game: Arc<G>, mut world: World, frame: Frame, config: &RoomConfig) -> Self {
        let tick = frame.tick;
        Self {
            keyframes: Keyframes::new(&frame, &mut world),
            requests: Vec::new(),
            events: Vec::new(),
            history: History::new(tick),
            history_ticks: G::TICK_RATE.ticks(config.history),
            keyframe_ticks: G::TICK_RATE.ticks(config.join_snapshot_interval),
            game,
            world,
            frame,
        }
    }

    /// Runs a frame and returns its encoding and the checksum after it.
    pub(super) fn advance(&mut self, frame: Frame) -> Result<(Bytes, Checksum), WireError> {
        self.events = frame.run_on_server(&*self.game, &mut self.world, &mut self.requests)?;
        let checksum = self.world.checksum();
        let bytes = frame.encode(&self.frame, checksum.into());
        self.frame = frame;
        self.history.push(bytes.clone());
        if self.frame.tick.since(self.keyframes.newest().tick()) >= self.keyframe_ticks {
            self.refresh_keyframe();
        }
        Ok((bytes, checksum))
    }

    /// The present world for another thread, at the cost of what has changed lately.
    pub(super) fn still(&mut self) -> Still {
        self.refresh_keyframe();
        self.keyframes.newest().clone()
    }

    fn refresh_keyframe(&mut self) {
        self.keyframes.refresh(&self.frame, &mut self.world);
    }

    /// How much of the history can go. A joiner always needs what follows the newest copy.
    pub(super) fn next_history_base(&self) -> Tick {
        self.history.base_within(self.history_ticks).min(self.keyframes.newest().tick())
    }

    /// Arranges for a recent snapshot that is not before `from`, and returns its tick.
    pub(super) fn request_snapshot(&mut self, from: Tick) -> Tick {
        if self.keyframes.newest().tick() < from {
            self.refresh_keyframe();
        }
        self.keyframes.request_recent(from, &self.history)
    }
}
