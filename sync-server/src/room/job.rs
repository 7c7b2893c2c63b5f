//! The work that a room hands to another thread.

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;
use sync_protocol::{Game, Tick};

type Work<G> = Box<dyn FnOnce(&G) -> EncodedSnapshot + Send + Sync>;

/// The slow part of sending a snapshot.
#[must_use = "joiners wait for its result"]
pub struct SnapshotJob<G: Game> {
    game: Arc<G>,
    work: Work<G>,
}

/// The result of a [`SnapshotJob`].
pub struct EncodedSnapshot {
    pub(super) tick: Tick,
    /// Nothing if the frames did not lead to the world that they led to the first time.
    pub(super) bytes: Option<Bytes>,
    /// What else the job made for the mode that started it.
    pub(super) extra: Option<Box<dyn Any + Send + Sync>>,
}

impl<G: Game> SnapshotJob<G> {
    pub(super) fn new(
        game: Arc<G>,
        work: impl FnOnce(&G) -> EncodedSnapshot + Send + Sync + 'static,
    ) -> Self {
        Self { game, work: Box::new(work) }
    }

    /// Does the work.
    pub fn run(self) -> EncodedSnapshot {
        (self.work)(&self.game)
    }
}
