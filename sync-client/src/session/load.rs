//! The slow part of receiving a snapshot, which needs nothing of the session.

use std::fmt;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use bytes::Bytes;
use snapshot_core::{Checksum, World, diff_with};
use sync_protocol::wire::Keyframe;
use sync_protocol::{Cause, Game, Mode, Reason, Tick};

use super::timeline::Timeline;
use crate::Desync;
use crate::limits::{FIRST_SPARE_STATES, MAX_BUFFERED_STATE_BYTES, MAX_DIFFERENCES};

/// Decompresses, validates and copies a snapshot, and compares it with a desynced world.
#[must_use = "the session waits for its result"]
pub struct LoadJob<G: Game> {
    pub(super) game: Arc<G>,
    pub(super) id: u64,
    pub(super) bytes: Bytes,
    pub(super) size_limit: u64,
    pub(super) mode: Mode,
    pub(super) evidence: Option<Box<Evidence>>,
}

/// The first world that differed from the server's, and the frames after it.
pub(super) struct Evidence {
    pub(super) wrong: Keyframe,
    pub(super) frames: Vec<Bytes>,
}

/// The result of a [`LoadJob`].
pub struct LoadedSnapshot {
    pub(super) id: u64,
    pub(super) result: Result<Box<Loaded>, Reason>,
}

pub(super) struct Loaded {
    pub(super) timeline: Timeline,
    /// Under state sync, more copies of the world than the timeline's.
    pub(super) copies: Vec<World>,
    pub(super) checksum: Checksum,
    pub(super) bytes: u64,
    pub(super) desync: Option<Desync>,
}

impl<G: Game> LoadJob<G> {
    /// Does the work. This takes time in proportion to the world's size.
    pub fn run(self) -> LoadedSnapshot {
        let bytes = self.bytes.len() as u64;
        let result = match Keyframe::decode(self.bytes, self.size_limit) {
            Ok(mut right) => Ok(Box::new(Loaded {
                desync: self.evidence.map(|evidence| evidence.examine(&*self.game, &right)),
                checksum: right.world.checksum(),
                copies: copies(self.mode, &right.world),
                timeline: Timeline::new(right),
                bytes,
            })),
            Err(error) => Err(Reason::new(Cause::BadSnapshot, error)),
        };
        LoadedSnapshot { id: self.id, result }
    }
}

fn copies(mode: Mode, world: &World) -> Vec<World> {
    let affordable = MAX_BUFFERED_STATE_BYTES / world.packed_size().max(1);
    let count = if mode == Mode::State { FIRST_SPARE_STATES.min(affordable) } else { 0 };
    (2..count).map(|_| world.clone()).collect()
}

impl Evidence {
    fn examine<G: Game>(mut self, game: &G, right: &Keyframe) -> Desync {
        let tick = self.wrong.frame.tick;
        let compared_at = self.step_to(game, right.frame.tick);
        let mut differences = Vec::new();
        if compared_at.is_some() {
            diff_with(&self.wrong.world, &right.world, |difference| {
                differences.push(difference);
                if differences.len() < MAX_DIFFERENCES { Continue(()) } else { Break(()) }
            });
        }
        Desync { compared_at, differences, ..Desync::at(tick) }
    }

    fn step_to<G: Game>(&mut self, game: &G, tick: Tick) -> Option<Tick> {
        let Keyframe { frame, world } = &mut self.wrong;
        for bytes in self.frames.get(..usize::try_from(tick.since(frame.tick)).ok()?)? {
            (*frame, _) = frame.decode_next(bytes.clone()).ok()?;
            frame.run(game, world).ok()?;
        }
        (frame.tick == tick).then_some(tick)
    }
}

impl<G: Game> fmt::Debug for LoadJob<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadJob").field("id", &self.id).finish_non_exhaustive()
    }
}

impl fmt::Debug for LoadedSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadedSnapshot").field("id", &self.id).finish_non_exhaustive()
    }
}
