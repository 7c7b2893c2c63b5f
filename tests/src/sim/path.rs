//! What the network does between one client and the server.

use std::time::Duration;

use crate::random::Random;

/// What one packet carries of a message.
const PACKET_BYTES: usize = 1200;

/// The datagrams that QUIC keeps while they cannot leave.
const DATAGRAM_BUFFER_BYTES: usize = 8 << 10;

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
    /// Bytes of the server's messages and datagrams per second.
    pub throughput: u64,
    /// Larger datagrams vanish.
    pub largest_datagram: usize,
}

/// What waits at the narrowest point of a path. Datagrams go first, as in QUIC.
#[derive(Default)]
pub(super) struct Queue {
    datagrams_until: Duration,
    all_until: Duration,
}

impl Queue {
    /// When a datagram gets through, unless there is no room for it.
    pub(super) fn datagram(
        &mut self,
        path: &Path,
        now: Duration,
        bytes: usize,
    ) -> Option<Duration> {
        let done = self.datagrams_until.max(now) + path.time_for(bytes);
        (bytes <= path.largest_datagram && done <= now + path.time_for(DATAGRAM_BUFFER_BYTES)).then(
            || {
                self.message(path, now, bytes);
                self.datagrams_until = done;
                done
            },
        )
    }

    pub(super) fn message(&mut self, path: &Path, now: Duration, bytes: usize) -> Duration {
        self.all_until = self.all_until.max(now) + path.time_for(bytes);
        self.all_until
    }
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
            throughput: u64::MAX,
            largest_datagram: usize::MAX,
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

    /// When the last packet of a message arrives.
    pub(super) fn message(&self, now: Duration, bytes: usize, random: &mut Random) -> Duration {
        let packets = 0..=bytes / PACKET_BYTES;
        packets.map(|_| self.reliable(now, random)).fold(now, Duration::max)
    }

    fn time_for(&self, bytes: usize) -> Duration {
        Duration::from_nanos(bytes as u64 * 1_000_000_000 / self.throughput)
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
