//! A room's dealings with the store.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use sync_protocol::Game;
use tokio::sync::oneshot;

use super::mailbox::{Share, Vitals};
use super::node::{Node, lock};
use super::panics::catch_blocking;
use crate::journal::Draft;
use crate::limits::{STORE_ATTEMPTS_WHEN_STOPPING, STORE_RETRY_DELAY};
use crate::store::{Letter, Release, Tenure, Write};
use crate::{RoomEvent, StoreError};

pub(super) struct Keeper<G: Game> {
    pub(super) node: Arc<Node<G>>,
    pub(super) lease: Tenure,
    pub(super) vitals: Arc<Mutex<Vitals>>,
    /// How long an entry that nobody waits for may wait to share a transaction.
    pub(super) patience: Duration,
}

impl<G: Game> Keeper<G> {
    pub(super) fn report(&self, event: &RoomEvent) {
        self.node.report(&self.lease.room, event);
    }

    /// Stores an entry, by way of the host if that is `linking` it with others. It tries until it
    /// succeeds, is fenced, or the server stops.
    pub(super) async fn store(
        &self,
        draft: Draft,
        linking: Option<oneshot::Sender<Share>>,
    ) -> Result<(), StoreError> {
        let drafted = Instant::now();
        let patience = if draft.is_urgent() { Duration::ZERO } else { self.patience };
        let entry = match draft.is_slow() {
            true => catch_blocking(|| draft.finish()).await.map_err(StoreError::Database)?,
            false => draft.finish(),
        };
        let is_checkpoint = entry.checkpoint.is_some();
        let entry = (self.lease.clone(), entry);
        let (stored, linked) = oneshot::channel();
        match linking {
            Some(host) => drop(host.send(Share { entry: entry.clone(), stored })),
            None => drop(stored),
        }
        if linked.await.is_err() {
            self.insist(Write { entries: vec![entry], posts: Vec::new() }, patience).await?;
        }
        let mut vitals = lock(&self.vitals);
        vitals.stored = drafted;
        if is_checkpoint {
            vitals.checkpointed = drafted;
        }
        Ok(())
    }

    async fn insist(&self, write: Write, patience: Duration) -> Result<(), StoreError> {
        let mut last_attempts = 1..STORE_ATTEMPTS_WHEN_STOPPING;
        loop {
            let outcome = self.node.write(write.clone(), patience).await;
            if outcome == Err(StoreError::Fenced) {
                return outcome;
            }
            let error = outcome.clone().err();
            let before = std::mem::replace(&mut lock(&self.vitals).store_error, error.clone());
            match (before, error) {
                (None, Some(error)) => self.report(&RoomEvent::StoreFailed { error }),
                (Some(_), None) => self.report(&RoomEvent::StoreRecovered),
                _ => {}
            }
            if outcome.is_ok() || self.node.condition().stopping && last_attempts.next().is_none() {
                return outcome;
            }
            tokio::time::sleep(STORE_RETRY_DELAY).await;
        }
    }

    /// None if the store fails. They are asked for again at the node's next survey.
    pub(super) async fn letters(&self) -> Vec<Letter> {
        let room = self.lease.room.clone();
        self.node.store.call(move |tables| tables.letters(&room)).await.unwrap_or_default()
    }

    /// If this fails, the room stays this node's for as long as its lease lasts, which loses nothing.
    pub(super) async fn release(&self, release: Release) {
        let lease = self.lease.clone();
        let _ = self.node.store.call(move |tables| tables.release(&lease, &release)).await;
    }

    /// If this fails, the room is loaded once more, and deleted when it is idle again.
    pub(super) async fn delete(&self) {
        let Tenure { room, fence } = self.lease.clone();
        let _ = self.node.store.call(move |tables| tables.delete(&room, Some(fence))).await;
    }
}
