//! The client's copy of the room's world, kept in whichever mode the room has.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use sync_protocol::wire::{Progress, ServerDatagram, ServerMessage, Start, Welcome};
use sync_protocol::{Cause, Game, Mode, Reason, Tick};

use super::clock::Clock;
use super::inputs::Inputs;
use super::load::{LoadJob, LoadedSnapshot};
use super::lockstep::Lockstep;
use super::mirror::Mirror;
use super::output::{Output, Results};
use crate::{ClientConfig, Status, View};

enum Kind<G: Game> {
    Lockstep(Box<Lockstep<G>>),
    Mirror(Box<Mirror<G>>),
}

pub(super) struct Replica<G: Game> {
    game: Arc<G>,
    size_limit: u64,
    kind: Kind<G>,
    /// The load job whose result still counts.
    loading: Option<u64>,
    jobs: u64,
}

impl<G: Game> Replica<G> {
    pub(super) fn new(game: Arc<G>, size_limit: u64) -> Self {
        let kind = Kind::Lockstep(Box::new(Lockstep::new(game.clone())));
        Self { game, size_limit, kind, loading: None, jobs: 0 }
    }

    pub(super) fn mode(&self) -> Mode {
        match self.kind {
            Kind::Lockstep(_) => Mode::Lockstep,
            Kind::Mirror(_) => Mode::State,
        }
    }

    /// Whether the present is shown.
    pub(super) fn is_live(&self) -> bool {
        match &self.kind {
            Kind::Lockstep(lockstep) => lockstep.is_live(),
            Kind::Mirror(mirror) => mirror.is_live(),
        }
    }

