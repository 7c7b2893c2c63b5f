//! What a node asks of a store. Each operation is made as the node that opened the tables.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use sync_protocol::{Name, Tick};

use crate::journal::{EncodedCommand, Entry, Stored};
use crate::store_error::StoreError;

/// A store's operations, which may block.
pub trait Tables: Rooms + Entries + Posts + Nodes + Send {
    /// The file that they are in, if any. It fails if that has been deleted or replaced.
    fn file(&mut self) -> Result<Option<PathBuf>, StoreError> {
        Ok(None)
    }
}

/// Claiming rooms, reading them and giving them up.
pub trait Rooms {
    /// Takes a room unless another live node has it. `create` has the options for a missing one,
    /// and the most rooms that the store may hold. Its posts that were set aside are offered again,
    /// since this build may be able to read them.
    fn claim(&mut self, room: &Name, create: Option<(&str, u64)>) -> Result<Claim, StoreError>;

    /// Whether the store has a room of exactly this name.
    fn contains(&mut self, room: &Name) -> Result<bool, StoreError>;

    /// What is stored of a room. Only its owner is sure to see one state of it.
    fn read(&mut self, room: &Name) -> Result<Option<Stored>, StoreError>;

    /// The address of another live node that has a room.
    fn owner(&mut self, room: &Name) -> Result<Option<String>, StoreError>;

    /// Gives a room up, unless it has been taken over.
    fn release(&mut self, ownership: &Ownership, release: &Release) -> Result<(), StoreError>;

    /// Removes a room that no other live node has, and returns whether there was one.
    ///
    /// With a `fence`, its owner is unloading it. Its posts then stay, and will create it again.
    fn delete(&mut self, room: &Name, fence: Option<u64>) -> Result<bool, StoreError>;

    /// Gives the rooms that have failed, and the posts that were set aside, another chance.
    fn retry(&mut self) -> Result<(), StoreError>;

    /// Every room, by name.
    fn list(&mut self) -> Result<Vec<Listed>, StoreError>;
}

/// Storing what rooms' journals hand out.
pub trait Entries {
    /// Stores several writes, in one transaction if it can. One that is fenced, or that the database
    /// refuses, fails alone.
    fn write(&mut self, writes: &[Write]) -> Result<Vec<Result<(), StoreError>>, StoreError>;
}

/// Reading what rooms have posted. A room removes its posts with the entry that takes them.
pub trait Posts {
    /// The oldest posts of a room.
    fn posts(&mut self, room: &Name) -> Result<Vec<QueuedPost>, StoreError>;

    /// Keeps a post for a build that can read it, and out of the way of those behind it.
    fn set_aside(&mut self, post: i64) -> Result<(), StoreError>;

    /// The oldest posts for this node's host, with those of the nodes that are gone.
    fn host_posts(&mut self) -> Result<Vec<QueuedPost>, StoreError>;

    /// Removes each post that the host has taken, and sets the others aside.
    fn settle_host_posts(&mut self, posts: &[(i64, bool)]) -> Result<(), StoreError>;
}

/// Leases, and what a node learns of the others.
pub trait Nodes {
    /// Starts or extends this node's lease, and says whether it takes rooms.
    fn renew(&mut self, address: &str, lease: Duration, accepting: bool) -> Result<(), StoreError>;

    /// Notes the fingerprint of this node's certificate, and returns the other nodes that are alive.
    fn announce(&mut self, fingerprint: &str) -> Result<Vec<Member>, StoreError>;

    /// Ends this node's lease.
    fn end_lease(&mut self) -> Result<(), StoreError>;

    /// The other nodes, and the rooms that wait for one.
    fn scan(&mut self) -> Result<Scan, StoreError>;

    /// What has become of rooms that this node handed to others, in the same order.
    fn handovers(&mut self, rooms: &[Ownership]) -> Result<Vec<Handover>, StoreError>;

