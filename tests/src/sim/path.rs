//! What the network does between one client and the server.

use std::time::Duration;

use crate::random::Random;

#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub round_trip: Duration,
    /// Up to this much more in each direction, which also reorders datagrams.
    pub jitter: Duration,
    pub loss: f64,
    pub duplication: f64,
    /// Nothing passes before this time.
    pub cut_until: Duration,
    /// Bytes of snapshot per second.
    pub bandwidth: u64,
}

impl Path {
    pub fn clean(round_trip_millis: u64) -> Self {
        Self {
            round_trip: Duration::from_millis(round_trip_millis),
            jitter: Duration::ZERO,
            loss: 0.0,
            duplication: 0.0,
            cut_until: Duration::ZERO,
            bandwidth: 10 << 20,
        }
    }

    pub fn rough(random: &mut Random) -> Self {
        Self {
            jitter: random.up_to(Duration::from_millis(60)),
            loss: random.fraction() * 0.2,
            duplication: random.fraction() * 0.2,
            ..Self::clean(random.below(300))
        }
    }

    /// When the copies of a datagram arrive.
    pub(super) fn unreliable(&self, now: Duration, random: &mut Random) -> Vec<Duration> {
        let copies = match now < self.cut_until || random.chance(self.loss) {
            true => 0,
            false => 1 + usize::from(random.chance(self.duplication)),
        };
        (0..copies).map(|_| now + self.round_trip / 2 + random.up_to(self.jitter)).collect()
    }

    /// When something arrives that is sent until it does.
    pub(super) fn reliable(&self, now: Duration, random: &mut Random) -> Duration {
        let mut sent = now.max(self.cut_until);
        loop {
            match self.unreliable(sent, random).first() {
                Some(&arrival) => return arrival,
                None => sent += self.round_trip + Duration::from_millis(25),
            }
        }
    }
}
