//! A snapshot, handed out at a steady rate.

use std::num::NonZeroU64;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep_until};

/// The most of a snapshot that is handed to a transport at a time.
const CHUNK_BYTES: u64 = 128 << 10;

/// How much lost time is made up for: two periods of Windows' timers, which wake a task up to
/// 15.6 ms late. A longer wait is the network's, and a burst after it would delay the inputs.
const MAX_CATCH_UP: Duration = Duration::from_millis(32);

/// Cuts a snapshot into chunks and spaces them out. Each is due by a schedule and not by when the
/// last one left, so that the rate does not depend on how precise the system's timers are.
pub(crate) struct SnapshotPacer {
    rest: Bytes,
    bytes_per_second: u64,
    due: Instant,
}

impl SnapshotPacer {
    pub(crate) fn new(snapshot: Bytes, bytes_per_second: NonZeroU64) -> Self {
        Self { rest: snapshot, bytes_per_second: bytes_per_second.get(), due: Instant::now() }
    }

    /// The next chunk, once it is due, or nothing after the last. Cancelling this loses nothing.
    pub(crate) async fn next(&mut self) -> Option<Bytes> {
        if self.rest.is_empty() {
            return None;
        }
        if self.due > Instant::now() {
            sleep_until(self.due).await;
        }
        Some(self.take(Instant::now()))
    }

    fn take(&mut self, now: Instant) -> Bytes {
        let most = CHUNK_BYTES.min(self.bytes_per_second.div_ceil(10)) as usize;
        let chunk = self.rest.split_to(self.rest.len().min(most));
        let share = Duration::from_secs_f64(chunk.len() as f64 / self.bytes_per_second as f64);
        let written_off = now.saturating_duration_since(self.due).saturating_sub(MAX_CATCH_UP);
        self.due += written_off + share;
        chunk
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: u64 = 32 << 20;

    fn a_second_of_bytes() -> SnapshotPacer {
        SnapshotPacer::new(vec![0; RATE as usize].into(), RATE.try_into().unwrap())
    }

    #[test]
    fn the_rate_holds_whatever_the_period_of_the_timers() {
        for period in [1, 1000, 15_625].map(Duration::from_micros) {
            let mut pacer = a_second_of_bytes();
            let (start, mut now) = (pacer.due, pacer.due);
            while !pacer.rest.is_empty() {
                while now < pacer.due {
                    now += period;
                }
                pacer.take(now);
            }
            assert!((990..1020).contains(&(now - start).as_millis()), "{:?}", now - start);
        }
    }

    #[test]
    fn a_stall_is_followed_by_a_short_burst_only() {
        let mut pacer = a_second_of_bytes();
        let (now, mut burst) = (pacer.due + Duration::from_secs(5), 0);
        while pacer.due <= now && !pacer.rest.is_empty() {
            burst += pacer.take(now).len() as u64;
        }
        assert!(burst <= RATE * 32 / 1000 + CHUNK_BYTES, "{burst}");
    }
}