    pub(super) fn view(&self) -> Option<View<'_>> {
        match &self.kind {
            Kind::Lockstep(lockstep) => lockstep.view(),
            Kind::Mirror(mirror) => mirror.view(),
        }
    }

    pub(super) fn status(&self, own: Option<&Inputs>) -> Status {
        match &self.kind {
            Kind::Lockstep(lockstep) => lockstep.status(own),
            Kind::Mirror(mirror) => mirror.status(own.is_some()),
        }
    }

    /// The tick from which it could go on without a snapshot.
    pub(super) fn have(&self) -> Option<Tick> {
        match &self.kind {
            Kind::Lockstep(lockstep) => lockstep.have(),
            Kind::Mirror(mirror) => mirror.have(),
        }
    }

    /// The tick to acknowledge, and whether a later frame has overtaken the next.
    pub(super) fn received(&self) -> (Tick, bool) {
        match &self.kind {
            Kind::Lockstep(it) => (it.inbox.received(), it.inbox.newest() > it.inbox.received()),
            Kind::Mirror(mirror) => (mirror.received(), false),
        }
    }

    /// The progress to report in a datagram.
    pub(super) fn take_progress(&mut self) -> Progress {
        match &mut self.kind {
            Kind::Lockstep(lockstep) => lockstep.progress(),
            Kind::Mirror(mirror) => mirror.take_progress(),
        }
    }

    pub(super) fn start(&mut self, welcome: &Welcome, is_new_epoch: bool) -> Result<(), Reason> {
        if welcome.mode != self.mode() {
            self.kind = match welcome.mode {
                Mode::Lockstep => Kind::Lockstep(Box::new(Lockstep::new(self.game.clone()))),
                Mode::State => Kind::Mirror(Box::new(Mirror::new(self.size_limit))),
                mode => {
                    return Err(Reason::new(Cause::Incompatible, format!("the mode is {mode}")));
                }
            };
            if welcome.start == Start::Resume {
                // Transient: the next hello claims no world.
                return Err(Reason::new(Cause::Closed, "the room has changed its mode"));
            }
        }
        match &mut self.kind {
            Kind::Lockstep(lockstep) => lockstep.start(welcome.start, is_new_epoch),
            Kind::Mirror(mirror) => mirror.start(welcome.start, welcome.spacing),
        }
    }

    /// The connection has ended, and with it any snapshot on its way.
    pub(super) fn interrupt(&mut self, out: &mut Results<G>) {
        self.loading = None;
        match &mut self.kind {
            Kind::Lockstep(lockstep) => lockstep.interrupt(out),
            Kind::Mirror(mirror) => mirror.interrupt(),
        }
    }

    pub(super) fn read_datagram(
        &mut self,
        arrived: Instant,
        bytes: Bytes,
        clock: &mut Clock,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        match &mut self.kind {
            Kind::Lockstep(lockstep) => {
                let ServerDatagram { tick, echo, frames } = ServerDatagram::decode(bytes)?;
                clock.observe_arrival(arrived, tick, 1);
                clock.observe_echo(arrived, tick, echo, 1);
                let mut frames = (0..).zip(&frames);
                frames.try_for_each(|(age, frame)| lockstep.inbox.insert(tick.back(age), frame))
            }
            Kind::Mirror(mirror) => mirror.read_datagram(arrived, bytes, clock, out),
        }
    }

    pub(super) fn read_message(
        &mut self,
        now: Instant,
        message: ServerMessage,
    ) -> Result<(), Reason> {
        match (&mut self.kind, message) {
            (Kind::Lockstep(lockstep), ServerMessage::Frames(first, frames)) => (0..)
                .zip(&frames)
                .try_for_each(|(ahead, frame)| lockstep.inbox.insert(first + ahead, frame)),
            (Kind::Mirror(mirror), ServerMessage::Delta(tick, part)) => {
                mirror.read_delta(now, tick, &part)
            }
            (Kind::Mirror(mirror), ServerMessage::Events(events)) => mirror.read_events(events),
            _ => Err(out_of_turn()),
        }
    }

    pub(super) fn note_transfer(&mut self, received: u64, total: u64) {
        match &mut self.kind {
            Kind::Lockstep(lockstep) => lockstep.note_transfer(received, total),
            Kind::Mirror(mirror) => mirror.note_transfer(received, total),
        }
    }

    pub(super) fn load(&mut self, bytes: Bytes, out: &mut Results<G>) -> Result<(), Reason> {
        let evidence = match (&mut self.kind, self.loading) {
            (Kind::Lockstep(lockstep), None) if lockstep.awaits_snapshot() => {
                lockstep.take_evidence()
            }
            (Kind::Mirror(_), None) => None,
            _ => return Err(Reason::new(Cause::Violation, "a snapshot that was not asked for")),
        };
        self.note_transfer(bytes.len() as u64, bytes.len() as u64);
        self.jobs += 1;
        self.loading = Some(self.jobs);
        let (game, id, size_limit) = (self.game.clone(), self.jobs, self.size_limit);
        let job = LoadJob { game, id, bytes, size_limit, mode: self.mode(), evidence };
        out.outputs.push_back(Output::Load(job));
        Ok(())
    }

    pub(super) fn adopt(
        &mut self,
        job: LoadedSnapshot,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        match (self.loading.take_if(|id| *id == job.id), &mut self.kind) {
            (None, _) => Ok(()),
            (Some(_), Kind::Lockstep(lockstep)) => lockstep.adopt(*job.result?, out),
            (Some(_), Kind::Mirror(mirror)) => mirror.adopt(*job.result?, out),
        }
    }

    /// Brings what is shown to the present.
    pub(super) fn advance(
        &mut self,
        (clock, own): (&mut Clock, Option<&mut Inputs>),
        config: &ClientConfig,
        in_budget: impl FnMut() -> bool,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        let (shown, confirmed) = match &mut self.kind {
            Kind::Lockstep(lockstep) => {
                let (delay, prediction) = match own {
                    Some(_) => (config.input_delay.into(), config.max_prediction.into()),
                    None => (0, 0),
                };
                let present = clock.present(delay, prediction);
                let tick = present.map(|(tick, _)| tick);
                lockstep.simulate(tick, prediction, own.as_deref(), in_budget, out)?;
                (present.and_then(|present| lockstep.blend_to(present)), lockstep.confirmed_tick())
            }
            Kind::Mirror(mirror) => (mirror.advance(clock, in_budget, out)?, mirror.received()),
        };
        if let Some(own) = own {
            if let Some(shown) = shown {
                out.stats.input_delay = own.newest().map_or(0, |newest| newest.since(shown));
            }
            own.forget_through(confirmed);
        }
        Ok(())
    }
}

pub(super) fn out_of_turn() -> Reason {
    Reason::new(Cause::Violation, "a message out of turn")
}
