//! State sync: from deltas and snapshots to the worlds that are shown. Nothing here simulates.

mod buffer;
mod deltas;
mod events;
mod transitions;

use bytes::Bytes;
use snapshot_core::{Changes, DeltaError};
use sync_protocol::limits::PULSE_INTERVAL;
use sync_protocol::wire::{
    ClientMessage, Keyframe, Progress, ServerMessage, Start, StateDatagram, Welcome,
};
use sync_protocol::{Cause, Game, Reason, Tick};
use web_time::Instant;

use self::buffer::JitterBuffer;
use self::deltas::Deltas;
use self::events::EventQueue;
use super::clock::Clock;
use super::inputs::{InputReceipt, Inputs};
use super::load::{Loaded, Plan};
use super::output::{Output, Results};
use super::replication::{Poll, Replication, out_of_turn};
use crate::limits::{FIRST_SPARE_STATES, MAX_EVENT_AGE, MAX_HOLD};
use crate::{Desync, Notice, Status, View};

pub(super) struct StateSync<G: Game> {
    states: Option<JitterBuffer>,
    /// Whether the server's deltas build on those states.
    has_baseline: bool,
    size_limit: u64,
    stream: Stream,
    events: EventQueue<G>,
}

/// The states of one connection.
#[derive(Default)]
struct Stream {
    /// The ticks between two states while nothing holds them up.
    spacing: u64,
    deltas: Deltas,
    /// The newest tick of a datagram.
    heard: Tick,
    /// What `heard` was when the deltas were last applied. If the client acknowledged a tick any
    /// sooner, the server would count a delta that still waits here as lost.
    acknowledged: Tick,
    /// When the last reliable delta came, for which those that build on it had to wait.
    unblocked: Option<Instant>,
    /// When the last piece of the newest state came.
    newest_arrival: Option<Instant>,
    late_inputs: u8,
    /// A tick up to which the server has used the player's inputs, going by that count.
    on_time: Tick,
    /// The first tick that is known to have this player's input.
    seated: Option<Tick>,
    /// The received and the total bytes of the last snapshot, and whether that is news.
    transfer: (u64, u64),
    transfer_moved: bool,
    /// Whether a delta has been applied since the start, and whether the present is shown.
    has_delta: bool,
    live: bool,
}

impl<G: Game> StateSync<G> {
    pub(super) fn new(size_limit: u64) -> Self {
        Self {
            states: None,
            has_baseline: false,
            size_limit,
            stream: Stream::default(),
            events: EventQueue::new(),
        }
    }

    /// Once the budget is spent, the newest state supersedes all that are not needed as its baseline.
    fn apply_deltas(
        &mut self,
        clock: &mut Clock,
        mut in_budget: impl FnMut() -> bool,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        let Some(states) = self.states.as_mut().filter(|_| self.has_baseline) else {
            return Ok(());
        };
        let stream = &mut self.stream;
        stream.deltas.forget_through(states.current());
        let (whole, mut hurry) = (stream.deltas.whole(), false);
        for (index, &(tick, baseline, reliable)) in whole.iter().enumerate() {
            // A datagram may overtake its baseline. A message cannot.
            if !reliable && !states.contains(baseline) {
                continue;
            }
            let Some(delta) = stream.deltas.take(tick) else { continue };
            if states.contains(tick) || hurry && !reliable && index + 1 < whole.len() {
                continue;
            }
            let newest = states.newest();
            let checksum = match states.apply(tick, delta.baseline, delta.bytes().into()) {
                Ok(checksum) => checksum,
                Err(error) => return self.desync(tick, error, out),
            };
            stream.unblocked = stream.unblocked.max(delta.reliable.then_some(delta.arrived));
            if tick > newest {
                stream.newest_arrival = Some(delta.arrived);
                // Until this state came, the present could not pass the one before.
                let arrived = stream.unblocked.map_or(delta.arrived, |at| at.max(delta.arrived));
                let weight = tick.since(newest).min(G::TICK_RATE.ticks(PULSE_INTERVAL));
                let start = states.start_of(tick, stream.spacing);
                clock.observe_arrival(arrived, start, weight.max(stream.spacing));
                (stream.has_delta, stream.acknowledged) = (true, stream.acknowledged.max(tick));
                out.notices.push(Notice::Confirmed { tick, checksum });
            }
            hurry = hurry || !in_budget();
        }
        Ok(())
    }

