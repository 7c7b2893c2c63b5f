//! Cubic, with a floor under its window while the path shows no queue.
//!
//! Cubic takes every loss for congestion. On a radio link that loses one packet in twenty, its
//! window shrinks to a few packets, and a small snapshot takes seconds. Real congestion also
//! raises the round-trip time or loses everything for a while; either removes the floor.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::congestion::{Controller, ControllerFactory, CubicConfig};
use quinn_proto::RttEstimator;

/// The first window and the floor: about 4 Mbit/s at a round trip of 100 ms.
const FLOOR_BYTES: u64 = 48 << 10;

/// How far above one and a half times its minimum the round trip may be without meaning a queue.
const JITTER_ALLOWANCE: Duration = Duration::from_millis(20);

/// How long the floor stays away after a sign of congestion.
const BACK_OFF: Duration = Duration::from_secs(1);

pub(super) struct Factory;

impl ControllerFactory for Factory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        let mut cubic = CubicConfig::default();
        cubic.initial_window(FLOOR_BYTES);
        Box::new(FlooredCubic { cubic: Arc::new(cubic).build(now, mtu), congested_at: None })
    }
}

struct FlooredCubic {
    cubic: Box<dyn Controller>,
    congested_at: Option<Instant>,
}

impl Controller for FlooredCubic {
    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet: u64) {
        self.cubic.on_sent(now, bytes, last_packet);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, idle: bool, rtt: &RttEstimator) {
        if rtt.get() > rtt.min() * 3 / 2 + JITTER_ALLOWANCE {
            self.congested_at = Some(now);
        }
        self.congested_at.take_if(|at| now.saturating_duration_since(*at) > BACK_OFF);
        self.cubic.on_ack(now, sent, bytes, idle, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, idle: bool, largest: Option<u64>) {
        self.cubic.on_end_acks(now, in_flight, idle, largest);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost: u64) {
        // No lost bytes means that a router marked the packet, which is never random.
        if persistent || lost == 0 {
            self.congested_at = Some(now);
        }
        self.cubic.on_congestion_event(now, sent, persistent, lost);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.cubic.on_mtu_update(mtu);
    }

    fn window(&self) -> u64 {
        self.cubic.window().max(if self.congested_at.is_some() { 0 } else { FLOOR_BYTES })
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { cubic: self.cubic.clone_box(), congested_at: self.congested_at })
    }

    fn initial_window(&self) -> u64 {
        FLOOR_BYTES
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_loss_keeps_the_floor_and_persistent_loss_removes_it() {
        let start = Instant::now();
        let at = |second| start + Duration::from_secs(second);
        let mut controller = Arc::new(Factory).build(start, 1200);
        for second in 1..20 {
            controller.on_congestion_event(at(second), at(second), false, 1200);
        }
        assert_eq!(controller.window(), FLOOR_BYTES);
        controller.on_congestion_event(at(20), at(20), true, 1200);
        assert!(controller.window() < FLOOR_BYTES / 10);
    }
}
