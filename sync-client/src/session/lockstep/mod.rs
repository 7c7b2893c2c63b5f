//! Lockstep: from confirmed frames and snapshots to the world that is shown.

mod frames;
mod timeline;

use std::sync::Arc;

use bytes::Bytes;
use sync_protocol::wire::{
    ClientMessage, Emitted, Frame, Keyframe, Progress, ServerDatagram, ServerMessage, Start,
    Welcome,
};
use sync_protocol::{Cause, Game, Reason, Tick};
use web_time::Instant;

use self::frames::FrameBuffer;
use self::timeline::Timeline;
use super::clock::Clock;
use super::events::Events;
use super::inputs::{InputReceipt, Inputs};
use super::load::{Evidence, Loaded, Plan};
use super::output::{Output, Results};
use super::replication::{Poll, Replication, out_of_turn, unasked_snapshot};
use crate::limits::{DEFAULT_ROLLBACK_TICKS, MAX_BACKLOG, MAX_HOLD};
use crate::{Desync, Notice, Status, View};

/// How far the confirmed world can be trusted.
enum Health {
    /// It is missing, or the frames do not follow from it.
    Unusable,
    /// It cannot be used, and a snapshot of this tick is on its way to replace it.
    Joining(Tick),
    Sound,
    /// It first differed at this tick. Play goes on with it until the snapshot is in, which is less
    /// felt than a freeze. The world of that tick is kept until the load job takes it.
    Healing(Tick, Option<Box<Keyframe>>),
}

pub(super) struct Lockstep<G: Game> {
    game: Arc<G>,
    frames: FrameBuffer,
    timeline: Option<Timeline>,
    health: Health,
    /// The received and the total bytes of the snapshot that is awaited.
    transfer: (u64, u64),
    blend: f32,
    /// Where catching up began, or nothing while the present is shown.
    behind_since: Option<Tick>,
    events: Events<G::Event>,
    /// Ticks up to here have had their events reported or skipped, unless this epoch has had no
    /// snapshot yet. After a snapshot, some of them run again.
    reported: Option<Tick>,
    /// Until the present has been shown once, no ordinary event is expected.
    has_shown: bool,
    /// The newest tick whose frame is known not to have this player's input late.
    on_time: Tick,
    /// It changes whenever handles may have come to name other objects: with the epoch, and with
    /// each desync.
    lineage: u64,
}

impl<G: Game> Lockstep<G> {
    pub(super) fn new(game: Arc<G>) -> Self {
        Self {
            game,
            frames: FrameBuffer::after(Tick::ZERO),
            timeline: None,
            health: Health::Unusable,
            transfer: (0, 0),
            blend: 1.0,
            behind_since: Some(Tick::ZERO),
            events: Events::new(),
            reported: None,
            has_shown: false,
            on_time: Tick::ZERO,
            lineage: 0,
        }
    }

    /// Notes how far into the shown tick the present lies. Returns that tick, unless catching up.
    fn blend_to(&mut self, (tick, fraction): (Tick, f32)) -> Option<Tick> {
        let shown = self.timeline.as_ref().filter(|_| self.is_live())?.tick();
        self.blend = match tick.cmp(&shown) {
            std::cmp::Ordering::Less => self.blend,
            std::cmp::Ordering::Equal => fraction,
            std::cmp::Ordering::Greater => 1.0,
        };
        Some(shown)
    }

    /// What the load job needs to tell how a desynced world differed.
    fn take_evidence(&mut self) -> Option<Box<Evidence>> {
        let Health::Healing(tick, wrong) = &mut self.health else { return None };
        let frames = self.frames.following(*tick).cloned().collect();
        Some(Box::new(Evidence { wrong: *wrong.take()?, frames }))
    }

    /// Steps towards `present`, and no more than `prediction` past the confirmed frames. Only
    /// catching up asks `in_budget`: in play, stopping halfway would show the past.
    fn simulate(
        &mut self,
        present: Option<Tick>,
        prediction: u64,
        own: Option<&Inputs>,
        mut in_budget: impl FnMut() -> bool,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        let (Some(timeline), Health::Sound | Health::Healing(..)) = (&self.timeline, &self.health)
        else {
            return Ok(());
        };
        let (received, backlog) = (self.frames.received(), G::TICK_RATE.ticks(MAX_BACKLOG));
        let wanted = present.unwrap_or(received).max(received.back(G::TICK_RATE.ticks(MAX_HOLD)));
        let goal = wanted.min(received + prediction).max(timeline.tick());
        let due = goal.min(received);
        if due.since(self.confirmed_tick()) > backlog {
            self.fall_behind(out);
        }
        let may_show =
            self.is_live() || present.is_some() && self.frames.newest().since(received) <= backlog;
        while self.confirmed_tick() < due {
            self.confirm(may_show.then_some(goal), own, out)?;
            if !self.is_live() && self.confirmed_tick() < due && !in_budget() {
                return Ok(());
            }
        }
        let Some(timeline) = self.timeline.as_mut().filter(|_| may_show) else { return Ok(()) };
        if self.behind_since.take().is_some() {
            self.has_shown = true;
            out.notices.push(Notice::CaughtUp { tick: timeline.confirmed().frame.tick });
        }
        out.stats.stalls += u64::from(goal < wanted);
        Ok(timeline.show(&*self.game, goal, own, |tick, events| {
            out.stats.predicted_ticks += 1;
            if Some(tick) > self.reported {
                self.events.predict(tick, events, &mut out.notices);
            }
        })?)
    }

