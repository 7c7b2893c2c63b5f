//! All that one connection is sent under state sync.

use std::time::Instant;

use bytes::Bytes;
use sync_protocol::limits::{MAX_DATAGRAMS_PER_DELTA, MAX_FRAME_BYTES, PULSE_INTERVAL};
use sync_protocol::wire::{
    ClientDatagram, DeltaPart, Frame, Progress, ServerMessage, StateDatagram,
};
use sync_protocol::{Cause, PlayerId, Reason, Tick, TickRate};

use super::window::{Road, Window};
use crate::RoomConfig;
use crate::limits::{HEAL_INTERVAL, MAX_LAG};
use crate::room::echo::Echo;
use crate::room::transfer::Transfer;
use crate::room::views::StateId;

/// What an event costs in a message beyond its bytes, at most.
const EVENT_OVERHEAD: usize = 11;

/// A client over all its connections.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Viewer {
    pub(super) player: Option<PlayerId>,
    pub(super) session: u64,
}

pub(super) enum Stage {
    /// It needs a snapshot.
    Wanting,
    Encoding(StateId),
    Loading(StateId, Transfer),
    Following(Window),
}

pub(super) struct Feed {
    pub(super) viewer: Viewer,
    pub(super) stage: Stage,
    /// It takes one in this many of the room's states.
    pub(super) stride: u64,
    /// Events since the last state, and whether any has been since the last one that it got.
    events: Vec<(Tick, Bytes)>,
    pub(super) has_news: bool,
    rate: TickRate,
    echo: Echo,
    late_inputs: u8,
    /// The ticks of the last datagram, and of the last one without a piece.
    pulsed: Option<Tick>,
    probed: Option<Tick>,
    snapshot_at: Option<Tick>,
    /// The pieces that go with this tick's datagrams.
    parts: Vec<DeltaPart>,
}

impl Feed {
    pub(super) fn new(viewer: Viewer, stage: Stage, stride: u64, rate: TickRate) -> Self {
        Self {
            viewer,
            stage,
            stride,
            events: Vec::new(),
            has_news: false,
            rate,
            echo: Echo::default(),
            late_inputs: 0,
            pulsed: None,
            probed: None,
            snapshot_at: None,
            parts: Vec::new(),
        }
    }

    /// The states that it has or may get.
    pub(super) fn states(&self) -> impl Iterator<Item = StateId> {
        let (snapshot, window) = match &self.stage {
            Stage::Wanting => (None, None),
            Stage::Encoding(id) | Stage::Loading(id, _) => (Some(*id), None),
            Stage::Following(window) => (None, Some(window)),
        };
        window.into_iter().flat_map(Window::states).chain(snapshot)
    }

    pub(super) fn hear(&mut self, now: Instant, tick: Tick, datagram: &ClientDatagram) {
        self.echo.note(datagram.stamp, now);
        match (&mut self.stage, datagram.progress) {
            (Stage::Loading(_, transfer), Progress::Loading(bytes)) => transfer.note(now, bytes),
            (Stage::Loading(id, _), Progress::Simulated(state)) if state == id.tick => {
                self.stage = Stage::Following(Window::new(self.rate, *id, tick));
            }
            (Stage::Following(window), Progress::Simulated(state)) => {
                window.acknowledge(tick, datagram.received, Some(state));
            }
            (Stage::Following(window), _) => window.acknowledge(tick, datagram.received, None),
            _ => {}
        }
    }

    /// Called once a tick. An error is the reason to drop the client.
    pub(super) fn watch(
        &mut self,
        now: Instant,
        tick: Tick,
        config: &RoomConfig,
    ) -> Result<(), Reason> {
        let window = match &self.stage {
            Stage::Loading(_, transfer) => return transfer.watch(now, config),
            Stage::Following(window) => window,
            Stage::Wanting | Stage::Encoding(_) => return Ok(()),
        };
        let since = |then: Tick| self.rate.duration(tick.since(then.max(window.acknowledged_at())));
        let oldest = window.reliable().next().map(|sent| (sent.id.tick, sent.bytes));
        match oldest {
            Some((sent, bytes)) => {
                let pieces = bytes.div_ceil(DeltaPart::MESSAGE_SPACE) as u32;
                if since(sent) > config.stall_timeout.saturating_mul(pieces) {
                    let detail = format!("a delta of {bytes} bytes has not arrived");
                    return Err(Reason::new(Cause::Backlogged, detail));
                }
            }
            None if since(Tick::ZERO) > config.history.max(MAX_LAG) => self.stage = Stage::Wanting,
            None => {}
        }
        Ok(())
    }

