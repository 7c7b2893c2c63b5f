//! The two ends of the way to a room's task.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use sync_protocol::{Game, Reason};
use tokio::sync::{mpsc, oneshot, watch};

use super::shared::lock;
use crate::JoinRequest;
use crate::host::error::RequestError;
use crate::host::room::{RoomStatus, Stop};
use crate::journal::Entry;
use crate::limits::ROOM_CHANNEL_MESSAGES;
use crate::room::{ConnectionId, Room};
use crate::store::Ownership;
use crate::transport::Connection;

/// What waits until the room runs.
pub(in crate::host) enum Request<G: Game> {
    Join(ConnectionId, Box<JoinRequest>, Client),
    Message(ConnectionId, Bytes),
    Disconnected(ConnectionId, Reason),
    /// The host's business, between two ticks.
    Call(Call<G>),
    /// The store has posts for the room.
    Posts,
    /// Asks for the room's part in a linked checkpoint.
    Checkpoint(oneshot::Sender<Share>),
}

/// A room's end of a connection.
pub(in crate::host) struct Client {
    pub(super) connection: Arc<dyn Connection>,
    /// Has the connection's own task close it with a reason, once the client has read its goodbye.
    pub(super) close_later: oneshot::Sender<Reason>,
}

type Call<G> = Box<dyn FnOnce(&mut Room<G>) + Send>;

/// With its time of arrival, which the client sets its clock by.
pub(super) type Datagram = (ConnectionId, Instant, Bytes);

/// An entry that the host stores together with those of other rooms.
pub(in crate::host) struct Share {
    pub(in crate::host) entry: (Ownership, Entry),
    /// Dropped if that fails, and the room then stores the entry by itself.
    pub(in crate::host) stored: oneshot::Sender<()>,
}

/// What the node has ordered. It reaches the room however many requests wait.
#[derive(Clone, Default)]
pub(super) struct Orders {
    pub(super) stop: Option<Stop>,
    pub(super) hurry: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Phase {
    /// Starting or stopping.
    Changing,
    Running,
    /// With the answer for whoever still waits.
    Ended(RequestError),
}

pub(crate) struct RoomSender<G: Game> {
    pub(in crate::host) requests: mpsc::Sender<Request<G>>,
    /// Apart, so that they wait for the tick and do not each wake the room.
    pub(super) datagrams: mpsc::Sender<Datagram>,
    pub(super) orders: watch::Sender<Orders>,
    pub(super) phase: watch::Sender<Phase>,
    status: Arc<Mutex<RoomStatus>>,
}

pub(super) struct RoomReceiver<G: Game> {
    pub(super) requests: mpsc::Receiver<Request<G>>,
    pub(super) datagrams: mpsc::Receiver<Datagram>,
    pub(super) orders: watch::Receiver<Orders>,
    pub(super) phase: watch::Sender<Phase>,
    pub(super) status: Arc<Mutex<RoomStatus>>,
}

pub(super) fn channel<G: Game>() -> (RoomSender<G>, RoomReceiver<G>) {
    let (requests, datagrams) =
        (mpsc::channel(ROOM_CHANNEL_MESSAGES), mpsc::channel(ROOM_CHANNEL_MESSAGES));
    let (orders, phase) = (watch::channel(Orders::default()), watch::Sender::new(Phase::Changing));
    let status = Arc::new(Mutex::new(RoomStatus::new(Instant::now())));
    let sender = RoomSender {
        requests: requests.0,
        datagrams: datagrams.0,
        orders: orders.0,
        phase: phase.clone(),
        status: status.clone(),
    };
    let (requests, datagrams, orders) = (requests.1, datagrams.1, orders.1);
    (sender, RoomReceiver { requests, datagrams, orders, phase, status })
}

impl<G: Game> RoomSender<G> {
    pub(in crate::host) fn is_running(&self) -> bool {
        *self.phase.borrow() == Phase::Running
    }

    pub(in crate::host) fn status(&self) -> RoomStatus {
        lock(&self.status).clone()
    }

    /// The first order stands.
    pub(in crate::host) fn stop(&self, stop: Stop) {
        self.orders.send_modify(|orders| _ = orders.stop.get_or_insert(stop));
    }

    pub(in crate::host) async fn started(&self) -> Result<(), RequestError> {
        self.wait(|phase| *phase != Phase::Changing).await
    }

    pub(in crate::host) async fn ended(&self) -> RequestError {
        let ended = self.wait(|phase| matches!(phase, Phase::Ended(_))).await;
        ended.err().unwrap_or(RequestError::Stopped)
    }

    async fn wait(&self, until: impl FnMut(&Phase) -> bool) -> Result<(), RequestError> {
        match self.phase.subscribe().wait_for(until).await.as_deref() {
            Ok(Phase::Ended(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }
}
