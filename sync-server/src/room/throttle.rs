//! Slows a room down until its slowest player keeps up.

use std::time::Instant;

use sync_protocol::Speed;

use crate::limits::{SLOWDOWN_PERCENT, SPEEDUP_PERCENT, THROTTLE_INTERVAL};

/// It steers by whether the lag grows, not by its size. A speed in proportion to the lag would leave
/// the slow player trailing for good.
#[derive(Default)]
pub(super) struct Throttle {
    /// The share of the wanted speed that the room runs at.
    share: Speed,
    /// When it was last adjusted, and the worst lag then.
    last: Option<(Instant, u64)>,
}

impl Throttle {
    pub(super) fn apply(&self, wanted: Speed) -> Speed {
        Speed::percent(wanted.get() * self.share.get() / Speed::NORMAL.get())
    }

    pub(super) fn is_due(&self, now: Instant) -> bool {
        self.last.is_none_or(|(at, _)| now.saturating_duration_since(at) >= THROTTLE_INTERVAL)
    }

    pub(super) fn adjust(&mut self, now: Instant, worst_lag: u64, floor: Speed) {
        let lag_before = self.last.replace((now, worst_lag)).map_or(0, |(_, lag)| lag);
        let percent = match worst_lag {
            0 => self.share.get() + SPEEDUP_PERCENT,
            lag if lag >= lag_before => self.share.get() - SLOWDOWN_PERCENT,
            _ => self.share.get(),
        };
        self.share = Speed::percent(percent).max(floor).min(Speed::NORMAL);
    }
}
