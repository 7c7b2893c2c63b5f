//! What goes into a hosted room, and what comes out.

use std::time::Instant;

use bytes::Bytes;
use snapshot_core::{Checksum, SaveError};
use sync_protocol::{Cause, Game, Reason, SavedMatch, Tick};

use crate::host::error::RequestError;
use crate::host::task::Task;
use crate::journal::{Checkpoint, Entry, Journal, Repair, RestoreError, Source, Stored, Unsavable};
use crate::room::{ConnectionId, EncodedSnapshot, Room, WorldImage};
use crate::store::{Claim, Ownership, Peer, QueuedPost};
use crate::{RoomConfig, RoomEvent, StoreError};

/// What to do if the store has no such room.
pub enum Creation {
    /// End with [`RequestError::Missing`].
    Never,
    /// Create it with the server's settings and the game's world.
    Usual,
    /// Create it from this, with these settings or else the server's. A room that exists is an error.
    Only(Box<(Option<RoomConfig>, Source)>),
}

/// Why a room that could go on is to stop.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The server stops, and no other node takes rooms.
    Shutdown,
    /// This node is to run it.
    Move(Peer),
    /// The node's lease has run out.
    Lapse,
    /// The host is about to remove it from the store.
    Delete,
}

/// Work for the driver, in order.
pub enum Output<G: Game> {
    /// As [`room::Output::Message`](crate::room::Output::Message).
    Message(ConnectionId, Bytes),
    /// As [`room::Output::Datagram`](crate::room::Output::Datagram).
    Datagram(ConnectionId, Bytes),
    /// As [`room::Output::Snapshot`](crate::room::Output::Snapshot).
    Snapshot(ConnectionId, Bytes),
    /// As [`room::Output::Flush`](crate::room::Output::Flush).
    Flush(ConnectionId),
    /// Close this connection.
    Close(ConnectionId, Reason),
    /// Close every connection.
    CloseAll(Reason),
    /// Perform this, and pass the result to [`handle_done`](super::HostedRoom::handle_done).
    Task(Task<Done<G>>),
    /// Store this with the other entries of a linked checkpoint, and answer with [`Done::linked`].
    /// The room stores nothing until then.
    Share(Ownership, Entry),
    /// In place of a [`Share`](Self::Share): the room's world cannot be saved.
    NoShare,
    /// Add this to the room's replay.
    Record(Record),
    /// Tell the host.
    Event(RoomEvent),
    /// The room is no longer on this node. Nothing follows.
    Ended(End),
}

/// A piece of a replay. Each run of a room has a replay of its own.
pub enum Record {
    /// A replay begins.
    Start,
    /// A confirmed tick, and the checksum after it.
    Frame(Bytes, Checksum),
    /// A world to seek to.
    Keyframe(WorldImage),
    /// The replay is complete.
    Finish,
}

/// How a room's stay ended.
#[derive(Clone, Debug)]
pub enum End {
    /// It was stored under this ownership, and handed to this node.
    Moved(Ownership, Peer),
    /// A later build stored it, so it is left to the other nodes.
    TooNew,
    /// The store failed as the room was claimed.
    Unclaimed(StoreError),
    /// It does not exist, and the hook that loads its first world refused or failed.
    Unloadable(Reason),
    /// Anything else, as those who ask for the room are told it.
    Other(RequestError),
}

impl End {
    /// The answer for whoever still waits for the room.
    pub fn error(&self) -> RequestError {
        match self {
            Self::Moved(_, peer) => RequestError::Elsewhere(peer.address.clone()),
            Self::TooNew => {
                Reason::new(Cause::Unavailable, "it needs a node with a later build").into()
            }
            Self::Unclaimed(error) => error.clone().into(),
            Self::Unloadable(reason) => reason.clone().into(),
            Self::Other(error) => error.clone(),
        }
    }
}

/// What can be read of a room without asking it.
#[derive(Clone, Debug)]
pub struct RoomStatus {
    /// Its latest tick.
    pub tick: Tick,
    /// How many seats are taken or held.
    pub players: usize,
    /// How many clients only watch.
    pub spectators: usize,
    /// When the latest stored entry was drafted.
    pub stored: Instant,
    /// When the latest stored checkpoint was drafted.
    pub checkpointed: Instant,
    /// Why the latest write failed, if it did.
    pub store_error: Option<StoreError>,
}

impl RoomStatus {
    pub(crate) fn new(now: Instant) -> Self {
        let (tick, players, spectators, store_error) = Default::default();
        Self { tick, players, spectators, stored: now, checkpointed: now, store_error }
    }
}

/// The result of a task.
pub struct Done<G: Game>(pub(super) Finished<G>);

impl<G: Game> Done<G> {
    /// Whether an [`Output::Share`] was stored. If not, the room stores it by itself.
    pub fn linked(stored: bool) -> Self {
        Self(Finished::Write(WriteStep::Linked(stored)))
    }
}

/// Each `String` is the message of a panic.
pub(super) enum Finished<G: Game> {
    Claimed(Result<Claim, StoreError>),
    /// What the host's hook has fetched for a new room.
    Loaded(Result<Option<Box<SavedMatch>>, Reason>),
    Opened(Result<Opened<G>, String>),
    /// With the number of the run that started it.
    Job(u64, Result<Job, String>),
    Write(WriteStep),
    Fetched(Vec<QueuedPost>),
    /// What the store has of a room that has panicked.
    Read(Result<Option<Stored>, StoreError>),
    Examined(Findings),
    Released,
    Nothing,
}

pub(super) type Opened<G> = Result<Box<(Room<G>, Journal<G>)>, RestoreError>;

pub(super) enum Job {
    Snapshot(EncodedSnapshot),
    Checkpoint(Result<Checkpoint, SaveError>),
    /// Whether the host has taken the match's result, or why not.
    Result(Result<(), String>),
}

pub(super) enum WriteStep {
    Encoded(Result<Result<Entry, Unsavable>, String>),
    Linked(bool),
    Written(Result<(), StoreError>),
}

/// What came of looking into a panic.
pub(super) struct Findings {
    /// Whether the replay that reproduces it was written, or not asked for.
    pub(super) recorded: Result<(), String>,
    pub(super) repair: Option<Box<Repair>>,
}
