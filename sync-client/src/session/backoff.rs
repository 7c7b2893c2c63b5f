//! When to try again.

use std::time::Duration;

use twox_hash::XxHash3_64;
use web_time::Instant;

use crate::limits::{FIRST_RETRY_DELAY, MAX_BACKLOG, MAX_REDIRECT_DELAY, MAX_RETRY_DELAY};

pub(super) struct Backoff {
    /// The first failure since the client last played.
    failing_since: Option<Instant>,
    delay: Duration,
    /// The last poll, and how long after the one before it came.
    polled: Option<(Instant, Duration)>,
    /// Keeps the clients of a restarted server from all coming back in the same instant.
    random: u64,
}

impl Backoff {
    pub(super) fn new(seed: &[u8]) -> Self {
        Self {
            failing_since: None,
            polled: None,
            delay: FIRST_RETRY_DELAY,
            random: XxHash3_64::oneshot(seed),
        }
    }

    /// Time in which the game did not poll is no time in which the client tried.
    pub(super) fn note_poll(&mut self, now: Instant) {
        let gap = self.since_poll(now);
        self.polled = Some((now, gap));
        if let Some(since) = &mut self.failing_since {
            *since += gap.saturating_sub(MAX_RETRY_DELAY);
        }
    }

    /// Whether the game polls too seldom to be showing anything, as with a hidden window.
    pub(super) fn is_polled_seldom(&self, now: Instant) -> bool {
        self.polled.is_some_and(|(_, gap)| gap.max(self.since_poll(now)) > MAX_BACKLOG)
    }

    fn since_poll(&self, now: Instant) -> Duration {
        self.polled.map_or(Duration::ZERO, |(at, _)| now.saturating_duration_since(at))
    }

    pub(super) fn succeeded(&mut self) {
        (self.failing_since, self.delay) = (None, FIRST_RETRY_DELAY);
    }

    /// The server has said where to go, so there is little reason to wait.
    pub(super) fn hurry(&mut self) {
        self.delay = self.delay.min(MAX_REDIRECT_DELAY);
    }

    /// The time of the next attempt, unless the failures have gone on for `patience`.
    pub(super) fn failed(&mut self, now: Instant, patience: Duration) -> Option<Instant> {
        self.note_poll(now);
        self.random = XxHash3_64::oneshot(&self.random.to_le_bytes());
        let wait = self.delay.mul_f64(0.5 + self.random as f64 / u64::MAX as f64 / 2.0);
        self.delay = MAX_RETRY_DELAY.min(self.delay * 2);
        let since = *self.failing_since.get_or_insert(now);
        (now.saturating_duration_since(since) < patience).then(|| now + wait)
    }
}
