//! When each tick is due, and when the room must wake between ticks.

use std::time::Instant;

use sync_protocol::limits::PULSE_INTERVAL;
use sync_protocol::{Speed, Tick, TickRate};

use crate::limits::MAX_CATCH_UP;

/// Deadlines count from one origin, so lateness never adds up.
pub(super) struct Clock {
    rate: TickRate,
    speed: Speed,
    origin: (Tick, Instant),
    /// When the room last checked its timeouts and gave its clients a sign of life.
    last_wake: Instant,
}

impl Clock {
    pub(super) fn new(rate: TickRate, tick: Tick, now: Instant) -> Self {
        Self { rate, speed: Speed::NORMAL, origin: (tick, now), last_wake: now }
    }

    pub(super) fn deadline(&self, tick: Tick) -> Instant {
        self.origin.1 + self.speed.duration(self.rate, tick.since(self.origin.0))
    }

    /// Changes the time between the ticks after `last`.
    pub(super) fn set_speed(&mut self, last: Tick, speed: Speed) {
        if speed != self.speed {
            let next = last.max(self.origin.0);
            (self.origin, self.speed) = ((next, self.deadline(next)), speed);
        }
    }

    /// Lets the time up to `now` pass without `next` being late, because the room stands still.
    pub(super) fn hold(&mut self, next: Tick, now: Instant) {
        self.origin = (next, self.deadline(next).max(now));
    }

    /// The deadline of `next` if a tick is to run, or an earlier time if timeouts and heartbeats
    /// cannot wait so long.
    pub(super) fn next_wake(&self, next: Option<Tick>) -> Instant {
        let pulse = self.last_wake + PULSE_INTERVAL;
        next.map_or(pulse, |next| self.deadline(next).min(pulse))
    }

    pub(super) fn last_wake(&self) -> Instant {
        self.last_wake
    }

    pub(super) fn note_wake(&mut self, now: Instant) {
        self.last_wake = now;
    }

    /// If `tick` is hopelessly late, makes it due now and returns how many ticks' time was lost.
    pub(super) fn slip(&mut self, tick: Tick, now: Instant) -> Option<u64> {
        let late = now.saturating_duration_since(self.deadline(tick));
        (late > MAX_CATCH_UP).then(|| {
            self.origin = (tick, now);
            self.rate.ticks(late)
        })
    }
}
