//! Decides what to store next: a record of frames, or a checkpoint.

use std::time::Instant;

use snapshot_core::{Checksum, SaveError};
use sync_protocol::Game;
use sync_protocol::wire::Epoch;

use super::{Compaction, Journal, LastCheckpoint, Unstored};
use crate::journal::entry::{Checkpoint, CheckpointJob, Draft, Entry};
use crate::journal::format::{self, Record, State};
use crate::limits::MAX_LOG_BYTES;
use crate::room::Room;

impl<G: Game> Journal<G> {
    /// The next entry to store, if one is due and the one before is stored.
    pub fn poll_entry(&mut self, room: &mut Room<G>, now: Instant) -> Option<Draft> {
        let Unstored { urgent, needs_checkpoint, .. } = self.unstored;
        let since = |then| now.saturating_duration_since(then);
        let ready = matches!(self.compaction, Compaction::Ready(..));
        let aged = since(self.drafted) >= self.write_interval && room.tick() > self.unstored.after;
        let due = urgent || needs_checkpoint || ready || aged;
        if !due || now < self.retry_at || self.storing.is_some() || room.closed().is_some() {
            return None;
        }
        let last = &self.last_checkpoint;
        let periodic =
            since(last.at) >= self.checkpoint_interval || last.log_bytes_since > MAX_LOG_BYTES;
        if needs_checkpoint || !self.logs || periodic && last.world == Some(room.checksum()) {
            return Some(Draft {
                urgent: urgent || needs_checkpoint,
                ..self.checkpoint(room, now)
            });
        }
        let mut draft = self.record(room, now);
        match std::mem::replace(&mut self.compaction, Compaction::Idle) {
            Compaction::Ready(checkpoint, world) => {
                if checkpoint.through > self.last_checkpoint.through {
                    self.note_checkpoint(now, checkpoint.through, world);
                    draft.entry.checkpoint = Some(checkpoint);
                }
            }
            Compaction::Idle if periodic => {
                self.compaction = Compaction::Due(self.job(room, None), room.checksum());
            }
            other => self.compaction = other,
        }
        Some(draft)
    }

    /// A checkpoint of this very tick. Call it only when the entry before is stored.
    pub fn checkpoint(&mut self, room: &mut Room<G>, now: Instant) -> Draft {
        self.checkpoint_with(room, now, None)
    }

    /// A [`checkpoint`](Self::checkpoint) of a room that runs no further tick on this node.
    pub fn last(&mut self, room: &mut Room<G>, now: Instant) -> Draft {
        self.checkpoint_with(room, now, Some(self.handover))
    }

    /// Work for another thread, whose result goes to [`handle_checkpoint`](Self::handle_checkpoint).
    pub fn poll_job(&mut self) -> Option<CheckpointJob> {
        match std::mem::replace(&mut self.compaction, Compaction::Idle) {
            Compaction::Due(job, world) => {
                self.compaction = Compaction::Encoding(world);
                Some(job)
            }
            other => {
                self.compaction = other;
                None
            }
        }
    }

    /// Takes the result of a job. It is stored with the next entry. If the world could not be saved,
    /// the log goes on until the next checkpoint is due.
    pub fn handle_checkpoint(&mut self, checkpoint: Result<Checkpoint, SaveError>, now: Instant) {
        let Compaction::Encoding(world) = self.compaction else { return };
        self.compaction = match checkpoint {
            Ok(checkpoint) => Compaction::Ready(checkpoint, world),
            Err(_) => {
                (self.last_checkpoint.at, self.last_checkpoint.log_bytes_since) = (now, 0);
                Compaction::Idle
            }
        };
    }

    /// Starts the next entry, and returns it with the frames that it covers.
    fn begin(&mut self, room: &Room<G>, now: Instant) -> (Draft, Record) {
        // A post counts as taken until its removal is stored.
        let taken = self.unstored.taken.clone();
        let fresh = Unstored { after: room.tick(), taken, ..Unstored::default() };
        let Unstored { after, frames, frame_bytes, posts, taken, urgent, .. } =
            std::mem::replace(&mut self.unstored, fresh);
        let (taken, roster) = (Vec::from_iter(taken), room.roster());
        self.sequence += 1;
        self.last_checkpoint.log_bytes_since += frame_bytes;
        (self.storing, self.drafted) = (Some((roster.clone(), taken.clone())), now);
        let (sequence, tick) = (self.sequence, room.tick());
        let entry = Entry { sequence, tick, posts, taken, ..Entry::default() };
        (Draft { entry, job: None, urgent }, Record { after, frames, roster })
    }

    pub(super) fn record(&mut self, room: &Room<G>, now: Instant) -> Draft {
        let (mut draft, record) = self.begin(room, now);
        draft.entry.record = Some(format::encode(&record));
        draft
    }

    fn checkpoint_with(
        &mut self,
        room: &mut Room<G>,
        now: Instant,
        handover: Option<(Epoch, u64)>,
    ) -> Draft {
        let (draft, _) = self.begin(room, now);
        let job = Some(self.job(room, handover));
        self.note_checkpoint(now, self.sequence, room.checksum());
        Draft { job, urgent: true, ..draft }
    }

    fn job(&self, room: &mut Room<G>, handover: Option<(Epoch, u64)>) -> CheckpointJob {
        let checksum = room.checksum();
        let inputs = room.frame().inputs.iter();
        let state = State {
            version: G::VERSION.to_owned(),
            data_hash: self.data_hash,
            tick: room.tick(),
            inputs: inputs.map(|input| (input.player, input.bytes.to_vec(), input.late)).collect(),
            checksum,
            roster: room.roster(),
            handover,
        };
        let changed = self.last_checkpoint.world != Some(checksum);
        let world = changed.then(|| (room.image_to_save(), self.migrations.saver()));
        CheckpointJob { through: self.sequence, state: format::encode(&state), world }
    }

    fn note_checkpoint(&mut self, at: Instant, through: u64, world: Checksum) {
        let world = Some(world);
        self.last_checkpoint = LastCheckpoint { at, through, world, log_bytes_since: 0 };
    }
}
