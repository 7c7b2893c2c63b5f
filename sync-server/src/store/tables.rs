//! Every operation on the tables, written once for both databases.

/// The nodes whose leases have not run out.
macro_rules! live_nodes {
    () => {
        "(SELECT id FROM sync_nodes WHERE expires > {now})"
    };
}

/// True of a row of `sync_rooms` that the node `$1` may claim.
macro_rules! claimable {
    () => {
        concat!("(owner IS NULL OR owner = $1 OR owner NOT IN ", live_nodes!(), ")")
    };
}

mod mail;
mod nodes;
mod rooms;
mod writes;

use bytes::Bytes;
use sync_protocol::{Name, Tick};

use super::database::{Database, Row};
use crate::journal::{Entry, Stored};

/// One run of one server. It is random, so a restarted server is another node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeId(pub(crate) i64);

/// The right to write a room, until somebody claims it again.
#[derive(Clone, Debug)]
pub(crate) struct Lease {
    pub(crate) room: Name,
    pub(crate) fence: u64,
}

pub(crate) enum Claim {
    /// With the room's options as JSON, and nothing stored if it is new.
    Granted {
        lease: Lease,
        options: String,
        stored: Option<Stored>,
    },
    /// A live node with this address has it.
    Elsewhere(String),
    /// It has failed for this reason, and waits for an operator.
    Failed(String),
    Missing,
    /// It is missing, and the store has as many rooms as it may.
    Full,
}

/// One transaction: all of it is stored, or none.
#[derive(Clone, Default)]
pub(crate) struct Write {
    pub(crate) entries: Vec<(Lease, Entry)>,
    /// Commands from the host.
    pub(crate) posts: Vec<(Name, Bytes)>,
}

/// How an owner gives a room up.
#[derive(Clone, Default)]
pub(crate) struct Release {
    /// The node that gets it. Otherwise any may claim it.
    pub(crate) to: Option<NodeId>,
    /// Whether it should run again without waiting for a join.
    pub(crate) awake: bool,
    pub(crate) problem: Option<String>,
}

/// A command that waits in the store: for `room`, or from it if it is for the host.
pub(crate) struct Letter {
    pub(crate) number: i64,
    pub(crate) room: Name,
    pub(crate) command: Bytes,
}

/// Another node that takes rooms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Peer {
    pub(crate) id: NodeId,
    pub(crate) address: String,
}

pub(crate) struct Survey {
    pub(crate) peers: Vec<Peer>,
    /// The rooms that should be running, and that no other live node has, and whether each is
    /// this node's.
    pub(crate) awake: Vec<(Lease, bool)>,
    /// Likewise, those with mail.
    pub(crate) mail: Vec<Name>,
}

pub(crate) struct Listed {
    pub(crate) name: Name,
    pub(crate) tick: Tick,
    /// The address of another live node that has it.
    pub(crate) elsewhere: Option<String>,
    pub(crate) problem: Option<String>,
}

pub(crate) struct Tables {
    pub(super) database: Box<dyn Database>,
    pub(super) node: NodeId,
}

/// A row that somebody has given an impossible name is no room.
fn name(row: &Row) -> Option<Name> {
    row.text(0)?.parse().ok()
}
