//! Puts one client's deltas in datagrams and messages, and tells it the room's clock.

use std::time::Instant;

use bytes::Bytes;
use sync_protocol::limits::PULSE_INTERVAL;
use sync_protocol::wire::{DeltaPart, Frame, ServerMessage, Stamp, StateDatagram};
use sync_protocol::{Game, PlayerId, Tick};

use super::window::Channel;
use crate::room::output::{ConnectionId, Output};
use crate::room::replication::Context;
use crate::room::replication::echo::Echo;

pub(super) struct Downlink {
    connection: ConnectionId,
    player: Option<PlayerId>,
    echo: Echo,
    late_inputs: u8,
    /// The ticks of the last datagram, and of the last one without a piece.
    last_datagram: Option<Tick>,
    last_probe: Option<Tick>,
    /// What waits for the tick thread to send it.
    messages: Vec<Bytes>,
    parts: Vec<DeltaPart>,
}

impl Downlink {
    pub(super) fn new(connection: ConnectionId, player: Option<PlayerId>) -> Self {
        let (echo, late_inputs, last_datagram, last_probe, messages, parts) = Default::default();
        Self { connection, player, echo, late_inputs, last_datagram, last_probe, messages, parts }
    }

    pub(super) fn note_stamp(&mut self, stamp: Stamp, now: Instant) {
        self.echo.note(stamp, now);
    }

    /// Queues the delta from `baseline` to the present `tick`.
    pub(super) fn push(&mut self, channel: Channel, [baseline, tick]: [Tick; 2], delta: &Bytes) {
        match channel {
            Channel::Datagrams => {
                self.parts.extend(DeltaPart::split(baseline, delta, DeltaPart::DATAGRAM_SPACE));
            }
            Channel::Messages => {
                self.last_datagram = None;
                let parts = DeltaPart::split(baseline, delta, DeltaPart::MESSAGE_SPACE);
                self.messages.extend(parts.map(|part| ServerMessage::Delta(tick, part).encode()));
            }
        }
    }

    /// Sends what is queued after a tick that was due at `deadline`, or else a pulse if one is due.
    ///
    /// While a state `is_overdue`, small datagrams go as well. They may pass where large ones
    /// vanish, and so tell loss from a queue.
    pub(super) fn send_tick<G: Game>(
        &mut self,
        cx: &mut Context<G>,
        deadline: Instant,
        is_overdue: bool,
    ) {
        let (tick, frame) = (cx.tick(), &cx.simulation.frame);
        let is_late = self.player.and_then(|player| frame.input(player)).is_some_and(|it| it.late);
        self.late_inputs = self.late_inputs.wrapping_add(is_late.into());
        let is_quiet = |last| tick.since(last) >= G::TICK_RATE.ticks(PULSE_INTERVAL);
        let bare = self.parts.is_empty() && self.last_datagram.is_none_or(is_quiet)
            || is_overdue && self.last_probe.is_none_or(is_quiet);
        if bare || !self.parts.is_empty() {
            self.last_datagram = Some(tick);
        }
        if bare {
            self.last_probe = Some(tick);
        }
        self.send(cx, self.echo.at(deadline), bare);
    }

    /// Sends what is queued, and a datagram without a piece if `bare`. Between ticks there is no
    /// `echo`, since a client must not set its clock by a tick that is long past.
    pub(super) fn send<G: Game>(&mut self, cx: &mut Context<G>, echo: Option<Stamp>, bare: bool) {
        let (to, late_inputs) = (self.connection, self.late_inputs);
        cx.outputs.extend(self.messages.drain(..).map(|message| Output::Message(to, message)));
        let frame: &Frame = &cx.simulation.frame;
        let seated = self.player.is_some_and(|player| frame.input(player).is_some());
        for part in bare.then_some(None).into_iter().chain(self.parts.drain(..).map(Some)) {
            let datagram = StateDatagram { tick: frame.tick, echo, seated, late_inputs, part };
            cx.outputs.push_back(Output::Datagram(to, datagram.encode()));
        }
    }
}
