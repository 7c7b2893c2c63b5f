//! When to try again.

use std::time::Duration;

use twox_hash::XxHash3_64;
use web_time::Instant;

use crate::limits::{FIRST_RETRY_DELAY, MAX_REDIRECT_DELAY, MAX_RETRY_DELAY};

pub(super) struct Backoff {
    /// The first failure since the client last played.
    failing_since: Option<Instant>,
    delay: Duration,
    /// Keeps the clients of a restarted server from all coming back in the same instant.
    random: u64,
}

impl Backoff {
    pub(super) fn new(seed: &[u8]) -> Self {
        Self { failing_since: None, delay: FIRST_RETRY_DELAY, random: XxHash3_64::oneshot(seed) }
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
        self.random = XxHash3_64::oneshot(&self.random.to_le_bytes());
        let wait = self.delay.mul_f64(0.5 + self.random as f64 / u64::MAX as f64 / 2.0);
        self.delay = MAX_RETRY_DELAY.min(self.delay * 2);
        let since = *self.failing_since.get_or_insert(now);
        (now.saturating_duration_since(since) < patience).then(|| now + wait)
    }
}