    /// Shows a moment, and reports the events up to it. Returns the tick that it reached.
    fn show(&mut self, present: (Tick, f32), out: &mut Results<G>) -> Result<Option<Tick>, Reason> {
        let (Some(states), stream) = (&mut self.states, &mut self.stream) else { return Ok(None) };
        states.show(present, stream.spacing);
        out.stats.buffered_ticks = states.newest().since(states.reached());
        let expired = present.0.back(G::TICK_RATE.ticks(MAX_EVENT_AGE) + stream.spacing);
        self.events.report_through(states.reached(), expired, out)?;
        if !std::mem::replace(&mut stream.live, true) {
            out.notices.push(Notice::CaughtUp { tick: states.current() });
        }
        Ok(Some(states.reached()))
    }

    fn desync(
        &mut self,
        tick: Tick,
        error: DeltaError,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        if matches!(error, DeltaError::TooLarge(_)) {
            return Err(Reason::new(Cause::BadSnapshot, error));
        }
        (self.has_baseline, self.stream.live, self.stream.transfer) = (false, false, (0, 0));
        out.stats.desyncs += 1;
        out.notices.push(Notice::Desync(Desync { error: Some(error), ..Desync::at(tick) }));
        out.outputs.push_back(Output::Message(ClientMessage::Desync(tick).encode()));
        Ok(())
    }
}

impl<G: Game> Replication<G> for StateSync<G> {
    fn is_live(&self) -> bool {
        self.stream.live
    }

