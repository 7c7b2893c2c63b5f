//! What lasts from a welcome to the end of its connection: the clock, the inputs, and the
//! datagrams that carry them.

use std::time::Duration;

use bytes::Bytes;
use sync_protocol::limits::PULSE_INTERVAL;
use sync_protocol::wire::{ClientDatagram, ClientMessage, Protocol, Terms, Welcome};
use sync_protocol::{Cause, Game, Mode, Reason, Speed, Tick};
use web_time::Instant;

use super::clock::Clock;
use super::inputs::{InputSchedule, Inputs};
use super::output::{Output, Results};
use super::replication::{Poll, Replication};
use crate::{ClientConfig, Status};

pub(super) struct Connection {
    terms: Terms,
    clock: Clock,
    /// The room's speed, or nothing while it is paused.
    pace: Option<Speed>,
    /// Nothing for a spectator.
    inputs: Option<Inputs>,
    /// States come less often than frames, so a spectator answers each and is otherwise quiet.
    only_answers: bool,
    heard: Instant,
    /// More of a snapshot has come since the last poll. On TCP, datagrams may be far behind it.
    pub(super) is_snapshot_moving: bool,
    next_datagram: Instant,
    /// The tick and the state that the last datagram acknowledged.
    acknowledged: (Tick, Option<Tick>),
    /// The session's count of late inputs at the last poll.
    late_inputs: Option<u64>,
}

impl Connection {
    pub(super) fn new<G: Game>(now: Instant, terms: Terms, welcome: &Welcome) -> Self {
        Self {
            terms,
            clock: Clock::new(G::TICK_RATE, now),
            pace: Some(Speed::NORMAL),
            inputs: welcome.player.map(Inputs::new),
            only_answers: welcome.mode == Mode::State && welcome.player.is_none(),
            heard: now,
            is_snapshot_moving: false,
            next_datagram: now,
            acknowledged: (Tick::ZERO, None),
            late_inputs: None,
        }
    }

    pub(super) fn inputs(&self) -> Option<&Inputs> {
        self.inputs.as_ref()
    }

    pub(super) fn pace(&self) -> Option<Speed> {
        self.pace
    }

    pub(super) fn set_pace(&mut self, now: Instant, pace: Option<Speed>) {
        if std::mem::replace(&mut self.pace, pace).is_none() {
            self.clock.restart();
        }
        pace.into_iter().for_each(|speed| self.clock.set_speed(now, speed));
    }

    /// Tells the server, if it can be told, that the game may not poll for this long.
    pub(super) fn announce_silence<G: Game>(&mut self, time: Duration, out: &mut Results<G>) {
        if self.terms.protocol >= Protocol::V2 {
            out.outputs.push_back(Output::Message(ClientMessage::Silence(time).encode()));
        }
    }

    pub(super) fn read_datagram<G: Game>(
        &mut self,
        arrived: Instant,
        bytes: Bytes,
        mode: &mut dyn Replication<G>,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        self.heard = self.heard.max(arrived);
        mode.read_datagram(arrived, bytes, &mut self.clock, out)
    }

    /// Takes the inputs that are due, and sends a datagram if there is news or it is time for one.
    pub(super) fn send_input<G: Game>(
        &mut self,
        now: Instant,
        input: impl FnMut(Tick) -> G::Input,
        mode: &mut dyn Replication<G>,
        config: &ClientConfig,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        if std::mem::take(&mut self.is_snapshot_moving) {
            self.heard = self.heard.max(now);
        }
        let silence = now.saturating_duration_since(self.heard);
        if config.timeouts_with(self.terms.silence).is_over(silence) {
            return Err(Cause::TimedOut.into());
        }
        let ((received, gap), live) = (mode.received(), mode.is_live());
        let playing = self.inputs().is_none_or(|inputs| inputs.first().is_some());
        self.clock.advance(now, config, live && playing);
        let schedule = match self.pace {
            Some(_) => self.clock.input_schedule(config),
            // A paused room takes no input, but for the one that seats a player.
            None => (mode.status(self.inputs()) == Status::Entering).then(|| InputSchedule {
                due: received + 1,
                risky: received,
                too_late: received,
            }),
        };
        let receipt = mode.input_receipt();
        let claims = !G::REWIND.is_zero() && config.claims && self.terms.protocol >= Protocol::V2;
        let claim = claims.then(|| mode.claim()).flatten();
        let fresh = match (self.inputs.as_mut().filter(|_| live), schedule) {
            (Some(inputs), Some(schedule)) => {
                inputs.take(schedule, receipt.closed, claim, input)?
            }
            _ => false,
        };
        let (quiet, news) = (self.only_answers && live, (received, mode.have()));
        if fresh || quiet && news != self.acknowledged || now >= self.next_datagram {
            self.next_datagram = now + heartbeat::<G>(quiet, fresh);
            self.acknowledged = news;
            let to_send = |own: &Inputs| own.to_send(self.terms.protocol, received, receipt.used);
            let arrival = mode.newest_arrival().filter(|_| self.terms.protocol >= Protocol::V2);
            let inputs = self.inputs().map_or_else(Vec::new, to_send);
            let datagram = ClientDatagram {
                received,
                gap,
                stamp: self.clock.stamp(now),
                progress: mode.take_progress(),
                ack_delay: arrival.map(|arrived| now.saturating_duration_since(arrived)),
                newest_input: self.inputs().and_then(Inputs::newest).unwrap_or(received),
                claims: self.inputs().map_or_else(Vec::new, |own| own.claims(inputs.len())),
                inputs,
            };
            out.outputs.push_back(Output::Datagram(datagram.encode()));
        }
        Ok(())
    }

    /// Brings what is shown to the present.
    pub(super) fn advance<G: Game>(
        &mut self,
        mode: &mut dyn Replication<G>,
        config: &ClientConfig,
        in_budget: &mut dyn FnMut() -> bool,
        out: &mut Results<G>,
    ) -> Result<(), Reason> {
        out.stats.round_trip = self.clock.round_trip();
        if self
            .late_inputs
            .replace(out.stats.late_inputs)
            .is_some_and(|it| it < out.stats.late_inputs)
        {
            self.clock.observe_loss();
        }
        let (clock, own) = (&mut self.clock, self.inputs.as_ref());
        let poll = Poll { clock, own, config, in_budget };
        let shown = match self.pace {
            Some(_) => mode.advance(poll, out)?,
            None => mode.play_out(poll, true, out).map(|_| None)?,
        };
        if let Some(own) = &mut self.inputs {
            if let Some(shown) = shown {
                out.stats.input_delay = own.newest().map_or(0, |newest| newest.since(shown));
            }
            own.forget(mode.input_receipt());
        }
        Ok(())
    }

    /// As [`Replication::play_out`], after a goodbye.
    pub(super) fn play_out<G: Game>(
        &mut self,
        mode: &mut dyn Replication<G>,
        (config, in_budget): (&ClientConfig, &mut dyn FnMut() -> bool),
        rewind: bool,
        out: &mut Results<G>,
    ) -> Result<bool, Reason> {
        let (clock, own) = (&mut self.clock, self.inputs.as_ref());
        mode.play_out(Poll { clock, own, config, in_budget }, rewind, out)
    }
}

/// How long to wait for the next input or state to bring a datagram, before sending one anyway.
fn heartbeat<G: Game>(is_quiet: bool, has_sent_input: bool) -> Duration {
    match (is_quiet, has_sent_input) {
        (true, _) => 2 * PULSE_INTERVAL,
        (false, true) => G::TICK_RATE.duration(2),
        (false, false) => G::TICK_RATE.duration(1),
    }
}