    fn confirmed_tick(&self) -> Tick {
        self.timeline.as_ref().map_or(Tick::ZERO, |timeline| timeline.confirmed().frame.tick)
    }

    fn fall_behind(&mut self, out: &mut Results<G>) {
        self.behind_since = self.behind_since.or(Some(self.confirmed_tick()));
        self.events.cancel_through(Tick::MAX, &mut out.notices);
    }

    fn confirm(
        &mut self,
        goal: Option<Tick>,
        own: Option<&Inputs>,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        let frame = self.frames.following(self.confirmed_tick()).next().cloned();
        let (Some(timeline), Some(frame)) = (&mut self.timeline, frame) else {
            unreachable!("the buffer keeps every frame after a usable world");
        };
        let stepped = timeline.confirm(&*self.game, frame, goal)?;
        let Keyframe { frame, world } = timeline.confirmed();
        let tick = frame.tick;
        let is_late = own.and_then(|own| frame.input(own.player)).is_some_and(|input| input.late);
        if !is_late {
            self.on_time = self.on_time.max(tick);
        }
        if Some(tick) > self.reported && self.behind_since.is_none() {
            out.stats.late_inputs += u64::from(is_late);
            out.stats.rollbacks += u64::from(stepped.mispredicted);
            self.events.confirm(tick, stepped.events, &mut out.notices);
        } else if Some(tick) > self.reported {
            for Emitted { event, reliable } in stepped.events {
                if reliable {
                    self.events.happen(tick, event, &mut out.notices);
                } else if self.has_shown {
                    out.report_missed_events(false);
                }
            }
        }
        self.reported = self.reported.max(Some(tick));
        match self.health {
            Health::Sound if stepped.agrees => {
                self.frames.forget_through(tick);
                out.notices.push(Notice::Confirmed { tick, checksum: stepped.checksum });
            }
            Health::Sound => {
                let wrong = Keyframe { frame: frame.clone(), world: world.clone() };
                self.health = Health::Healing(tick, Some(Box::new(wrong)));
                out.stats.desyncs += 1;
                self.lineage = self.lineage.wrapping_add(1 << 32);
                out.outputs.push_back(Output::Message(ClientMessage::Desync(tick).encode()));
            }
            _ => {}
        }
        Ok(())
    }
}

impl<G: Game> Replication<G> for Lockstep<G> {
    fn is_live(&self) -> bool {
        self.behind_since.is_none()
    }

