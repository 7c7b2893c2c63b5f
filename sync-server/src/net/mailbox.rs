//! The two ends of the way to a room. Only the room's own task touches the room.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use sync_protocol::{Game, Reason, Tick};
use tokio::sync::{mpsc, oneshot, watch};

use super::error::RequestError;
use super::link::Link;
use crate::journal::Entry;
use crate::limits::MAILBOX_MESSAGES;
use crate::room::{ConnectionId, Room};
use crate::store::{Peer, Tenure};
use crate::{JoinRequest, StoreError};

pub(super) type Call<G> = Box<dyn FnOnce(&mut Room<G>) + Send>;

pub(super) enum Mail<G: Game> {
    Join(ConnectionId, Box<JoinRequest>, Link),
    Message(ConnectionId, Bytes),
    Disconnected(ConnectionId, Reason),
    /// The host's business, between two ticks.
    Call(Call<G>),
    /// The store has letters for the room.
    Letters,
    /// Asks for the room's part in a linked checkpoint.
    Checkpoint(oneshot::Sender<Share>),
}

/// With its time of arrival, which the client sets its clock by.
pub(super) type Datagram = (ConnectionId, Instant, Bytes);

/// An entry that the host stores together with those of other rooms.
pub(super) struct Share {
    pub(super) entry: (Tenure, Entry),
    /// Dropped if that fails, and the room then stores the entry by itself.
    pub(super) stored: oneshot::Sender<()>,
}

/// Why a room that could go on is to stop.
#[derive(Clone)]
pub(super) enum Stop {
    Shutdown,
    Move(Peer),
    /// The node's lease has run out.
    Lapse,
    Delete,
}

#[derive(Clone)]
pub(super) enum Phase {
    /// Starting or stopping.
    Changing,
    Running,
    /// With the answer for whoever still waits.
    Ended(RequestError),
}

/// What can be read of a room without asking it.
#[derive(Clone)]
pub(super) struct Vitals {
    pub(super) tick: Tick,
    pub(super) players: usize,
    pub(super) spectators: usize,
    /// When the latest stored entry was drafted, and the latest stored checkpoint.
    pub(super) stored: Instant,
    pub(super) checkpointed: Instant,
    /// Why the latest write failed, if it did.
    pub(super) store_error: Option<StoreError>,
}

pub(super) struct Address<G: Game> {
    pub(super) mail: mpsc::Sender<Mail<G>>,
    /// Apart, so that they wait for the tick and do not each wake the room.
    pub(super) datagrams: mpsc::Sender<Datagram>,
    pub(super) vitals: Arc<Mutex<Vitals>>,
    stop: watch::Sender<Option<Stop>>,
    pub(super) phase: watch::Sender<Phase>,
}

pub(super) struct Mailbox<G: Game> {
    pub(super) mail: mpsc::Receiver<Mail<G>>,
    pub(super) datagrams: mpsc::Receiver<Datagram>,
    pub(super) vitals: Arc<Mutex<Vitals>>,
    pub(super) stop: watch::Receiver<Option<Stop>>,
    pub(super) phase: watch::Sender<Phase>,
}

pub(super) fn channel<G: Game>() -> (Address<G>, Mailbox<G>) {
    let (mail, datagrams) = (mpsc::channel(MAILBOX_MESSAGES), mpsc::channel(MAILBOX_MESSAGES));
    let (stop, phase, now) =
        (watch::channel(None), watch::Sender::new(Phase::Changing), Instant::now());
    let vitals = Arc::new(Mutex::new(Vitals {
        tick: Tick::ZERO,
        players: 0,
        spectators: 0,
        stored: now,
        checkpointed: now,
        store_error: None,
    }));
    let address = Address {
        mail: mail.0,
        datagrams: datagrams.0,
        vitals: vitals.clone(),
        stop: stop.0,
        phase: phase.clone(),
    };
    (address, Mailbox { mail: mail.1, datagrams: datagrams.1, vitals, stop: stop.1, phase })
}

impl<G: Game> Address<G> {
    pub(super) fn is_running(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Running)
    }

    /// The first order stands.
    pub(super) fn stop(&self, stop: Stop) {
        self.stop.send_modify(|order| _ = order.get_or_insert(stop));
    }

    pub(super) async fn started(&self) -> Result<(), RequestError> {
        self.wait(|phase| !matches!(phase, Phase::Changing)).await
    }

    pub(super) async fn ended(&self) -> RequestError {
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
