//! What comes out of a node, and what its tasks bring back.

use std::time::Instant;

use sync_protocol::Name;

use crate::StoreError;
use crate::host::error::{RequestError, StopError};
use crate::host::room::{Creation, Stop};
use crate::host::task::Task;
use crate::store::{Handover, Peer, QueuedPost, Scan};

/// Work for the driver, in order.
pub enum Output {
    /// Perform this, and pass the result to [`handle_done`](super::Node::handle_done).
    Task(Task<Done>),
    /// Make a [`HostedRoom`](crate::host::HostedRoom), and drive it until it has ended.
    Load(Name, Creation),
    /// Call [`stop`](crate::host::HostedRoom::stop) on this room.
    Stop(Name, Stop),
    /// Call [`hurry`](crate::host::HostedRoom::hurry) on this room.
    Hurry(Name),
    /// Call [`handle_posts`](crate::host::HostedRoom::handle_posts) on this room.
    Posts(Name),
    /// These are now the other nodes. Clients try them if this one dies.
    Peers(Vec<Peer>),
    /// A drain is over, and this many rooms have moved.
    Drained(Result<usize, RequestError>),
    /// The node has stopped, and its store can be closed.
    Stopped(Result<(), StopError>),
}

/// The result of a task.
pub struct Done(pub(super) Finished);

pub(super) enum Finished {
    Renewed(Renewal, Result<(), StoreError>),
    Scanned(Result<Scan, StoreError>),
    HostPosts(DeliveryStep),
    Drain(DrainAnswer),
    Nothing,
}

#[derive(Clone, Copy)]
pub(super) struct Renewal {
    /// The store counts the lease from no earlier than this.
    pub(super) asked: Instant,
    /// Whether it told the other nodes that this one takes rooms.
    pub(super) accepting: bool,
}

pub(super) enum DeliveryStep {
    Fetched(Vec<QueuedPost>),
    /// Each post's number, and whether the host has taken it.
    Delivered(Vec<(i64, bool)>),
    Settled(bool),
}

pub(super) enum DrainAnswer {
    Peers(Result<Vec<Peer>, StoreError>),
    Handovers(Result<Vec<Handover>, StoreError>),
    Recalled(Result<Vec<Name>, StoreError>),
    LeaseEnded,
}
