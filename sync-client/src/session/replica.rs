//! The client's copy of the room's world, kept in whichever mode the room has.

use std::sync::Arc;

use bytes::Bytes;
use sync_protocol::wire::{Start, Welcome};
use sync_protocol::{Cause, Game, Mode, Reason};

use super::inputs::Inputs;
use super::load::{LoadJob, LoadedSnapshot};
use super::lockstep::Lockstep;
use super::output::{Output, Results};
use super::replication::{Replication, unasked_snapshot};
use super::state::StateSync;
use crate::Status;

/// An enum and not a trait object, so that a session has the auto traits of its game.
enum Kind<G: Game> {
    Lockstep(Box<Lockstep<G>>),
    State(Box<StateSync<G>>),
}

pub(super) struct Replica<G: Game> {
    game: Arc<G>,
    size_limit: u64,
    kind: Kind<G>,
    /// The load job whose result still counts.
    loading: Option<u64>,
    /// How much of it is done, from 0 to 1.
    progress: f64,
    jobs: u64,
}

impl<G: Game> Replica<G> {
    pub(super) fn new(game: Arc<G>, size_limit: u64) -> Self {
        let kind = Kind::Lockstep(Box::new(Lockstep::new(game.clone())));
        Self { game, size_limit, kind, loading: None, progress: 0.0, jobs: 0 }
    }

    pub(super) fn kind(&self) -> Mode {
        match self.kind {
            Kind::Lockstep(_) => Mode::Lockstep,
            Kind::State(_) => Mode::State,
        }
    }

    pub(super) fn mode(&self) -> &dyn Replication<G> {
        match &self.kind {
            Kind::Lockstep(mode) => &**mode,
            Kind::State(mode) => &**mode,
        }
    }

    pub(super) fn mode_mut(&mut self) -> &mut dyn Replication<G> {
        match &mut self.kind {
            Kind::Lockstep(mode) => &mut **mode,
            Kind::State(mode) => &mut **mode,
        }
    }

    pub(super) fn start(
        &mut self,
        welcome: &Welcome,
        is_new_epoch: bool,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        if welcome.mode != self.kind() {
            self.kind = match welcome.mode {
                Mode::Lockstep => Kind::Lockstep(Box::new(Lockstep::new(self.game.clone()))),
                Mode::State => {
                    Kind::State(Box::new(StateSync::new(self.game.clone(), self.size_limit)))
                }
                mode => {
                    return Err(Reason::new(Cause::Incompatible, format!("the mode is {mode}")));
                }
            };
            if welcome.start == Start::Resume {
                // The cause is transient, and the next hello claims no world.
                return Err(Reason::new(Cause::Closed, "the room has changed its mode"));
            }
        }
        self.mode_mut().start(welcome, is_new_epoch, out)
    }

    /// The connection has ended, and with it any snapshot on its way.
    pub(super) fn interrupt(&mut self, out: &mut Results<G>) {
        self.loading = None;
        self.mode_mut().interrupt(out);
    }

    /// Whether a snapshot has arrived, and is being loaded.
    pub(super) fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub(super) fn note_load_progress(&mut self, progress: f64) {
        self.progress = progress;
    }

    pub(super) fn status(&self, own: Option<&Inputs>) -> Status {
        match self.mode().status(own) {
            Status::Loading { received, total, .. } if self.is_loading() => {
                Status::Loading { received, unpacked: (total as f64 * self.progress) as u64, total }
            }
            status => status,
        }
    }

    pub(super) fn load(&mut self, bytes: Bytes, out: &mut Results<G>) -> Result<(), Reason> {
        if self.loading.is_some() {
            return Err(unasked_snapshot());
        }
        let plan = self.mode_mut().plan_load()?;
        self.mode_mut().note_transfer(bytes.len() as u64, bytes.len() as u64);
        self.jobs += 1;
        (self.loading, self.progress) = (Some(self.jobs), 0.0);
        let (game, id, size_limit) = (self.game.clone(), self.jobs, self.size_limit);
        out.outputs.push_back(Output::Load(LoadJob { game, id, bytes, size_limit, plan }));
        Ok(())
    }

    pub(super) fn adopt(
        &mut self,
        job: LoadedSnapshot,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        match self.loading.take_if(|id| *id == job.id) {
            Some(_) => self.mode_mut().adopt(*job.result?, out),
            None => Ok(()),
        }
    }
}