    fn view(&self) -> Option<View<'_>> {
        self.states.as_ref().map(JitterBuffer::view)
    }

    fn status(&self, own: Option<&Inputs>) -> Status {
        let plays = own.is_some();
        let (stream, (received, total)) = (&self.stream, self.stream.transfer);
        match self.states.as_ref().filter(|_| self.has_baseline) {
            None => Status::Loading { received, total },
            Some(states) if !stream.live => {
                Status::CatchingUp { done: 0, total: stream.heard.since(states.newest()) }
            }
            Some(states) if plays && stream.seated.is_none_or(|tick| states.current() < tick) => {
                Status::Entering
            }
            Some(_) => Status::Playing,
        }
    }

    fn have(&self) -> Option<Tick> {
        self.states.as_ref().filter(|_| self.has_baseline).map(JitterBuffer::newest)
    }

    fn received(&self) -> (Tick, bool) {
        (self.stream.acknowledged, false)
    }

    /// A snapshot may come unasked, so its progress is told only when there is any.
    fn take_progress(&mut self) -> Progress {
        match (self.have(), std::mem::take(&mut self.stream.transfer_moved)) {
            (Some(tick), false) => Progress::Simulated(tick),
            _ => Progress::Loading(self.stream.transfer.0),
        }
    }

    fn newest_arrival(&self) -> Option<Instant> {
        self.stream.newest_arrival
    }

    fn explain(&mut self, changes: &mut Changes) {
        self.states.iter_mut().for_each(|states| states.explain(changes));
    }

    fn start(
        &mut self,
        welcome: &Welcome,
        is_new_epoch: bool,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        self.events.start(is_new_epoch, out)?;
        let &Welcome { start, spacing, .. } = welcome;
        self.has_baseline &= start == Start::Resume;
        if start == Start::Resume && !self.has_baseline {
            return Err(Reason::new(Cause::Violation, "no world to resume"));
        }
        let acknowledged = self.have().unwrap_or_default();
        self.stream = Stream {
            spacing: spacing.clamp(1, 2 * G::TICK_RATE.get()).into(),
            acknowledged,
            ..Stream::default()
        };
        Ok(())
    }

    fn interrupt(&mut self, _: &mut Results<G>) {
        self.stream = Stream::default();
        self.states.iter_mut().for_each(JitterBuffer::pause);
    }

    fn read_datagram(
        &mut self,
        arrived: Instant,
        bytes: Bytes,
        clock: &mut Clock,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        let StateDatagram { tick, echo, seated, late_inputs, part } = StateDatagram::decode(bytes)?;
        let stream = &mut self.stream;
        if seated {
            stream.seated = Some(stream.seated.map_or(tick, |first| first.min(tick)));
        }
        if tick > stream.heard {
            let weight = tick.since(stream.heard).min(G::TICK_RATE.ticks(PULSE_INTERVAL));
            clock.observe_echo(arrived, tick, echo, weight);
            let late = u64::from(late_inputs.wrapping_sub(stream.late_inputs));
            out.stats.late_inputs += late;
            if tick.back(late) > stream.heard {
                stream.on_time = tick.back(late);
            }
            (stream.heard, stream.late_inputs) = (tick, late_inputs);
        }
        part.map_or(Ok(()), |part| stream.deltas.insert(tick, &part, false, arrived))
    }

    fn read_message(
        &mut self,
        now: Instant,
        message: ServerMessage,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        match message {
            ServerMessage::Delta(tick, part) => {
                self.stream.deltas.insert(tick, &part, true, now)?
            }
            ServerMessage::Events(events) => self.events.push_ordinary(events)?,
            ServerMessage::ReliableEvents(first, events) => {
                self.events.push_reliable(first, events)?
            }
            ServerMessage::EventLog(log) => self.events.resume(log, out),
            ServerMessage::EventsSkipped => out.report_missed_events(false),
            _ => return Err(out_of_turn()),
        }
        Ok(())
    }

    fn note_transfer(&mut self, received: u64, total: u64) {
        (self.stream.transfer, self.stream.transfer_moved) = ((received, total), true);
    }

    fn plan_load(&mut self) -> Result<Plan, Reason> {
        Ok(Plan { spare_copies: FIRST_SPARE_STATES, evidence: None })
    }

    fn adopt(&mut self, loaded: Loaded, out: &mut Results<G>) -> Result<(), Reason> {
        let Loaded { keyframe, copies, mut spare, checksum, bytes, .. } = loaded;
        let (tick, Keyframe { world, .. }) = (keyframe.frame.tick, keyframe);
        if self.have().is_some_and(|newest| tick < newest) {
            return Err(Reason::new(Cause::BadSnapshot, format!("tick {tick} was not due")));
        }
        spare.extend(copies);
        self.states = Some(JitterBuffer::new(tick, world, spare, self.size_limit));
        let stream = &mut self.stream;
        (self.has_baseline, stream.has_delta, stream.live, stream.transfer_moved) =
            (true, false, false, false);
        stream.acknowledged = stream.acknowledged.max(tick);
        out.notices.push(Notice::SnapshotLoaded { tick, bytes });
        out.notices.push(Notice::Confirmed { tick, checksum });
        Ok(())
    }

    fn advance(&mut self, poll: Poll<'_>, out: &mut Results<G>) -> Result<Option<Tick>, Reason> {
        let Poll { clock, in_budget, .. } = poll;
        self.apply_deltas(clock, in_budget, out)?;
        let stream = &mut self.stream;
        stream.acknowledged = stream.acknowledged.max(stream.heard);
        let states = self.states.as_mut().filter(|_| self.has_baseline && stream.has_delta);
        let (Some(states), Some(present)) = (states, clock.present(0, 0)) else { return Ok(None) };
        let newest = states.newest();
        let oldest = newest.back(G::TICK_RATE.ticks(MAX_HOLD) + stream.spacing);
        let present = if present.0 < oldest { (oldest, 0.0) } else { present };
        out.stats.stalls += u64::from(stream.live && present.0 >= newest && !states.is_at_rest());
        self.show(present, out)
    }

    fn play_out(&mut self, poll: Poll<'_>, _: bool, out: &mut Results<G>) -> Result<bool, Reason> {
        self.apply_deltas(poll.clock, poll.in_budget, out)?;
        self.stream.acknowledged = self.stream.acknowledged.max(self.stream.heard);
        self.have().map_or(Ok(None), |newest| self.show((newest, 0.0), out)).map(|_| true)
    }

    fn input_receipt(&self) -> InputReceipt {
        let Stream { heard, on_time, acknowledged, .. } = self.stream;
        InputReceipt { closed: heard.max(acknowledged), used: on_time, shown: acknowledged }
    }
}
