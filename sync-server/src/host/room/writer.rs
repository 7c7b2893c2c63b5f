//! Gets one entry at a time into the store, however often that takes.

use std::time::{Duration, Instant};

use sync_protocol::Game;

use super::io::{Done, Finished, Output, WriteStep};
use crate::StoreError;
use crate::host::task::Task;
use crate::journal::{Draft, Entry, Unsavable};
use crate::limits::{MAX_BATCH_DELAY, STORE_ATTEMPTS_WHEN_STOPPING, STORE_RETRY_DELAY};
use crate::store::{Ownership, Write};

pub(super) struct Writer {
    pub(super) ownership: Ownership,
    /// How long an entry that nobody waits for may wait to share a transaction.
    max_delay: Duration,
    pending: Option<Pending>,
}

struct Pending {
    /// Nothing while its world is being encoded.
    entry: Option<Entry>,
    drafted: Instant,
    urgent: bool,
    /// It is first offered to a linked checkpoint.
    linked: bool,
    retry_at: Option<Instant>,
    hurried_failures: u32,
}

/// Where a write stands after one of its steps.
pub(super) enum Verdict<G: Game> {
    Continues(Output<G>),
    Stored {
        drafted: Instant,
        is_checkpoint: bool,
    },
    /// It is tried again at [`Writer::due`].
    Delayed(StoreError),
    /// The room is fenced, or the server stops.
    Abandoned(StoreError),
    /// The world would not load again, so nothing was written.
    Unsavable {
        entry: Unsavable,
        was_linked: bool,
    },
    /// Encoding the world panicked with this message.
    Unencodable(String),
}

impl Writer {
    pub(super) fn new(ownership: Ownership, max_loss: Duration) -> Self {
        Self { ownership, max_delay: (max_loss / 8).min(MAX_BATCH_DELAY), pending: None }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.pending.is_none()
    }

    /// Starts to store an entry. Call it only while idle.
    pub(super) fn start<G: Game>(&mut self, now: Instant, draft: Draft, linked: bool) -> Output<G> {
        let (entry, retry_at, hurried_failures) = Default::default();
        let urgent = draft.is_urgent();
        let pending = Pending { entry, drafted: now, urgent, linked, retry_at, hurried_failures };
        self.pending = Some(pending);
        if !draft.is_slow() {
            return self.send(draft.finish().expect("only a world can fail to be encoded"));
        }
        let done = |entry| Done(Finished::Write(WriteStep::Encoded(entry)));
        Output::Task(Task::compute(|| draft.finish(), done))
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.pending.as_ref()?.retry_at
    }

    pub(super) fn retry<G: Game>(&mut self, now: Instant) -> Option<Output<G>> {
        let pending = self.pending.as_mut()?;
        pending.retry_at.take_if(|due| *due <= now)?;
        pending.entry.take().map(|entry| self.send(entry))
    }

    pub(super) fn handle<G: Game>(
        &mut self,
        now: Instant,
        step: WriteStep,
        hurried: bool,
    ) -> Option<Verdict<G>> {
        let pending = self.pending.as_mut()?;
        let verdict = match step {
            WriteStep::Encoded(Ok(Ok(entry))) => return Some(Verdict::Continues(self.send(entry))),
            WriteStep::Linked(false) => {
                return pending.entry.take().map(|entry| Verdict::Continues(self.send(entry)));
            }
            WriteStep::Encoded(Ok(Err(entry))) => {
                Verdict::Unsavable { entry, was_linked: pending.linked }
            }
            WriteStep::Encoded(Err(problem)) => Verdict::Unencodable(problem),
            WriteStep::Linked(true) | WriteStep::Written(Ok(())) => Verdict::Stored {
                drafted: pending.drafted,
                is_checkpoint: pending.entry.as_ref().is_some_and(|it| it.checkpoint.is_some()),
            },
            WriteStep::Written(Err(error)) => {
                pending.hurried_failures += u32::from(hurried);
                let may_retry = pending.hurried_failures < STORE_ATTEMPTS_WHEN_STOPPING;
                if may_retry && error != StoreError::Fenced {
                    pending.retry_at = Some(now + STORE_RETRY_DELAY);
                    return Some(Verdict::Delayed(error));
                }
                Verdict::Abandoned(error)
            }
        };
        self.pending = None;
        Some(verdict)
    }

    fn send<G: Game>(&mut self, entry: Entry) -> Output<G> {
        let pending = self.pending.as_mut().expect("an entry is sent only while it is pending");
        pending.entry = Some(entry.clone());
        if std::mem::take(&mut pending.linked) {
            return Output::Share(self.ownership.clone(), entry);
        }
        let max_delay = if pending.urgent { Duration::ZERO } else { self.max_delay };
        let write = Write { entries: vec![(self.ownership.clone(), entry)], posts: Vec::new() };
        let done = |outcome| Done(Finished::Write(WriteStep::Written(outcome)));
        Output::Task(Task::Write(write, max_delay, Box::new(done)))
    }
}