    fn view(&self) -> Option<View<'_>> {
        self.timeline.as_ref().map(|timeline| timeline.view(self.blend))
    }

    fn status(&self, own: Option<&Inputs>) -> Status {
        let (Some(timeline), Health::Sound | Health::Healing(..)) = (&self.timeline, &self.health)
        else {
            let (received, total) = self.transfer;
            return Status::Loading { received, unpacked: 0, total };
        };
        let frame = &timeline.confirmed().frame;
        let seated = |own: &Inputs| {
            own.first().is_some_and(|first| first <= frame.tick)
                && frame.input(own.player).is_some()
        };
        match self.behind_since {
            Some(start) => {
                let done = frame.tick.since(start);
                Status::CatchingUp { done, total: self.frames.newest().since(start).max(done) }
            }
            None if own.is_none_or(seated) => Status::Playing,
            None => Status::Entering,
        }
    }

    fn have(&self) -> Option<Tick> {
        matches!(self.health, Health::Sound).then(|| self.frames.received())
    }

    fn received(&self) -> (Tick, bool) {
        (self.frames.received(), self.frames.newest() > self.frames.received())
    }

    fn take_progress(&mut self) -> Progress {
        match self.health {
            Health::Sound => Progress::Simulated(self.confirmed_tick()),
            _ => Progress::Loading(self.transfer.0),
        }
    }

    fn start(
        &mut self,
        welcome: &Welcome,
        is_new_epoch: bool,
        _: &mut Results<G>,
    ) -> Result<(), Reason> {
        if is_new_epoch {
            (self.reported, self.has_shown, self.on_time) = (None, false, Tick::ZERO);
            self.lineage = welcome.epoch.0;
        }
        match (welcome.start, &self.health) {
            (Start::Resume, Health::Sound) => {}
            (Start::Resume, _) => return Err(Reason::new(Cause::Violation, "no world to resume")),
            (Start::Snapshot(tick), _) => {
                (self.health, self.frames) = (Health::Joining(tick), FrameBuffer::after(tick));
            }
        }
        Ok(())
    }

    fn interrupt(&mut self, out: &mut Results<G>) {
        self.fall_behind(out);
        self.transfer = (0, 0);
        if let Health::Healing(tick, _) = self.health {
            out.notices.push(Notice::Desync(Desync::at(tick)));
        }
        if !matches!(self.health, Health::Sound) {
            self.health = Health::Unusable;
        }
    }

    fn read_datagram(
        &mut self,
        arrived: Instant,
        bytes: Bytes,
        clock: &mut Clock,
        _: &mut Results<G>,
    ) -> Result<(), Reason> {
        let ServerDatagram { tick, echo, frames } = ServerDatagram::decode(bytes)?;
        // A heartbeat repeats a tick that is long past, and has no echo.
        if echo.is_some() || tick > self.frames.newest() {
            clock.observe_arrival(arrived, tick, 1);
        }
        clock.observe_echo(arrived, tick, echo, 1);
        if self.is_live() && tick > self.frames.newest() + 1 {
            clock.observe_loss();
        }
        if let Some(age) = frames.iter().position(|frame| Frame::is_all_on_time(frame)) {
            self.on_time = self.on_time.max(tick.back(age as u64));
        }
        (0..).zip(&frames).try_for_each(|(age, frame)| self.frames.insert(tick.back(age), frame))
    }

    fn read_message(
        &mut self,
        _: Instant,
        message: ServerMessage,
        _: &mut Results<G>,
    ) -> Result<(), Reason> {
        let ServerMessage::Frames(first, frames) = message else { return Err(out_of_turn()) };
        (0..).zip(&frames).try_for_each(|(ahead, frame)| self.frames.insert(first + ahead, frame))
    }

    fn note_transfer(&mut self, received: u64, total: u64) {
        if !matches!(self.health, Health::Sound) {
            self.transfer = (received, total);
        }
    }

    fn plan_load(&mut self) -> Result<Plan, Reason> {
        match self.health {
            Health::Joining(_) | Health::Healing(..) => {
                Ok(Plan { spare_copies: 0, evidence: self.take_evidence() })
            }
            Health::Unusable | Health::Sound => Err(unasked_snapshot()),
        }
    }

    fn adopt(&mut self, loaded: Loaded, out: &mut Results<G>) -> Result<(), Reason> {
        let Loaded { keyframe, copies, checksum, bytes, desync, .. } = loaded;
        let timeline = Timeline::new(keyframe, copies, self.lineage);
        let tick = timeline.tick();
        match self.health {
            Health::Joining(announced) if tick == announced => {}
            Health::Healing(first, _) if tick >= first => {}
            _ => return Err(Reason::new(Cause::BadSnapshot, format!("tick {tick} was not due"))),
        }
        if self.reported.is_some_and(|reported| reported < tick) {
            out.report_missed_events(true);
        }
        self.reported = self.reported.max(Some(tick));
        (self.timeline, self.health, self.transfer) = (Some(timeline), Health::Sound, (0, 0));
        self.behind_since = self.behind_since.and(Some(tick));
        self.events.cancel_through(tick, &mut out.notices);
        out.notices.extend(desync.map(Notice::Desync));
        out.notices.push(Notice::SnapshotLoaded { tick, bytes });
        out.notices.push(Notice::Confirmed { tick, checksum });
        Ok(())
    }

    fn advance(&mut self, poll: Poll<'_>, out: &mut Results<G>) -> Result<Option<Tick>, Reason> {
        let Poll { clock, own, config, in_budget } = poll;
        let (delay, prediction) = match own {
            Some(_) => (
                config.input_delay.into(),
                config.max_prediction.unwrap_or(DEFAULT_ROLLBACK_TICKS).into(),
            ),
            None => (0, 0),
        };
        let present = clock.present(delay, prediction);
        self.simulate(present.map(|(tick, _)| tick), prediction, own, in_budget, out)?;
        Ok(present.and_then(|present| self.blend_to(present)))
    }

    fn play_out(
        &mut self,
        poll: Poll<'_>,
        rewind: bool,
        out: &mut Results<G>,
    ) -> Result<bool, Reason> {
        let (Some(timeline), Health::Sound | Health::Healing(..)) =
            (&mut self.timeline, &self.health)
        else {
            return Ok(true);
        };
        let last = self.frames.received();
        if rewind && timeline.tick() > last {
            timeline.rewind();
        }
        // A client that is far behind catches up first, so that it reports the last ticks' events.
        for goal in [last.back(G::TICK_RATE.ticks(MAX_BACKLOG)), last] {
            self.simulate(Some(goal), 0, poll.own, &mut *poll.in_budget, out)?;
            if self.confirmed_tick() < goal {
                return Ok(false);
            }
        }
        self.events.cancel_through(Tick::MAX, &mut out.notices);
        self.blend = 1.0;
        Ok(true)
    }

    fn input_receipt(&self) -> InputReceipt {
        let (closed, shown) = (self.frames.newest(), self.confirmed_tick());
        InputReceipt { closed, used: self.on_time, shown }
    }
}
