//! What goes into a store, and what comes out.

use bytes::Bytes;
use snapshot_core::{SaveError, Saver};
use sync_protocol::{Name, Tick};

use super::post::EncodedCommand;
use crate::room::WorldImage;

/// One transaction's worth of a room.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Entry {
    /// One more than that of the entry before. A store ignores an entry that it already has.
    pub sequence: u64,
    /// The tick that the room comes back at once this is stored.
    pub tick: Tick,
    /// To add to the log.
    pub record: Option<Bytes>,
    /// To replace the checkpoint with.
    pub checkpoint: Option<Checkpoint>,
    /// To add to the queue, in order.
    pub posts: Vec<Post>,
    /// The numbers of the posts to remove from the queue.
    pub taken: Vec<i64>,
}

/// A room at one tick.
#[derive(Clone)]
pub struct Checkpoint {
    /// The log records of the entries up to this one are no longer needed.
    pub through: u64,
    /// The tick, its inputs and the seats.
    pub state: Bytes,
    /// The world as a save, or nothing if the stored one is still right.
    pub world: Option<Bytes>,
}

/// A command on its way.
#[derive(Clone)]
pub struct Post {
    /// Whom it is for.
    pub to: Recipient,
    /// What it says.
    pub command: EncodedCommand,
}

/// Whom a post is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recipient {
    /// This room.
    Room(Name),
    /// The room whose entry has it.
    Sender,
    /// The host program.
    Host,
}

/// All that a store has of a room.
#[derive(Clone, Default)]
pub struct Stored {
    /// The sequence of the last entry.
    pub sequence: u64,
    /// The last checkpoint's state.
    pub state: Bytes,
    /// The last world that a checkpoint had.
    pub world: Bytes,
    /// The records since, in order.
    pub log: Vec<Bytes>,
}

/// The slow part of a checkpoint.
pub struct CheckpointJob {
    pub(super) through: u64,
    pub(super) state: Bytes,
    pub(super) world: Option<(WorldImage, Saver)>,
}

impl CheckpointJob {
    /// Does the work, in time that follows the world's size.
    pub fn run(self) -> Result<Checkpoint, SaveError> {
        let world =
            self.world.map(|(image, saver)| saver.try_to_bytes(image.world())).transpose()?;
        Ok(Checkpoint { through: self.through, state: self.state, world: world.map(Bytes::from) })
    }
}

/// An entry whose world would not load again, and so must not replace the stored one. Give it to
/// [`Journal::handle_unsavable`](super::Journal::handle_unsavable).
pub struct Unsavable {
    /// It names the attachment at fault.
    pub error: SaveError,
    pub(super) posts: Vec<Post>,
}

impl std::fmt::Debug for Unsavable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.error.fmt(f)
    }
}

/// An entry whose world may not be encoded yet.
pub struct Draft {
    pub(super) entry: Entry,
    pub(super) job: Option<CheckpointJob>,
    pub(super) urgent: bool,
}

impl Draft {
    /// Whether [`finish`](Self::finish) encodes a world, and so belongs off the tick thread.
    pub fn is_slow(&self) -> bool {
        self.job.as_ref().is_some_and(|job| job.world.is_some())
    }

    /// Whether somebody waits for it. Otherwise it may wait a moment to share a transaction.
    pub fn is_urgent(&self) -> bool {
        self.urgent
    }

    /// The entry to store.
    pub fn finish(self) -> Result<Entry, Unsavable> {
        match self.job.map(CheckpointJob::run) {
            None => Ok(self.entry),
            Some(Ok(checkpoint)) => Ok(Entry { checkpoint: Some(checkpoint), ..self.entry }),
            Some(Err(error)) => Err(Unsavable { error, posts: self.entry.posts }),
        }
    }
}
