//! State sync: from deltas and snapshots to the worlds that are shown. Nothing here simulates.

mod deltas;
mod states;

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use snapshot_core::DeltaError;
use sync_protocol::limits::PULSE_INTERVAL;
use sync_protocol::wire::{
    ClientMessage, DeltaPart, Progress, Start, StateDatagram, decode_accepted,
};
use sync_protocol::{Cause, Game, Reason, Tick};

use self::deltas::Deltas;
use self::states::States;
use super::clock::Clock;
use super::events::Events;
use super::load::Loaded;
use super::output::{Output, Results};
use crate::limits::{MAX_HOLD, MAX_WAITING_EVENT_BYTES};
use crate::{Desync, Notice, Status, View};

/// What a waiting event costs beyond its bytes, so that tiny ones are bounded too.
const EVENT_OVERHEAD: usize = 64;

pub(super) struct Mirror<G: Game> {
    states: Option<States>,
    /// Whether the server's deltas build on those states.
    sound: bool,
    size_limit: u64,
    link: Link,
    events: Events<G::Event>,
}

/// What lasts only as long as one connection.
#[derive(Default)]
struct Link {
    /// The ticks between two states while nothing holds them up.
    spacing: u64,
    deltas: Deltas,
    /// The newest tick of a datagram.
    heard: Tick,
    /// The same when the deltas were last applied. Told any sooner, the server would take a delta
    /// that waits here for lost.
    digested: Tick,
    /// When the last reliable delta came, for which those that build on it had to wait.
    unblocked: Option<Instant>,
    late_inputs: u8,
    /// The first tick that is known to have this player's input.
    seated: Option<Tick>,
    /// The received and the total bytes of the last snapshot, and whether that is news.
    transfer: (u64, u64),
    transfer_moved: bool,
    /// Whether a delta has been applied since the start, and whether the present is shown.
    fed: bool,
    live: bool,
    /// Events that wait for their tick to be shown.
    events: VecDeque<(Tick, Vec<u8>)>,
    event_bytes: usize,
}

impl<G: Game> Mirror<G> {
    pub(super) fn new(size_limit: u64) -> Self {
        Self {
            states: None,
            sound: false,
            size_limit,
            link: Link::default(),
            events: Events::new(),
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.link.live
    }

    pub(super) fn view(&self) -> Option<View<'_>> {
        self.states.as_ref().map(States::view)
    }

    /// The newest state, if a delta may build on it.
    pub(super) fn have(&self) -> Option<Tick> {
        self.states.as_ref().filter(|_| self.sound).map(States::newest)
    }

    pub(super) fn received(&self) -> Tick {
        self.link.digested
    }

    /// A snapshot may come unasked, so its progress is told only when there is any.
    pub(super) fn take_progress(&mut self) -> Progress {
        match (self.have(), std::mem::take(&mut self.link.transfer_moved)) {
            (Some(tick), false) => Progress::Simulated(tick),
            _ => Progress::Loading(self.link.transfer.0),
        }
    }

    pub(super) fn status(&self, plays: bool) -> Status {
        let (link, (received, total)) = (&self.link, self.link.transfer);
        match self.states.as_ref().filter(|_| self.sound) {
            None => Status::Loading { received, total },
            Some(states) if !link.live => {
                Status::CatchingUp { done: 0, total: link.heard.since(states.newest()) }
            }
            Some(states) if plays && link.seated.is_none_or(|tick| states.current() < tick) => {
                Status::Entering
            }
            Some(_) => Status::Playing,
        }
    }

    pub(super) fn start(&mut self, start: Start, spacing: u16) -> Result<(), Reason> {
        self.sound &= start == Start::Resume;
        if start == Start::Resume && !self.sound {
            return Err(Reason::new(Cause::Violation, "no world to resume"));
        }
        let digested = self.have().unwrap_or_default();
        self.link = Link {
            spacing: spacing.clamp(1, 2 * G::TICK_RATE.get()).into(),
            digested,
            ..Link::default()
        };
        Ok(())
    }

    pub(super) fn interrupt(&mut self) {
        self.link = Link::default();
        self.states.iter_mut().for_each(States::pause);
    }

    pub(super) fn note_transfer(&mut self, received: u64, total: u64) {
        (self.link.transfer, self.link.transfer_moved) = ((received, total), true);
    }

    pub(super) fn adopt(&mut self, loaded: Loaded, out: &mut Results<G>) -> Result<(), Reason> {
        let Loaded { timeline, mut copies, checksum, bytes, .. } = loaded;
        let tick = timeline.tick();
        if self.have().is_some_and(|newest| tick <= newest) {
            return Err(Reason::new(Cause::BadSnapshot, format!("tick {tick} was not due")));
        }
        let (world, more) = timeline.into_worlds();
        copies.extend(more);
        self.states = Some(States::new(tick, world, copies, self.size_limit));
        let link = &mut self.link;
        (self.sound, link.fed, link.live, link.transfer_moved) = (true, false, false, false);
        link.digested = link.digested.max(tick);
        out.notices.push(Notice::SnapshotLoaded { tick, bytes });
        out.notices.push(Notice::Confirmed { tick, checksum });
        Ok(())
    }