    /// Takes back a room that was handed over, unless another node has it running. Returns whether
    /// it is this node's again.
    fn recall(&mut self, ownership: &Ownership) -> Result<bool, StoreError>;
}

/// One run of one server. It is random, so a restarted server is another node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId(pub i64);

/// The right to write a room, until somebody claims it again.
#[derive(Clone, Debug)]
pub struct Ownership {
    /// The room.
    pub room: Name,
    /// The fencing token: one more with each claim of the room.
    pub fence: u64,
}

/// The answer to a claim.
pub enum Claim {
    /// With the room's options as JSON, and nothing stored if it is new.
    #[allow(missing_docs, reason = "the variant's text covers its fields")]
    Granted { ownership: Ownership, options: String, stored: Option<Stored> },
    /// A live node with this address has it.
    Elsewhere(String),
    /// It has failed for this reason, and waits for an operator.
    Failed(String),
    /// The store has no such room.
    Missing,
    /// It is missing, and the store has as many rooms as it may.
    Full,
}

/// One transaction: all of it is stored, or none.
#[derive(Clone, Default)]
pub struct Write {
    /// Each is stored only under its fence.
    pub entries: Vec<(Ownership, Entry)>,
    /// Commands from the host.
    pub posts: Vec<(Name, EncodedCommand)>,
}

impl Write {
    /// Roughly how much it writes.
    pub(crate) fn bytes(&self) -> usize {
        let size = |(_, entry): &(Ownership, Entry)| {
            let world = entry.checkpoint.iter().flat_map(|checkpoint| &checkpoint.world);
            let posts = entry.posts.iter().map(|post| &post.command.bytes);
            world.chain(posts).chain(&entry.record).map(Bytes::len).sum::<usize>()
        };
        self.entries.iter().map(size).chain(self.posts.iter().map(|post| post.1.bytes.len())).sum()
    }
}

/// How an owner gives a room up.
#[derive(Clone, Default)]
pub struct Release {
    /// The node that gets it. Otherwise any may claim it.
    pub to: Option<NodeId>,
    /// Whether it should run again without waiting for a join.
    pub awake: bool,
    /// Why it has failed, if it has.
    pub problem: Option<String>,
}

/// What has become of a room that was handed to another node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handover {
    /// That node has not looked at it yet.
    Pending,
    /// It should be running, and no live node has it.
    Refused,
    /// Another node has claimed it, or it no longer waits to run.
    Taken,
}

/// A command that waits in the store.
#[derive(Clone, Debug)]
pub struct QueuedPost {
    /// Unique in the store, and higher for a later post.
    pub number: i64,
    /// The room that it is for, or the one that it is from if it is for the host.
    pub room: Name,
    /// What it says.
    pub command: EncodedCommand,
}

/// Another node that takes rooms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    /// Which run of which server it is.
    pub id: NodeId,
    /// Where clients dial it.
    pub address: String,
}

/// Another node that is alive, whether or not it takes rooms.
pub struct Member {
    /// Where clients dial it.
    pub address: String,
    /// That of its certificate. The first release announces none.
    pub fingerprint: Option<String>,
}

/// What a node finds when it looks for work.
#[derive(Default)]
pub struct Scan {
    /// The other nodes that take rooms.
    pub peers: Vec<Peer>,
    /// The rooms that should be running, and that no other live node has, and whether each is
    /// this node's.
    pub awake: Vec<(Ownership, bool)>,
    /// The rooms that have posts, and that no other live node has.
    pub posted_to: Vec<Name>,
}

/// A room in the store.
#[derive(Debug)]
pub struct Listed {
    /// Its name.
    pub name: Name,
    /// Its latest stored tick.
    pub tick: Tick,
    /// The address of another live node that has it.
    pub elsewhere: Option<String>,
    /// Why it has failed, if it has.
    pub problem: Option<String>,
    /// How many of its posts are set aside.
    pub set_aside: u64,
}
