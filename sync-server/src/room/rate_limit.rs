//! A rate limit in ticks.

use sync_protocol::TickRate;

pub(super) struct TokenBucket {
    level: u64,
    burst: u64,
    per_tick: u64,
}

impl TokenBucket {
    pub(super) fn per_tick(per_tick: u64, burst: u64) -> Self {
        Self { level: burst, burst, per_tick }
    }

    /// Allows a second's worth at once.
    pub(super) fn per_second(per_second: u64, rate: TickRate) -> Self {
        Self::per_tick(per_second / u64::from(rate.get()), per_second)
    }

    pub(super) fn refill(&mut self, ticks: u64) {
        self.level = self.burst.min(self.level.saturating_add(self.per_tick.saturating_mul(ticks)));
    }

    pub(super) fn take(&mut self, cost: u64) -> bool {
        let enough = cost <= self.level;
        if enough {
            self.level -= cost;
        }
        enough
    }
}
