//! What all the tasks of one server share, and how they perform a [`Task`].

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use sync_protocol::Game;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::replays::ReplayFolder;
use crate::host::meter::Sample;
use crate::host::node::{Node, Posted};
use crate::host::settings::Settings;
use crate::host::task::Task;
use crate::store::{Connection, Write};
use crate::{StoreError, panics};

pub(crate) struct Shared<G: Game> {
    pub(crate) settings: Arc<Settings<G>>,
    pub(crate) store: Connection,
    pub(crate) stop_requested: Notify,
    pub(in crate::host) joins_open: AtomicBool,
    pub(super) node: Mutex<Node<G>>,
    pub(super) replays: Option<Arc<ReplayFolder>>,
    /// The node may have output, or an earlier timeout.
    pub(super) node_changed: Notify,
}

pub(in crate::host) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs something on a thread that may block. An error is the message of its panic.
pub(in crate::host) async fn catch_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(|| panics::catch(work)).await.map_err(|error| error.to_string())?
}

/// Awaits the host's code. An error is the message of its panic.
pub(super) async fn catch_async<T>(work: impl Future<Output = T>) -> Result<T, String> {
    let mut work = pin!(work);
    poll_fn(|context| match panics::catch(|| work.as_mut().poll(context)) {
        Ok(poll) => poll.map(Ok),
        Err(message) => Poll::Ready(Err(message)),
    })
    .await
}

impl<G: Game> Shared<G> {
    pub(crate) fn new(settings: Arc<Settings<G>>, store: Connection, node: Node<G>) -> Self {
        let (stop_requested, node_changed) = Default::default();
        let (joins_open, node) = (AtomicBool::new(true), Mutex::new(node));
        let replays = settings.replays.as_ref().map(|it| ReplayFolder::new(it, settings.retention));
        Self { settings, store, replays, stop_requested, joins_open, node, node_changed }
    }

    pub(super) async fn perform<D: Send + 'static>(self: Arc<Self>, task: Task<D>) -> D {
        match task {
            Task::Query(lane, query, failed) => {
                self.store.call_on(lane, query).await.unwrap_or_else(failed)
            }
            Task::Write(write, max_delay, done) => done(self.write(write, max_delay).await),
            Task::Compute(work) => match tokio::task::spawn_blocking(work).await {
                Ok(done) => done,
                // The runtime is shutting down, and is about to drop this task too.
                Err(_) => std::future::pending().await,
            },
            Task::Await(work, limit, failed) => match timeout(limit, catch_async(work)).await {
                Ok(done) => done.unwrap_or_else(failed),
                Err(_) => failed(format!("it took over {limit:?}")),
            },
        }
    }

    /// One transaction, which waits up to `max_delay` for others to share it.
    pub(in crate::host) async fn write(
        &self,
        write: Write,
        max_delay: Duration,
    ) -> Result<(), StoreError> {
        let (posted, bytes) = (Posted::by(&write), write.bytes());
        let written = self.store.write(write, max_delay).await;
        written.inspect_err(|_| self.settings.measure(Sample::StoreError))?;
        self.settings.measure(Sample::StoredBytes(bytes));
        if posted.is_any() {
            lock(&self.node).handle_posted(Instant::now(), posted);
            self.node_changed.notify_one();
        }
        Ok(())
    }
}
