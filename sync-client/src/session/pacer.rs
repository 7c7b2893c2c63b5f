//! Follows a noisy measurement without passing on the noise. All times are in ticks.

use std::collections::VecDeque;

use sync_protocol::TickRate;

use crate::limits::{MAX_GENTLE_CORRECTION, MAX_PACE_CHANGE};

/// How many seconds of samples count. Longer would ride out more, and follow drift worse.
const WINDOW_SECONDS: usize = 2;

/// The share of an error that is corrected in a second, were the pace not limited.
const GAIN_PER_SECOND: f64 = 5.0;

/// Steers an offset towards a quantile of the recent samples.
pub(super) struct Pacer {
    rate: TickRate,
    quantile: f64,
    samples: VecDeque<f64>,
    /// The same samples, lowest first.
    sorted: Vec<f64>,
    offset: Option<f64>,
}

impl Pacer {
    pub(super) fn new(rate: TickRate, quantile: f64) -> Self {
        Self { rate, quantile, samples: VecDeque::new(), sorted: Vec::new(), offset: None }
    }

    pub(super) fn offset(&self) -> Option<f64> {
        self.offset
    }

    /// The quantile as it is now, which the offset follows.
    pub(super) fn measured(&self) -> Option<f64> {
        let last = self.samples.len().checked_sub(1)?;
        Some(self.sorted[(last as f64 * self.quantile).round() as usize])
    }

    /// How far apart the recent samples are, without the outliers at either end.
    pub(super) fn spread(&self) -> f64 {
        let Some(last) = self.sorted.len().checked_sub(1) else { return 0.0 };
        let index = (last as f64 * self.quantile).round() as usize;
        (self.sorted[index] - self.sorted[last - index]).abs()
    }

    pub(super) fn sample(&mut self, offset: f64) {
        if self.samples.len() == WINDOW_SECONDS * usize::from(self.rate.get()) {
            self.forget(1);
        }
        self.samples.push_back(offset);
        self.sorted.insert(self.sorted.partition_point(|&other| other < offset), offset);
    }

    fn forget(&mut self, oldest: usize) {
        for sample in self.samples.drain(..oldest) {
            self.sorted.remove(self.sorted.partition_point(|&other| other < sample));
        }
    }

    /// Adds `change` to every sample. With `at_once` the offset moves too, and otherwise it follows.
    pub(super) fn shift(&mut self, change: f64, at_once: bool) {
        let offset = self.offset.iter_mut().filter(|_| at_once);
        self.samples.iter_mut().chain(&mut self.sorted).chain(offset).for_each(|it| *it += change);
    }

    /// Forgets the offset, so that the next [`steer`](Self::steer) goes straight to its target.
    pub(super) fn release(&mut self) {
        self.offset = None;
    }

    /// Moves towards the quantile plus `margin`, as far as `elapsed` allows without being felt.
    pub(super) fn steer(&mut self, margin: f64, elapsed: f64) {
        self.follow_jump(margin);
        let Some(target) = self.measured().map(|measured| measured + margin) else { return };
        let offset = self.offset.get_or_insert(target);
        let share = (GAIN_PER_SECOND * elapsed / f64::from(self.rate.get())).min(1.0);
        let most = MAX_PACE_CHANGE * elapsed;
        *offset += ((target - *offset) * share).clamp(-most, most);
    }

    /// A spike is ridden out. When half a second of samples agree that the offset is far off, the
    /// route or the server's clock has changed, and the older samples mean nothing.
    fn follow_jump(&mut self, margin: f64) {
        let recent = usize::from(self.rate.get()).div_ceil(2);
        let (Some(offset), Some(stale)) = (self.offset, self.samples.len().checked_sub(recent))
        else {
            return;
        };
        let far = MAX_GENTLE_CORRECTION.as_secs_f64() * f64::from(self.rate.get());
        let errors = || self.samples.range(stale..).map(|sample| sample + margin - offset);
        if errors().all(|error| error > far) || errors().all(|error| error < -far) {
            self.forget(stale);
            self.release();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn feed(pacer: &mut Pacer, ticks: usize, sample: f64) -> f64 {
        for _ in 0..ticks {
            pacer.sample(sample);
            pacer.steer(0.0, 1.0);
        }
        pacer.offset().unwrap()
    }

    #[test]
    fn a_spike_moves_it_gently_and_a_lasting_jump_at_once() {
        let mut pacer = Pacer::new(TickRate::hz(60), 0.97);
        assert_eq!(feed(&mut pacer, 120, 3.0), 3.0);
        assert_eq!(feed(&mut pacer, 2, 50.0), 3.0);
        let moved = feed(&mut pacer, 18, 50.0) - 3.0;
        assert!(moved > 0.0 && moved <= 18.0 * MAX_PACE_CHANGE, "{moved}");
        assert!((feed(&mut pacer, 400, 3.0) - 3.0).abs() < 0.01);
        assert_eq!(feed(&mut pacer, 30, -40.0), -40.0);
    }
}
