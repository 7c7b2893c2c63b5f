//! What all the tasks of one server share.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sync_protocol::{Game, Name};
use tokio::sync::{Notify, watch};

use super::metrics::Metrics;
use super::panics;
use super::settings::Settings;
use crate::store::{Connection, Peer, Write};
use crate::{RoomEvent, StoreError};

pub(super) struct Node<G: Game> {
    pub(super) settings: Settings<G>,
    /// Where other nodes send clients.
    pub(super) address: String,
    pub(super) store: Connection,
    pub(super) metrics: Metrics,
    /// The other nodes that take rooms, as last seen.
    pub(super) peers: watch::Sender<Vec<Peer>>,
    /// Something was just posted to a room, or else to the host.
    pub(super) room_mail: Notify,
    pub(super) host_mail: Notify,
    pub(super) stop_requested: Notify,
    condition: Mutex<Condition>,
}

#[derive(Default)]
pub(super) struct Condition {
    pub(super) joins_closed: bool,
    pub(super) draining: bool,
    pub(super) stopping: bool,
    /// The lease has run out, so other nodes may be taking the rooms.
    pub(super) lapsed: bool,
    /// When the store last failed to load or create a room, and why.
    pub(super) claim_error: Option<(Instant, StoreError)>,
    /// Rooms that a later build has stored, and that this node starts only when it is asked to.
    pub(super) too_new: BTreeSet<Name>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<G: Game> Node<G> {
    pub(super) fn new(settings: Settings<G>, address: String, store: Connection) -> Self {
        let (peers, room_mail, host_mail, stop_requested, condition) = Default::default();
        let metrics = Metrics::new(G::TICK_RATE.duration(1));
        Self {
            settings,
            address,
            store,
            metrics,
            peers,
            room_mail,
            host_mail,
            stop_requested,
            condition,
        }
    }

    pub(super) fn condition(&self) -> MutexGuard<'_, Condition> {
        lock(&self.condition)
    }

    pub(super) fn report(&self, room: &Name, event: &RoomEvent) {
        self.metrics.count(event);
        match event.is_trouble() {
            true => tracing::warn!(room = room.as_str(), "{event}"),
            false => tracing::info!(room = room.as_str(), "{event}"),
        }
        if let Some(observe) = &self.settings.observe {
            // The panic hook has printed it, and the room is not at fault.
            let _ = panics::catch(|| observe(room, event));
        }
    }

    pub(super) fn report_claim(&self, room: &Name, error: &StoreError) {
        self.metrics.store_errors.inc();
        tracing::warn!(room = room.as_str(), "cannot be loaded: {error}");
        self.condition().claim_error = Some((Instant::now(), error.clone()));
    }

    /// One transaction, which waits up to `patience` for others to share it.
    pub(super) async fn write(&self, write: Write, patience: Duration) -> Result<(), StoreError> {
        let posts = || write.entries.iter().flat_map(|(_, entry)| &entry.posts);
        let to_room = !write.posts.is_empty() || posts().any(|post| post.to.is_some());
        let (to_host, bytes) = (posts().any(|post| post.to.is_none()), write.bytes());
        self.store.write(write, patience).await.inspect_err(|_| self.metrics.store_errors.inc())?;
        self.metrics.stored_bytes.inc_by(bytes as u64);
        if to_room {
            self.room_mail.notify_one();
        }
        if to_host {
            self.host_mail.notify_one();
        }
        Ok(())
    }

    /// Starts or extends the lease, and says whether this node takes rooms.
    pub(super) async fn renew(&self) -> Result<(), StoreError> {
        let (address, lease) = (self.address.clone(), self.settings.store.lease);
        let Condition { draining, stopping, .. } = *self.condition();
        self.store
            .call_on(crate::store::Lane::Leases, move |it| {
                it.renew(&address, lease, !draining && !stopping)
            })
            .await
    }
}
