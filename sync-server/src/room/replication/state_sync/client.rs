//! All that one connection is sent under state sync.

use std::time::Instant;

use bytes::Bytes;
use sync_protocol::limits::{MAX_DATAGRAMS_PER_DELTA, PULSE_INTERVAL};
use sync_protocol::wire::{
    ClientDatagram, DeltaPart, Frame, Progress, ServerMessage, StateDatagram,
};
use sync_protocol::{Cause, PlayerId, Reason, Tick, TickRate};

use super::views::StateId;
use super::window::{Channel, Window};
use crate::RoomConfig;
use crate::limits::{HEAL_INTERVAL, MAX_LAG};
use crate::room::connection::Activity;
use crate::room::replication::echo::Echo;
use crate::room::replication::join::Stage;

/// Identifies a client across its reconnects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Viewer {
    pub(super) player: Option<PlayerId>,
    pub(super) session: u64,
}

pub(super) struct Client {
    pub(super) viewer: Viewer,
    pub(super) stage: Stage<StateId, Window>,
    /// It takes one in this many of the room's states.
    pub(super) stride: u64,
    /// Whether it has been sent an event since its last state.
    pub(super) has_news: bool,
    rate: TickRate,
    echo: Echo,
    late_inputs: u8,
    /// The ticks of the last datagram, and of the last one without a piece.
    last_datagram: Option<Tick>,
    last_probe: Option<Tick>,
    snapshot_at: Option<Instant>,
    /// The pieces that go with this tick's datagrams.
    parts: Vec<DeltaPart>,
}

impl Client {
    pub(super) fn new(
        viewer: Viewer,
        stage: Stage<StateId, Window>,
        stride: u64,
        rate: TickRate,
    ) -> Self {
        Self {
            viewer,
            stage,
            stride,
            has_news: false,
            rate,
            echo: Echo::default(),
            late_inputs: 0,
            last_datagram: None,
            last_probe: None,
            snapshot_at: None,
            parts: Vec::new(),
        }
    }

    /// The states that it has or may get.
    pub(super) fn states(&self) -> impl Iterator<Item = StateId> {
        self.stage.following().into_iter().flat_map(Window::states).chain(self.stage.snapshot())
    }

    pub(super) fn acknowledge(&mut self, now: Instant, tick: Tick, datagram: &ClientDatagram) {
        self.echo.note(datagram.stamp, now);
        self.stage.note_transfer(now, datagram.progress);
        let state = match datagram.progress {
            Progress::Simulated(state) => Some(state),
            Progress::Loading(_) => None,
        };
        match &mut self.stage {
            Stage::Loading(id, _) if state == Some(id.tick) => {
                self.stage = Stage::Following(Window::new(self.rate, *id));
            }
            Stage::Following(window) => window.acknowledge((now, tick), datagram.received, state),
            _ => {}
        }
    }

    /// Fails if a reliable delta has stalled. A client that has left states unacknowledged for long
    /// starts again from a snapshot.
    pub(super) fn check_stall(
        &mut self,
        now: Instant,
        activity: Activity,
        config: &RoomConfig,
    ) -> Result<(), Reason> {
        let Some(window) = self.stage.following() else { return Ok(()) };
        if let Some(sent) = window.reliable().next() {
            let pieces = sent.bytes.div_ceil(DeltaPart::MESSAGE_SPACE) as u32;
            let waited = window.waited(now).min(now.saturating_duration_since(sent.at));
            if activity == Activity::Steady && waited > config.stall_timeout.saturating_mul(pieces)
            {
                let detail = format!("a delta of {} bytes has not arrived", sent.bytes);
                return Err(Reason::new(Cause::Backlogged, detail));
            }
        } else if window.waited(now) > config.history.max(MAX_LAG) {
            self.stage = Stage::NeedsSnapshot;
        }
        Ok(())
    }

    /// Whether it needs a snapshot, and has not just had one.
    pub(super) fn awaits_snapshot(&self, now: Instant) -> bool {
        let rested = |last| now.saturating_duration_since(last) >= HEAL_INTERVAL;
        matches!(self.stage, Stage::NeedsSnapshot) && self.snapshot_at.is_none_or(rested)
    }

    pub(super) fn start_snapshot(&mut self, now: Instant, id: StateId) {
        (self.stage, self.snapshot_at) = (Stage::Encoding(id), Some(now));
    }

    /// Whether it follows the room, and has acknowledged a state lately.
    pub(super) fn is_keeping_up(&self, now: Instant) -> bool {
        self.stage.following().is_some_and(|window| window.waited(now) <= MAX_LAG)
    }

    /// Passes on a delta from the window's baseline as messages, or keeps it for this tick's datagrams.
    pub(super) fn send_delta(
        &mut self,
        now: Instant,
        id: StateId,
        delta: &Bytes,
        send: impl FnMut(Bytes),
    ) {
        let Stage::Following(window) = &mut self.stage else { return };
        let fits = delta.len() <= MAX_DATAGRAMS_PER_DELTA * DeltaPart::DATAGRAM_SPACE;
        let base = window.baseline().tick;
        self.has_news = false;
        match window.send(now, id, delta.len(), fits) {
            Channel::Datagrams => {
                self.parts.extend(DeltaPart::split(base, delta, DeltaPart::DATAGRAM_SPACE));
            }
            Channel::Messages => {
                self.last_datagram = None;
                let parts = DeltaPart::split(base, delta, DeltaPart::MESSAGE_SPACE);
                parts.map(|part| ServerMessage::Delta(id.tick, part).encode()).for_each(send);
            }
        }
    }

    /// A datagram that repeats the room's tick. It has no echo, since a client must not set its
    /// clock by a tick that is long past.
    pub(super) fn heartbeat(&self, frame: &Frame) -> Bytes {
        let seated = self.viewer.player.is_some_and(|player| frame.input(player).is_some());
        let (tick, late_inputs) = (frame.tick, self.late_inputs);
        StateDatagram { tick, echo: None, seated, late_inputs, part: None }.encode()
    }

    /// Passes on this tick's datagrams, if it has any. The frame was due at `deadline`.
    pub(super) fn send_datagrams(
        &mut self,
        frame: &Frame,
        deadline: Instant,
        mut send: impl FnMut(Bytes),
    ) {
        let input = self.viewer.player.and_then(|player| frame.input(player));
        self.late_inputs = self.late_inputs.wrapping_add(input.is_some_and(|it| it.late).into());
        let quiet = |last| frame.tick.since(last) >= self.rate.ticks(PULSE_INTERVAL);
        // A small datagram may pass where large ones vanish, and so tell their loss from a queue.
        let overdue = matches!(&self.stage, Stage::Following(it) if it.is_overdue(frame.tick));
        let bare = self.parts.is_empty() && self.last_datagram.is_none_or(quiet)
            || overdue && self.last_probe.is_none_or(quiet);
        if self.parts.is_empty() && !bare {
            return;
        }
        self.last_datagram = Some(frame.tick);
        let (tick, echo, late_inputs) = (frame.tick, self.echo.at(deadline), self.late_inputs);
        let mut carry = |part| {
            send(StateDatagram { tick, echo, seated: input.is_some(), late_inputs, part }.encode());
        };
        if bare {
            self.last_probe = Some(tick);
            carry(None);
        }
        self.parts.drain(..).map(Some).for_each(carry);
    }
}
