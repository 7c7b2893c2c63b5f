//! The threads that talk to the database, so that no room waits for it.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use sync_protocol::Name;
use tokio::sync::{Semaphore, oneshot};

use super::location::Store;
use super::names::Spellings;
use super::tables::{NodeId, Tables, Write};
use crate::journal::Recipient;
use crate::limits::{MAX_STORE_REQUESTS, MAX_TRANSACTION_BYTES};
use crate::store_error::StoreError;

type Call = Box<dyn FnOnce(&mut dyn Tables) + Send>;
type Answer = oneshot::Sender<Result<(), StoreError>>;

enum Job {
    /// It may wait until this time for others to share its transaction.
    Write(Write, Instant, Answer),
    Call(Call),
    /// The sender is dropped once the database is closed.
    Close(oneshot::Sender<()>),
}

/// Which of a store's connections a request takes. Each answers its own in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The one that stores rooms.
    Rooms,
    /// In a shared store, one that no large checkpoint holds up.
    Leases,
}

/// An open store.
pub(crate) struct Connection {
    rooms: mpsc::Sender<Job>,
    leases: Option<mpsc::Sender<Job>>,
    /// Bounds the two queues.
    requests: Semaphore,
    spellings: Arc<Spellings>,
}

impl Connection {
    /// Blocks until the store has been checked.
    pub(crate) fn open(
        store: &Store,
        game: &str,
        node: NodeId,
        address: &str,
    ) -> Result<Self, StoreError> {
        let (mut rooms, leases) = store.open(game, node, address)?;
        let spellings = Arc::new(Spellings::read(&mut *rooms)?);
        let (rooms, leases) = (spawn(rooms)?, leases.map(spawn).transpose()?);
        Ok(Self { rooms, leases, requests: Semaphore::new(MAX_STORE_REQUESTS), spellings })
    }

    /// The name of the room that `name` means. The store is asked only about an unusual spelling.
    pub(crate) async fn resolve(&self, name: &Name) -> Result<Name, StoreError> {
        if self.spellings.is_plain(name) {
            return Ok(name.clone());
        }
        let (spellings, name) = (self.spellings.clone(), name.clone());
        self.call(move |tables| spellings.resolve(tables, &name)).await
    }

    /// Stores a write, which may wait up to `max_delay` for others to share its transaction.
    pub(crate) async fn write(
        &self,
        mut write: Write,
        max_delay: Duration,
    ) -> Result<(), StoreError> {
        for post in write.entries.iter_mut().flat_map(|(_, entry)| &mut entry.posts) {
            if let Recipient::Room(to) = &mut post.to {
                *to = self.resolve(to).await?;
            }
        }
        for (to, _) in &mut write.posts {
            *to = self.resolve(to).await?;
        }
        self.ask(&self.rooms, |answer| Job::Write(write, Instant::now() + max_delay, answer)).await
    }

    pub(crate) async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut dyn Tables) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.call_on(Lane::Rooms, call).await
    }

    pub(crate) async fn call_on<T: Send + 'static>(
        &self,
        lane: Lane,
        call: impl FnOnce(&mut dyn Tables) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let queue = self.leases.as_ref().filter(|_| lane == Lane::Leases).unwrap_or(&self.rooms);
        self.ask(queue, |answer| job(call, answer)).await
    }

    /// Finishes what was asked before, and closes the database.
    pub(crate) async fn close(&self) {
        for queue in self.leases.iter().chain([&self.rooms]) {
            let (closed, wait) = oneshot::channel();
            let _ = queue.send(Job::Close(closed));
            let _ = wait.await;
        }
    }

    async fn ask<T>(
        &self,
        queue: &mpsc::Sender<Job>,
        job: impl FnOnce(oneshot::Sender<Result<T, StoreError>>) -> Job,
    ) -> Result<T, StoreError> {
        let _place = self.requests.acquire().await;
        let (answer, answered) = oneshot::channel();
        queue.send(job(answer)).map_err(|_| StoreError::Closed)?;
        answered.await.map_err(|_| StoreError::Closed)?
    }
}

fn job<T: Send + 'static>(
    call: impl FnOnce(&mut dyn Tables) -> T + Send + 'static,
    answer: oneshot::Sender<T>,
) -> Job {
    Job::Call(Box::new(move |tables| drop(answer.send(call(tables)))))
}

fn spawn(tables: Box<dyn Tables>) -> Result<mpsc::Sender<Job>, StoreError> {
    let (queue, jobs) = mpsc::channel();
    let thread = thread::Builder::new().name("sync-store".into());
    let spawned = thread.spawn(move || serve(tables, &jobs));
    spawned.map_err(|error| StoreError::Database(format!("cannot start its thread: {error}")))?;
    Ok(queue)
}

/// Writes that share a transaction, and so one wait for the disk.
#[derive(Default)]
struct Batch {
    writes: Vec<Write>,
    answers: Vec<Answer>,
    bytes: usize,
    due: Option<Instant>,
}

impl Batch {
    fn commit(&mut self, tables: &mut dyn Tables) {
        let Self { writes, answers, .. } = std::mem::take(self);
        if !writes.is_empty() {
            let outcomes = tables.write(&writes);
            let outcomes = outcomes.unwrap_or_else(|error| vec![Err(error); writes.len()]);
            answers.into_iter().zip(outcomes).for_each(|(to, outcome)| drop(to.send(outcome)));
        }
    }
}

fn serve(mut tables: Box<dyn Tables>, jobs: &mpsc::Receiver<Job>) {
    let mut batch = Batch::default();
    let _closed = loop {
        // Even when the batch is due, what is already waiting joins it first.
        let job = match batch.due {
            Some(due) => jobs.recv_timeout(due.saturating_duration_since(Instant::now())),
            None => jobs.recv().map_err(RecvTimeoutError::from),
        };
        match job {
            Ok(Job::Write(write, due, answer)) => {
                // A large world thus has a transaction to itself.
                let bytes = write.bytes();
                if batch.bytes + bytes > MAX_TRANSACTION_BYTES {
                    batch.commit(&mut *tables);
                }
                batch.due = Some(batch.due.map_or(due, |earlier| earlier.min(due)));
                batch.bytes += bytes;
                batch.writes.push(write);
                batch.answers.push(answer);
            }
            Ok(Job::Call(call)) => {
                if batch.due.is_some_and(|due| due <= Instant::now()) {
                    batch.commit(&mut *tables);
                }
                call(&mut *tables);
            }
            Err(RecvTimeoutError::Timeout) => batch.commit(&mut *tables),
            Ok(Job::Close(closed)) => break Some(closed),
            Err(RecvTimeoutError::Disconnected) => break None,
        }
    };
    batch.commit(&mut *tables);
    drop(tables);
}
