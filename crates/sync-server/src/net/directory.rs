//! The rooms that are running.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sync_protocol::{Cause, Game, Name, Reason};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};

use super::actor::{self, Mail};
use super::settings::Settings;
use crate::limits::MAILBOX_MESSAGES;
use crate::{JoinRequest, RoomEvent};

/// A way to reach a room.
#[derive(Clone)]
pub(super) struct Address {
    pub(super) mailbox: mpsc::Sender<Mail>,
    /// Set when the room's task has ended, to the reason for any connection that it left open.
    ended: watch::Receiver<Option<Reason>>,
}

impl Address {
    pub(super) async fn ended(&self) -> Reason {
        let ended = self.ended.clone().wait_for(Option::is_some).await.map(|reason| reason.clone());
        ended.ok().flatten().unwrap_or_else(|| Cause::ShuttingDown.into())
    }
}

pub(super) struct Directory<G: Game> {
    pub(super) settings: Arc<Settings<G>>,
    runtime: Handle,
    /// Nothing once the server is shutting down.
    rooms: Mutex<Option<HashMap<Name, Address>>>,
}

impl<G: Game> Directory<G> {
    pub(super) fn new(settings: Settings<G>, runtime: Handle) -> Self {
        Self { settings: Arc::new(settings), runtime, rooms: Mutex::new(Some(HashMap::new())) }
    }

    /// The room that a client asks for, which is created if need be.
    pub(super) fn open(&self, request: &JoinRequest) -> Result<Address, Reason> {
        let mut rooms = self.lock();
        let rooms = rooms.as_mut().ok_or(Cause::ShuttingDown)?;
        let name = request.room();
        if let Some(address) = rooms.get(name).filter(|address| !address.mailbox.is_closed()) {
            return Ok(address.clone());
        }
        if request.is_resuming() {
            return Err(Reason::new(Cause::UnknownToken, "the room is not running"));
        }
        rooms.retain(|_, address| !address.mailbox.is_closed());
        if rooms.len() >= self.settings.max_rooms {
            return Err(Reason::new(Cause::ServerFull, format!("it has {} rooms", rooms.len())));
        }
        let address = self.spawn(name.clone());
        rooms.insert(name.clone(), address.clone());
        Ok(address)
    }

    /// Closes every room and waits until each has written its replay.
    pub(super) async fn close(&self) {
        let rooms = self.lock().take().unwrap_or_default();
        for address in rooms.values() {
            let _ = address.mailbox.send(Mail::Close(Cause::ShuttingDown.into())).await;
        }
        for address in rooms.values() {
            address.ended().await;
        }
    }

    fn spawn(&self, name: Name) -> Address {
        let (mailbox, mail) = mpsc::channel(MAILBOX_MESSAGES);
        let (end, ended) = watch::channel(None);
        let settings = self.settings.clone();
        let room = self.runtime.spawn(actor::run(name.clone(), settings.clone(), mail));
        self.runtime.spawn(async move {
            let mut reason = Cause::Closed.into();
            if room.await.is_err_and(|error| error.is_panic()) {
                reason = Reason::new(Cause::RoomClosed, "the game panicked");
                settings.report(&name, &RoomEvent::Closed { reason: reason.clone() });
            }
            end.send_replace(Some(reason));
        });
        Address { mailbox, ended }
    }

    fn lock(&self) -> MutexGuard<'_, Option<HashMap<Name, Address>>> {
        self.rooms.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
