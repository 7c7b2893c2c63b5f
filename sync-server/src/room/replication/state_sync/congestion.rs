//! Estimates how many bytes a second a client's link can take, from when its states arrive.
//!
//! A link has no limit until its round trip shows a queue that stays. While there is a queue the
//! link is full, so the rate at which states arrive is its capacity. The limit then starts a little
//! below that and creeps up until the queue shows again: so slowly that the client's jitter buffer
//! follows without a stall. It rises fast only on evidence that the link has become faster.
//!
//! Loss alone lowers nothing, since a radio link loses packets at any rate.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use sync_protocol::wire::DeltaPart;

use crate::limits::MIN_LINK_RATE;

/// By how many seconds the delay must change, beyond its noise, to mean anything.
const SIGNIFICANT_DELAY: f64 = 0.02;

/// The most seconds that count as jitter, and the share of the jitter that outlasts a delivery.
const MAX_JITTER: f64 = 0.2;
const JITTER_DECAY: f64 = 0.97;

/// A queue must show in this many deliveries in a row, and for this long.
const QUEUE_SAMPLES: usize = 4;
const QUEUE_TIME: Duration = Duration::from_millis(150);

/// The seconds of a queue that are left to drain under the new limit. A pause drains the rest.
const TOLERATED_QUEUE: f64 = 0.1;

/// The longest time over which the capacity is measured.
const MEASURING_TIME: Duration = Duration::from_millis(1500);

/// The share of the capacity at which a limit starts, and by how much that grows each second.
const FIRST_SHARE: f64 = 0.9;
const GROWTH: f64 = 0.006;

/// From this share on, the old capacity was wrong, and the limit doubles each second.
const OUTGROWN_SHARE: f64 = 1.15;

/// At this share, the limit is lifted.
const LIFTED_SHARE: f64 = 1000.0;

/// About what IP, UDP, QUIC and the datagram's own header add to a piece of a delta.
pub(super) const PACKET_OVERHEAD: usize = 76;

/// What so many bytes of a delta or of events take of a link.
pub(super) fn with_headers(bytes: usize) -> usize {
    bytes + bytes.div_ceil(DeltaPart::DATAGRAM_SPACE) * PACKET_OVERHEAD
}

/// The acknowledgement of one state. Sizes include packet headers.
#[derive(Clone, Copy)]
pub(super) struct Delivery {
    pub(super) sent: Instant,
    pub(super) acknowledged: Instant,
    /// How much of the time in between the client may have spent waiting to acknowledge.
    pub(super) uncertainty: Duration,
    pub(super) size: usize,
    /// What was sent between the last acknowledged state and this one: reliably, and in datagrams
    /// that may have been lost.
    pub(super) preceding: usize,
    pub(super) skipped: usize,
}

#[derive(Clone, Copy)]
struct Sample {
    delivery: Delivery,
    /// The seconds of its round trip, without those that its size explains.
    delay: f64,
}

struct Limit {
    /// In bytes a second.
    capacity: f64,
    /// How much of it may be used now.
    share: f64,
    since: Instant,
}

#[derive(Default)]
pub(super) struct Congestion {
    /// Since the limit was last set.
    recent: VecDeque<Sample>,
    /// How many of the newest of those had to wait in a queue.
    queued: usize,
    /// The lowest delay since the limit was last set, and when a queue was last seen to drain.
    lowest: Option<(f64, Instant)>,
    /// The largest recent fall of the delay. Rises do not count, since they may be a queue.
    jitter: f64,
    limit: Option<Limit>,
}

impl Congestion {
    /// In bytes a second.
    pub(super) fn limit(&self) -> Option<f64> {
        self.limit.as_ref().map(|limit| limit.capacity * limit.share)
    }

    /// Takes an acknowledgement. If that lowers the limit, returns how long to pause.
    pub(super) fn observe(&mut self, delivery: Delivery) -> Option<Duration> {
        // What was sent under an earlier limit says nothing about this one.
        if self.limit.as_ref().is_some_and(|limit| delivery.sent <= limit.since) {
            return None;
        }
        let now = delivery.acknowledged;
        let sending = self.known_capacity().map_or(0.0, |it| delivery.size as f64 / it.capacity);
        let delay = seconds(delivery.sent, now) - sending;
        let precision = SIGNIFICANT_DELAY + delivery.uncertainty.as_secs_f64();
        let threshold = precision.max(SIGNIFICANT_DELAY + self.jitter);
        let (lowest, drained) = *self.lowest.get_or_insert((delay, now));
        if let Some(last) = self.recent.back().copied() {
            let fall = last.delay - delay;
            self.jitter = (self.jitter * JITTER_DECAY).max(fall.min(MAX_JITTER));
            // The queue of a link that is too slow does not shrink.
            self.queued *= usize::from(fall < precision);
            let is_faster = delay + precision < lowest && now > drained + MEASURING_TIME;
            let knew_capacity = self.known_capacity().is_some();
            self.grow(seconds(last.delivery.acknowledged, now), is_faster);
            if knew_capacity && self.known_capacity().is_none() {
                self.forget_samples();
                return None;
            }
        }
        if delay < lowest {
            let is_draining = delay + SIGNIFICANT_DELAY / 10.0 < lowest;
            self.lowest = Some((delay, if is_draining { now } else { drained }));
        }
        self.queued = if delay > lowest + threshold { self.queued + 1 } else { 0 };
        self.remember(Sample { delivery, delay });
        self.has_queue(lowest, threshold).then(|| {
            self.lower_limit(now);
            Duration::from_secs_f64((delay - lowest - TOLERATED_QUEUE).max(0.0))
        })
    }