    pub(super) fn read_datagram(
        &mut self,
        arrived: Instant,
        bytes: Bytes,
        clock: &mut Clock,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        let StateDatagram { tick, echo, seated, late_inputs, part } = StateDatagram::decode(bytes)?;
        let link = &mut self.link;
        if seated {
            link.seated = Some(link.seated.map_or(tick, |first| first.min(tick)));
        }
        if tick > link.heard {
            let weight = tick.since(link.heard).min(G::TICK_RATE.ticks(PULSE_INTERVAL));
            clock.observe_echo(arrived, tick, echo, weight);
            out.stats.late_inputs += u64::from(late_inputs.wrapping_sub(link.late_inputs));
            (link.heard, link.late_inputs) = (tick, late_inputs);
        }
        part.map_or(Ok(()), |part| link.deltas.insert(tick, &part, false, arrived))
    }

    pub(super) fn read_delta(
        &mut self,
        now: Instant,
        tick: Tick,
        part: &DeltaPart,
    ) -> Result<(), Reason> {
        self.link.deltas.insert(tick, part, true, now)
    }

    pub(super) fn read_events(&mut self, events: Vec<(Tick, Bytes)>) -> Result<(), Reason> {
        for (tick, event) in events {
            self.link.event_bytes += event.len() + EVENT_OVERHEAD;
            if self.link.event_bytes > MAX_WAITING_EVENT_BYTES {
                return Err(Reason::new(Cause::Flood, "too many events are waiting"));
            }
            self.link.events.push_back((tick, event.to_vec()));
        }
        Ok(())
    }

    /// Applies the deltas that have come, and shows the present. Returns the tick that it reached.
    pub(super) fn advance(
        &mut self,
        clock: &mut Clock,
        in_budget: impl FnMut() -> bool,
        out: &mut Results<G>,
    ) -> Result<Option<Tick>, Reason> {
        self.apply_deltas(clock, in_budget, out)?;
        let link = &mut self.link;
        link.digested = link.digested.max(link.heard);
        let states = self.states.as_mut().filter(|_| self.sound && link.fed);
        let (Some(states), Some(present)) = (states, clock.present(0, 0)) else { return Ok(None) };
        let newest = states.newest();
        let oldest = newest.back(G::TICK_RATE.ticks(MAX_HOLD) + link.spacing);
        let present = if present.0 < oldest { (oldest, 0.0) } else { present };
        states.show(present, link.spacing);
        out.stats.stalls += u64::from(link.live && present.0 >= newest && !states.is_at_rest());
        out.stats.buffered_ticks = newest.since(states.reached());
        while let Some((tick, event)) = link.events.pop_front_if(|it| it.0 <= states.reached()) {
            link.event_bytes -= event.len() + EVENT_OVERHEAD;
            if link.live {
                self.events.confirm(tick, vec![decode_accepted(&event)?], &mut out.notices);
            }
        }
        if !std::mem::replace(&mut link.live, true) {
            out.notices.push(Notice::CaughtUp { tick: states.current() });
        }
        Ok(Some(states.reached()))
    }

    /// Once the budget is spent, the newest state supersedes all that are not needed as its base.
    fn apply_deltas(
        &mut self,
        clock: &mut Clock,
        mut in_budget: impl FnMut() -> bool,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        let Some(states) = self.states.as_mut().filter(|_| self.sound) else { return Ok(()) };
        let link = &mut self.link;
        link.deltas.forget_through(states.current());
        let (whole, mut hurry) = (link.deltas.whole(), false);
        for (index, &(tick, base, reliable)) in whole.iter().enumerate() {
            // A datagram may overtake its base. A message cannot.
            if !reliable && !states.contains(base) {
                continue;
            }
            let Some(delta) = link.deltas.take(tick) else { continue };
            if states.contains(tick) || hurry && !reliable && index + 1 < whole.len() {
                continue;
            }
            let newest = states.newest();
            let checksum = match states.apply(tick, delta.base, &delta.bytes()) {
                Ok(checksum) => checksum,
                Err(error) => return self.desync(tick, error, out),
            };
            link.unblocked = link.unblocked.max(delta.reliable.then_some(delta.arrived));
            if tick > newest {
                // Until this state came, the present could not pass the one before.
                let arrived = link.unblocked.map_or(delta.arrived, |at| at.max(delta.arrived));
                let weight = tick.since(newest).min(G::TICK_RATE.ticks(PULSE_INTERVAL));
                let start = states.start_of(tick, link.spacing);
                clock.observe_arrival(arrived, start, weight.max(link.spacing));
                (link.fed, link.digested) = (true, link.digested.max(tick));
                out.notices.push(Notice::Confirmed { tick, checksum });
            }
            hurry = hurry || !in_budget();
        }
        Ok(())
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
        (self.sound, self.link.live, self.link.transfer) = (false, false, (0, 0));
        out.stats.desyncs += 1;
        out.notices.push(Notice::Desync(Desync { error: Some(error), ..Desync::at(tick) }));
        out.outputs.push_back(Output::Message(ClientMessage::Desync(tick).encode()));
        Ok(())
    }
}
