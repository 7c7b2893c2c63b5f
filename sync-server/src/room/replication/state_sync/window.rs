//! The states that one client has or may soon have, and whether it can take another.
//!
//! Nothing ever waits here to be sent. A state that a client has no room for is skipped, and the
//! next one covers it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use sync_protocol::wire::{ClientDatagram, Progress};
use sync_protocol::{Tick, TickRate};

use super::congestion::{Delivery, PACKET_OVERHEAD, with_headers};
use super::view::State;
use crate::limits::{
    CALM_TIME, MAX_DELTA_BYTES_IN_FLIGHT, MAX_LOST_STATES, MAX_QUEUE_DELAY,
    MAX_UNACKNOWLEDGED_STATES,
};

/// How a delta travels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Channel {
    Datagrams,
    Messages,
}

pub(super) struct Sent {
    state: State,
    pub(super) bytes: usize,
    pub(super) at: Instant,
    channel: Channel,
    /// Its datagrams have arrived or are lost, since the client has heard of its tick.
    settled: bool,
}

impl Channel {
    /// What a delta takes of a link. One in messages needs a datagram as well, for the clock.
    pub(super) fn wire_bytes(self, delta: usize) -> usize {
        with_headers(delta) + if self == Self::Messages { PACKET_OVERHEAD } else { 0 }
    }
}

impl Sent {
    fn wire_bytes(&self) -> usize {
        self.channel.wire_bytes(self.bytes)
    }
}

pub(super) struct Window {
    rate: TickRate,
    acknowledged: State,
    /// Since when states have been outstanding without any being acknowledged.
    waiting_since: Option<Instant>,
    /// What was sent after it, oldest first.
    sent: VecDeque<Sent>,
    heard: Tick,
    /// The ticks that it takes to hear back when no queue is in the way.
    round_trip: u64,
    /// The ticks that it took for the last state, which is larger than a probe and may have queued.
    state_round_trip: u64,
    /// A tick that was sent with nothing in flight, and so measures that anew.
    probe: Option<Tick>,
    /// States that have settled since the last acknowledged one.
    lost: u32,
    reliable_until: Tick,
}

impl Window {
    pub(super) fn new(rate: TickRate, acknowledged: State) -> Self {
        Self {
            rate,
            waiting_since: None,
            sent: VecDeque::new(),
            heard: acknowledged.tick,
            round_trip: rate.ticks(MAX_QUEUE_DELAY),
            state_round_trip: 0,
            probe: None,
            lost: 0,
            reliable_until: Tick::ZERO,
            acknowledged,
        }
    }

    pub(super) fn acknowledged(&self) -> &State {
        &self.acknowledged
    }

    pub(super) fn newest(&self) -> &State {
        self.sent.back().map_or(&self.acknowledged, |sent| &sent.state)
    }

    /// About how long it takes until a state can be a baseline.
    pub(super) fn round_trip(&self) -> Duration {
        self.rate.duration(self.round_trip.max(self.state_round_trip) + 1)
    }

    pub(super) fn waiting_since(&self) -> Option<Instant> {
        self.waiting_since
    }

    /// How long the client has owed an acknowledgement and given none.
    pub(super) fn waited(&self, now: Instant) -> Duration {
        self.waiting_since.map_or(Duration::ZERO, |since| now.saturating_duration_since(since))
    }

    pub(super) fn states(&self) -> impl Iterator<Item = &State> {
        self.sent.iter().map(|sent| &sent.state).chain([&self.acknowledged])
    }

    /// The deltas that are sure to arrive, and have not been acknowledged.
    pub(super) fn reliable(&self) -> impl Iterator<Item = &Sent> {
        self.sent.iter().filter(|sent| sent.channel == Channel::Messages)
    }

    /// The newest state that the client has or is sure to get, so that nothing large goes twice.
    pub(super) fn baseline(&self) -> &State {
        self.reliable().last().map_or(&self.acknowledged, |sent| &sent.state)
    }