    /// Whether it needs a snapshot, and has not just had one.
    pub(super) fn awaits_snapshot(&self, tick: Tick) -> bool {
        let rested = |last| tick.since(last) >= self.rate.ticks(HEAL_INTERVAL);
        matches!(self.stage, Stage::Wanting) && self.snapshot_at.is_none_or(rested)
    }

    pub(super) fn start_snapshot(&mut self, id: StateId) {
        (self.stage, self.snapshot_at) = (Stage::Encoding(id), Some(id.tick));
    }

    /// A client that is catching up gets no events, so they do not pile up for one that is stuck.
    pub(super) fn takes_events(&self, tick: Tick) -> bool {
        let Stage::Following(window) = &self.stage else { return false };
        tick.since(window.acknowledged_at()) <= self.rate.ticks(MAX_LAG)
    }

    pub(super) fn push_event(&mut self, tick: Tick, event: Bytes) {
        self.events.push((tick, event));
        self.has_news = true;
    }

    /// Passes on messages with the events so far.
    pub(super) fn flush_events(&mut self, mut send: impl FnMut(Bytes)) {
        let mut events = self.events.drain(..).peekable();
        while events.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(event) = events.next_if(|_| bytes < MAX_FRAME_BYTES) {
                bytes += event.1.len() + EVENT_OVERHEAD;
                batch.push(event);
            }
            send(ServerMessage::Events(batch).encode());
        }
    }

    /// Passes on a delta from the window's base as messages, or keeps it for this tick's datagrams.
    pub(super) fn send_delta(&mut self, id: StateId, delta: &Bytes, send: impl FnMut(Bytes)) {
        let Stage::Following(window) = &mut self.stage else { return };
        let fits = delta.len() <= MAX_DATAGRAMS_PER_DELTA * DeltaPart::DATAGRAM_SPACE;
        let base = window.base().tick;
        self.has_news = false;
        match window.send(id, delta.len(), fits) {
            Road::Datagrams => {
                self.parts.extend(DeltaPart::split(base, delta, DeltaPart::DATAGRAM_SPACE));
            }
            Road::Messages => {
                self.pulsed = None;
                let parts = DeltaPart::split(base, delta, DeltaPart::MESSAGE_SPACE);
                parts.map(|part| ServerMessage::Delta(id.tick, part).encode()).for_each(send);
            }
        }
    }

    /// Passes on this tick's datagrams, if it has any. The frame was due at `deadline`.
    pub(super) fn pulse(&mut self, frame: &Frame, deadline: Instant, mut send: impl FnMut(Bytes)) {
        let input = self.viewer.player.and_then(|player| frame.input(player));
        self.late_inputs = self.late_inputs.wrapping_add(input.is_some_and(|it| it.late).into());
        let quiet = |last| frame.tick.since(last) >= self.rate.ticks(PULSE_INTERVAL);
        // A small datagram may pass where large ones vanish, and so tell their loss from a queue.
        let overdue = matches!(&self.stage, Stage::Following(it) if it.is_overdue(frame.tick));
        let bare = self.parts.is_empty() && self.pulsed.is_none_or(quiet)
            || overdue && self.probed.is_none_or(quiet);
        if self.parts.is_empty() && !bare {
            return;
        }
        self.pulsed = Some(frame.tick);
        let (tick, echo, late_inputs) = (frame.tick, self.echo.at(deadline), self.late_inputs);
        let mut carry = |part| {
            send(StateDatagram { tick, echo, seated: input.is_some(), late_inputs, part }.encode());
        };
        if bare {
            self.probed = Some(tick);
            carry(None);
        }
        self.parts.drain(..).map(Some).for_each(carry);
    }
}
