//! When each tick is due, and when the room must wake between ticks.

use std::time::Instant;

use sync_protocol::limits::PULSE_INTERVAL;
use sync_protocol::{Tick, TickRate};

use crate::limits::MAX_CATCH_UP;

/// Deadlines count from one origin, so lateness never adds up.
pub(super) struct Clock {
    rate: TickRate,
    origin: (Tick, Instant),
    /// When the room last checked its timeouts and gave its clients a sign of life.
    last_wake: Instant,
}

impl Clock {
    pub(super) fn new(rate: TickRate, tick: Tick, now: Instant) -> Self {
        Self { rate, origin: (tick, now), last_wake: now }
    }

    pub(super) fn deadline(&self, tick: Tick) -> Instant {
        self.origin.1 + self.rate.duration(tick.since(self.origin.0))
    }

    /// The deadline of `next`, or an earlier time if timeouts and heartbeats cannot wait so long.
    pub(super) fn next_wake(&self, next: Tick) -> Instant {
        self.deadline(next).min(self.last_wake + PULSE_INTERVAL)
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
