//! The states that one client has or may soon have, and whether it can take another.
//!
//! Nothing ever waits here to be sent. A state that a client has no room for is skipped, and the
//! next one covers it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use sync_protocol::{Tick, TickRate};

use super::views::StateId;
use crate::limits::{
    CALM_TIME, MAX_DELTA_BYTES_IN_FLIGHT, MAX_LOST_STATES, MAX_QUEUE_DELAY, MAX_STATE_GAP,
    MAX_UNACKNOWLEDGED_STATES,
};

/// How a delta travels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Channel {
    Datagrams,
    Messages,
}

pub(super) struct Sent {
    pub(super) id: StateId,
    pub(super) bytes: usize,
    pub(super) at: Instant,
    channel: Channel,
    /// Its datagrams have arrived or are lost, since the client has heard of its tick.
    settled: bool,
}

pub(super) struct Window {
    rate: TickRate,
    acknowledged: StateId,
    /// Since when states have been outstanding without any being acknowledged.
    waiting_since: Option<Instant>,
    /// What was sent after it, oldest first.
    sent: VecDeque<Sent>,
    heard: Tick,
    /// The ticks that it takes to hear back when no queue is in the way.
    round_trip: u64,
    /// A tick that was sent with nothing in flight, and so measures that anew.
    probe: Option<Tick>,
    /// States that have settled since the last acknowledged one.
    lost: u32,
    reliable_until: Tick,
    /// How many times the rate has been halved.
    slowdown: u32,
    /// Since when no queue has formed, or nothing while there is one.
    calm_since: Option<Tick>,
}

impl Window {
    pub(super) fn new(rate: TickRate, acknowledged: StateId) -> Self {
        Self {
            rate,
            acknowledged,
            waiting_since: None,
            sent: VecDeque::new(),
            heard: acknowledged.tick,
            round_trip: rate.ticks(MAX_QUEUE_DELAY),
            probe: None,
            lost: 0,
            reliable_until: Tick::ZERO,
            slowdown: 0,
            calm_since: Some(acknowledged.tick),
        }
    }

    pub(super) fn acknowledged(&self) -> StateId {
        self.acknowledged
    }

    pub(super) fn waiting_since(&self) -> Option<Instant> {
        self.waiting_since
    }

    /// How long the client has owed an acknowledgement and given none.
    pub(super) fn waited(&self, now: Instant) -> Duration {
        self.waiting_since.map_or(Duration::ZERO, |since| now.saturating_duration_since(since))
    }

    pub(super) fn states(&self) -> impl Iterator<Item = StateId> {
        self.sent.iter().map(|sent| sent.id).chain([self.acknowledged])
    }

    /// The deltas that are sure to arrive, and have not been acknowledged.
    pub(super) fn reliable(&self) -> impl Iterator<Item = &Sent> {
        self.sent.iter().filter(|sent| sent.channel == Channel::Messages)
    }

    /// The newest state that the client has or is sure to get, so that nothing large goes twice.
    pub(super) fn baseline(&self) -> StateId {
        self.reliable().last().map_or(self.acknowledged, |sent| sent.id)
    }

    /// Notes the newest tick that the client has heard of, and its newest state.
    pub(super) fn acknowledge(
        &mut self,
        (time, now): (Instant, Tick),
        heard: Tick,
        state: Option<Tick>,
    ) {
        if heard > self.heard {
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
                sent.settled = sent.id.tick <= heard;
                self.lost = self.lost.saturating_add((sent.settled && counts).into());
            }
        }
        if let Some(index) = self.sent.iter().position(|sent| Some(sent.id.tick) == state) {
            (self.acknowledged, self.lost) = (self.sent[index].id, 0);
            self.sent.drain(..=index);
            self.waiting_since = (!self.sent.is_empty()).then_some(time);
        }
    }

    /// Whether the client should have heard of a state in datagrams by now.
    pub(super) fn is_overdue(&self, now: Tick) -> bool {
        let overdue = |sent: &Sent| now.since(sent.id.tick) > self.round_trip + 1;
        self.in_flight().any(|sent| sent.channel == Channel::Datagrams && overdue(sent))
    }

    /// Halves the rate each time that a queue forms on the path, and doubles it after a calm.
    /// Returns how many of the client's states, `spacing` ticks apart, now make way for one.
    pub(super) fn pace(&mut self, now: Tick, spacing: u64) -> u64 {
        let allowed = 2 * self.round_trip + self.rate.ticks(MAX_QUEUE_DELAY);
        let queued = self.in_flight().next().is_some_and(|sent| now.since(sent.id.tick) > allowed);
        match (queued, self.calm_since) {
            (true, Some(_)) => {
                self.calm_since = None;
                let room = spacing << (self.slowdown + 1) <= self.rate.ticks(MAX_STATE_GAP);
                self.slowdown += u32::from(room);
            }
            (false, None) => self.calm_since = Some(now),
            (false, Some(since)) if now.since(since) >= self.rate.ticks(CALM_TIME) => {
                (self.calm_since, self.slowdown) = (Some(now), self.slowdown.saturating_sub(1));
            }
            _ => {}
        }
        1 << self.slowdown
    }

    /// Whether another state may go. While memory is short, only one at a time does.
    pub(super) fn make_room(&mut self, memory_is_short: bool) -> bool {
        let most = if memory_is_short { 1 } else { MAX_UNACKNOWLEDGED_STATES };
        while self.sent.len() >= most
            && let Some(index) = self.sent.iter().position(|sent| sent.settled)
        {
            self.sent.remove(index);
        }
        self.calm_since.is_some()
            && self.sent.len() < most
            && self.in_flight().map(|sent| sent.bytes).sum::<usize>() < MAX_DELTA_BYTES_IN_FLIGHT
    }

    pub(super) fn send_reliably_through(&mut self, tick: Tick) {
        self.reliable_until = self.reliable_until.max(tick + 1);
    }

    /// Notes a delta and chooses its channel. Datagrams that keep getting lost are given up for a while.
    pub(super) fn send(
        &mut self,
        at: Instant,
        id: StateId,
        bytes: usize,
        fits_datagrams: bool,
    ) -> Channel {
        if self.lost >= MAX_LOST_STATES {
            (self.lost, self.reliable_until) = (0, id.tick + self.rate.ticks(CALM_TIME));
        }
        if self.in_flight().next().is_none() {
            self.probe = Some(id.tick);
        }
        let channel = match fits_datagrams && id.tick >= self.reliable_until {
            true => Channel::Datagrams,
            false => Channel::Messages,
        };
        self.waiting_since.get_or_insert(at);
        self.sent.push_back(Sent { id, bytes, at, channel, settled: false });
        channel
    }

    fn in_flight(&self) -> impl Iterator<Item = &Sent> {
        self.sent.iter().filter(|sent| !sent.settled)
    }
}