    /// Takes a datagram that arrived with the room at `tick`. If it acknowledges a new state,
    /// returns how that was delivered.
    pub(super) fn acknowledge(
        &mut self,
        now: Instant,
        tick: Tick,
        datagram: &ClientDatagram,
    ) -> Option<Delivery> {
        self.settle(tick, datagram.received);
        let is_named = |sent: &Sent| Progress::Simulated(sent.state.tick) == datagram.progress;
        let index = self.sent.iter().position(is_named)?;
        let bytes = |channel| -> usize {
            let skipped = self.sent.range(..index).filter(|sent| sent.channel == channel);
            skipped.map(Sent::wire_bytes).sum()
        };
        let Sent { state, at, .. } = &self.sent[index];
        let (elapsed, delay) = (now.saturating_duration_since(*at), datagram.ack_delay);
        let delivery = Delivery {
            sent: *at,
            acknowledged: *at + elapsed.saturating_sub(delay.unwrap_or_default()),
            uncertainty: delay.map_or(self.rate.duration(1), |_| Duration::ZERO),
            size: self.sent[index].wire_bytes(),
            preceding: bytes(Channel::Messages),
            skipped: bytes(Channel::Datagrams),
        };
        self.state_round_trip = tick.since(state.tick);
        (self.acknowledged, self.lost) = (state.clone(), 0);
        self.sent.drain(..=index);
        self.waiting_since = (!self.sent.is_empty()).then_some(now);
        Some(delivery)
    }

    /// Notes the newest tick that the client has heard of.
    fn settle(&mut self, now: Tick, heard: Tick) {
        if heard <= self.heard {
            return;
        }
        self.heard = heard;
        self.round_trip = match self.probe.take_if(|probe| *probe <= heard) {
            Some(_) => now.since(heard),
            None => now.since(heard).min(self.round_trip),
        };
        // A delta that waits for its baseline is not lost.
        let counts = self.reliable().next().is_none();
        for sent in
            self.sent.iter_mut().filter(|it| it.channel == Channel::Datagrams && !it.settled)
        {
            sent.settled = sent.state.tick <= heard;
            self.lost = self.lost.saturating_add((sent.settled && counts).into());
        }
    }

    /// Whether the client should have heard of a state in datagrams by now.
    pub(super) fn is_overdue(&self, now: Tick) -> bool {
        let usual = self.round_trip.max(self.state_round_trip);
        let overdue = |sent: &Sent| now.since(sent.state.tick) > usual + 1;
        self.in_flight().any(|sent| sent.channel == Channel::Datagrams && overdue(sent))
    }

    /// Whether another state may go. None does while an earlier one is long overdue, and while
    /// memory is short only one at a time does.
    pub(super) fn make_room(&mut self, now: Tick, is_short_of_memory: bool) -> bool {
        let most = if is_short_of_memory { 1 } else { MAX_UNACKNOWLEDGED_STATES };
        while self.sent.len() >= most
            && let Some(index) = self.sent.iter().position(|sent| sent.settled)
        {
            self.sent.remove(index);
        }
        let allowed = 2 * self.round_trip + self.rate.ticks(MAX_QUEUE_DELAY);
        self.in_flight().next().is_none_or(|sent| now.since(sent.state.tick) <= allowed)
            && self.sent.len() < most
            && self.in_flight().map(|sent| sent.bytes).sum::<usize>() < MAX_DELTA_BYTES_IN_FLIGHT
    }

    /// Notes a delta and chooses its channel. Datagrams that keep getting lost are given up for a while.
    pub(super) fn send(
        &mut self,
        at: Instant,
        state: State,
        bytes: usize,
        may_be_lost: bool,
    ) -> Channel {
        if self.lost >= MAX_LOST_STATES {
            (self.lost, self.reliable_until) = (0, state.tick + self.rate.ticks(CALM_TIME));
        }
        if self.in_flight().next().is_none() {
            self.probe = Some(state.tick);
        }
        let channel = match may_be_lost && state.tick >= self.reliable_until {
            true => Channel::Datagrams,
            false => Channel::Messages,
        };
        self.waiting_since.get_or_insert(at);
        self.sent.push_back(Sent { state, bytes, at, channel, settled: false });
        channel
    }

    pub(super) fn resend_newest_reliably(&mut self) -> Channel {
        if let Some(sent) = self.sent.back_mut() {
            (sent.channel, sent.settled) = (Channel::Messages, false);
        }
        Channel::Messages
    }

    fn in_flight(&self) -> impl Iterator<Item = &Sent> {
        self.sent.iter().filter(|sent| !sent.settled)
    }
}