    /// The limit, unless it has outgrown the capacity that it was set for.
    fn known_capacity(&self) -> Option<&Limit> {
        self.limit.as_ref().filter(|limit| limit.share < OUTGROWN_SHARE)
    }

    /// Delays that allow for one capacity cannot be compared with those that allow for another.
    fn forget_samples(&mut self) {
        self.recent.clear();
        (self.queued, self.lowest) = (0, None);
    }

    fn remember(&mut self, sample: Sample) {
        self.recent.push_back(sample);
        let age = |it: &Sample| seconds(it.delivery.acknowledged, sample.delivery.acknowledged);
        while self.recent.len() > QUEUE_SAMPLES + 1
            && age(&self.recent[0]) > MEASURING_TIME.as_secs_f64()
        {
            self.recent.pop_front();
        }
        self.queued = self.queued.min(self.recent.len() - 1);
    }

    fn grow(&mut self, seconds: f64, is_faster: bool) {
        let Some(limit) = &mut self.limit else { return };
        // A silence tells nothing about the link.
        let seconds = seconds.min(MEASURING_TIME.as_secs_f64());
        match limit.share {
            ..OUTGROWN_SHARE if is_faster => limit.share = OUTGROWN_SHARE,
            ..OUTGROWN_SHARE => limit.share += GROWTH * seconds,
            ..LIFTED_SHARE => limit.share *= seconds.exp2(),
            _ => self.limit = None,
        }
    }

    /// A longer route or larger states raise the delay too, but only once. So unless the limit has
    /// reached the known capacity, the queue must also be seen to grow or to overflow.
    fn has_queue(&self, lowest: f64, threshold: f64) -> bool {
        if self.queued < QUEUE_SAMPLES {
            return false;
        }
        let run = || self.recent.range(self.recent.len() - self.queued..);
        let (Some(first), Some(last)) = (run().next(), run().next_back()) else { return false };
        let is_expected = self.known_capacity().is_some_and(|limit| limit.share >= 1.0);
        let middle = run().nth(self.queued / 2).unwrap_or(first).delay;
        let grows = (middle - first.delay).min(last.delay - middle) > threshold / 2.0;
        let overflows = run().filter(|it| it.delivery.skipped > 0).count() * 2 > self.queued;
        let is_long = last.delay > lowest + 2.0 * TOLERATED_QUEUE;
        last.delivery.acknowledged >= first.delivery.acknowledged + QUEUE_TIME
            && (is_expected || grows || overflows || is_long)
    }

    fn lower_limit(&mut self, now: Instant) {
        // Under a limit that has only crept up, the link was full before the queue showed, and the
        // longer measurement is the more exact one.
        let has_crept = self.known_capacity().is_some();
        let [short, long] = [self.recent.len() - 1 - self.queued, 0].map(|at| self.rate_since(at));
        let capacity = if has_crept && short > long * FIRST_SHARE { long } else { short };
        self.limit = Some(Limit { capacity, share: FIRST_SHARE, since: now });
        self.forget_samples();
    }

    /// The bytes a second that have arrived since one of the recent samples.
    ///
    /// A state that went unacknowledged may have been lost in part, or only its acknowledgement
    /// may. It counts as delivered, since too high a limit shows at once and too low a one does not.
    fn rate_since(&self, first: usize) -> f64 {
        let deliveries = || self.recent.range(first..).map(|sample| sample.delivery);
        let (mut all, mut certain) = ((0, 0.0), (0, 0.0));
        for (last, it) in deliveries().zip(deliveries().skip(1)) {
            let time = seconds(last.acknowledged, it.acknowledged);
            all = (all.0 + it.preceding + it.size + it.skipped, all.1 + time);
            if it.skipped == 0 {
                certain = (certain.0 + it.preceding + it.size, certain.1 + time);
            }
        }
        let shortest = QUEUE_TIME.as_secs_f64();
        let (bytes, time) = if certain.1 >= shortest { certain } else { all };
        let most = self.limit().unwrap_or(f64::INFINITY);
        (bytes as f64 / time.max(shortest)).min(most).max(MIN_LINK_RATE as f64)
    }
}

fn seconds(from: Instant, to: Instant) -> f64 {
    to.saturating_duration_since(from).as_secs_f64()
}
