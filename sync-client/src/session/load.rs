//! The slow part of receiving a snapshot, which needs nothing of the session.

use std::fmt;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use bytes::Bytes;
use snapshot_core::{Checksum, World, diff_with};
use sync_protocol::wire::Keyframe;
use sync_protocol::{Cause, Game, Reason, Tick};

use crate::Desync;
use crate::limits::{MAX_BUFFERED_STATE_BYTES, MAX_DIFFERENCES};

/// Decompresses, validates and copies a snapshot, and compares it with a desynced world.
#[must_use = "the session waits for its result"]
pub struct LoadJob<G: Game> {
    pub(super) game: Arc<G>,
    pub(super) id: u64,
    pub(super) bytes: Bytes,
    pub(super) size_limit: u64,
    pub(super) plan: Plan,
}

/// What a mode wants done with a snapshot while it is off the game's thread.
pub(super) struct Plan {
    /// How many spare copies of the world to make, if they fit in [`MAX_BUFFERED_STATE_BYTES`].
    pub(super) spare_copies: u64,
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
    pub(super) keyframe: Keyframe,
    /// The two copies of the world that either mode needs to show it, and the spare ones.
    pub(super) copies: [World; 2],
    pub(super) spare: Vec<World>,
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
                desync: self.plan.evidence.map(|evidence| evidence.examine(&*self.game, &right)),
                checksum: right.world.checksum(),
                copies: [right.world.clone(), right.world.clone()],
                spare: spare_copies(&right.world, self.plan.spare_copies),
                keyframe: right,
                bytes,
            })),
            Err(error) => Err(Reason::new(Cause::BadSnapshot, error)),
        };
        LoadedSnapshot { id: self.id, result }
    }
}

fn spare_copies(world: &World, wanted: u64) -> Vec<World> {
    let affordable = MAX_BUFFERED_STATE_BYTES / world.packed_size().max(1);
    (0..wanted.min(affordable.saturating_sub(2))).map(|_| world.clone()).collect()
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
