//! What goes into a store, and what comes out.

use bytes::Bytes;
use snapshot_core::Saver;
use sync_protocol::{Name, Tick};

use crate::room::Still;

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
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Post {
    /// The room that it is for, or nothing for the host.
    pub to: Option<Name>,
    /// The encoded command.
    pub command: Bytes,
}

/// All that a store has of a room.
#[derive(Clone, Default)]
pub struct Stored {
    /// That of the last entry.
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
    pub(super) world: Option<(Still, Saver)>,
}

impl CheckpointJob {
    /// Does the work, in time that follows the world's size.
    pub fn run(self) -> Checkpoint {
        let world = self.world.map(|(still, saver)| saver.to_bytes(still.world()).into());
        Checkpoint { through: self.through, state: self.state, world }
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
    pub fn finish(self) -> Entry {
        let checkpoint = self.job.map(CheckpointJob::run).or(self.entry.checkpoint);
        Entry { checkpoint, ..self.entry }
    }
}
