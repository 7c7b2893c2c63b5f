//! The work that a room hands to another thread.

use std::sync::Arc;

use bytes::Bytes;
use sync_protocol::{Game, Tick};

use super::keyframes::KeyframeJob;
use super::views::{Prepared, ViewJob};

/// The slow part of sending a snapshot.
#[must_use = "joiners wait for its result"]
pub struct SnapshotJob<G: Game> {
    pub(super) game: Arc<G>,
    pub(super) work: Work,
}

pub(super) enum Work {
    Keyframe(KeyframeJob),
    View(Box<ViewJob>),
}

/// The result of a [`SnapshotJob`].
pub struct EncodedSnapshot {
    pub(super) tick: Tick,
    /// Nothing if the frames did not lead to the world that they led to the first time.
    pub(super) bytes: Option<Bytes>,
    /// Under state sync, what the room needs to carry on from it.
    pub(super) view: Option<Box<Prepared>>,
}

impl<G: Game> SnapshotJob<G> {
    /// Does the work.
    pub fn run(self) -> EncodedSnapshot {
        match self.work {
            Work::Keyframe(job) => {
                EncodedSnapshot { tick: job.tick(), bytes: job.run(&*self.game), view: None }
            }
            Work::View(job) => {
                let (bytes, view) = job.run(&*self.game);
                EncodedSnapshot { tick: view.id.tick, bytes: Some(bytes), view: Some(view.into()) }
            }
        }
    }
}
