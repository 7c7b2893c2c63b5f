//! Spaces a client's states, so that they keep to its budget and to what its link delivers.

use std::time::{Duration, Instant};

use sync_protocol::limits::PULSE_INTERVAL;
use sync_protocol::wire::DeltaPart;

use super::budget::Allowance;
use super::congestion::{Congestion, Delivery, PACKET_OVERHEAD};
use crate::limits::MAX_STATE_GAP;

const PACKET_BYTES: usize = DeltaPart::DATAGRAM_SPACE + PACKET_OVERHEAD;

pub(super) struct Pacer {
    /// In bytes a second.
    budget: Option<f64>,
    /// The time between the client's states while nothing holds them up.
    interval: Duration,
    congestion: Congestion,
    /// When all that was sent will have left, at the allowed rate.
    idle_at: Instant,
    /// When the next state goes at the latest, so that events cannot crowd states out.
    due_by: Instant,
}

impl Pacer {
    pub(super) fn new(now: Instant, interval: Duration, budget: Option<u64>) -> Self {
        let budget = budget.map(|bytes| bytes as f64);
        Self { budget, interval, congestion: Congestion::default(), idle_at: now, due_by: now }
    }

    /// In bytes a second.
    fn rate(&self) -> Option<f64> {
        self.budget.into_iter().chain(self.congestion.limit()).reduce(f64::min)
    }

    /// Whether a state may leave now, rather than at the next chance.
    pub(super) fn is_ready(&self, now: Instant) -> bool {
        self.idle_at.min(self.due_by) <= now + self.interval / 2 || self.rate().is_none()
    }

    /// What a state that leaves now may hold, if an acknowledgement takes `round_trip`.
    pub(super) fn allowance(&self, now: Instant, round_trip: Duration) -> Option<Allowance> {
        let (rate, gap) = (self.rate()?, self.gap());
        let time = (now + gap).saturating_duration_since(self.idle_at.max(now));
        let gross = (rate * time.as_secs_f64()) as usize;
        let bytes = gross.saturating_sub(gross.div_ceil(PACKET_BYTES) * PACKET_OVERHEAD);
        let repeats = round_trip.div_duration_f64(gap).max(1.0);
        Some(Allowance { bytes, new_bytes: (bytes as f64 / repeats) as usize, gap })
    }

    /// The time between states that cannot hold every change.
    ///
    /// Each state pays for its headers, and repeats all that is not acknowledged. So at a low rate,
    /// fewer and larger states refresh more objects: up to a packet each, and down to ten a second.
    pub(super) fn gap(&self) -> Duration {
        let filling = self.rate().map_or(0.0, |rate| PACKET_BYTES as f64 / rate);
        let filling = Duration::from_secs_f64(filling).min(PULSE_INTERVAL);
        self.interval * (filling.div_duration_f64(self.interval) as u32).max(1)
    }

    /// Counts a state that was sent, and whether it had every change.
    pub(super) fn note_state(&mut self, now: Instant, bytes: usize, is_whole: bool) {
        self.charge(now, bytes);
        self.due_by = now + MAX_STATE_GAP.max(2 * self.interval);
        if !is_whole {
            self.idle_at = self.idle_at.max(now + self.gap());
        }
    }

    /// Counts bytes that were sent.
    pub(super) fn charge(&mut self, now: Instant, bytes: usize) {
        let Some(rate) = self.rate() else { return };
        // States leave only at ticks, so the next state makes up for this one's wait.
        let start = self.idle_at.max(now.checked_sub(self.interval / 2).unwrap_or(now));
        let takes = Duration::from_secs_f64(bytes as f64 / rate);
        self.idle_at = (start + takes).min(now + MAX_STATE_GAP.max(2 * self.interval));
    }

    pub(super) fn observe(&mut self, now: Instant, delivery: Delivery) {
        if let Some(pause) = self.congestion.observe(delivery) {
            self.idle_at = self.idle_at.max(now + pause.min(MAX_STATE_GAP));
        }
    }
}
