//! A client's word on what it had on screen.

use super::Deferred;
use crate::base::{PlayerId, Tick};

/// A moment between the states of two ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// The earlier tick.
    pub from: Tick,
    /// The later tick, or the same.
    pub to: Tick,
    /// How far between them, where the highest number is `to`.
    pub blend: u16,
}

impl Claim {
    /// The moment that is `share` of the way from one tick to the other.
    pub fn new([from, to]: [Tick; 2], share: f32) -> Self {
        Self { from: from.min(to), to, blend: (share * f32::from(u16::MAX)).round() as u16 }
    }

    /// The moment of one tick.
    pub fn at(tick: Tick) -> Self {
        Self::new([tick; 2], 1.0)
    }

    /// The blend, from 0 to 1.
    pub fn share(self) -> f32 {
        f32::from(self.blend) / f32::from(u16::MAX)
    }

    /// The same blend, so many ticks later.
    pub fn later_by(self, ticks: u64) -> Self {
        Self { from: self.from + ticks, to: self.to + ticks, ..self }
    }

    /// The nearest moment whose ticks both lie in a range.
    pub fn within(self, oldest: Tick, newest: Tick) -> Self {
        let [from, to] = [self.from, self.to].map(|tick| tick.max(oldest).min(newest));
        if [from, to] == [self.from, self.to] {
            self
        } else if from == to {
            Self::at(to)
        } else {
            let past = self.ticks_past_from() - from.since(self.from) as f64;
            Self::new([from, to], (past / to.since(from) as f64) as f32)
        }
    }

    pub(super) fn ticks_past_from(self) -> f64 {
        self.to.since(self.from) as f64 * f64::from(self.share())
    }
}

/// What one player had on screen for the input of a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameClaim {
    /// Whose screen it was.
    pub player: PlayerId,
    /// The moment of most objects.
    pub claim: Claim,
    /// Those that a budget had deferred, with their own moments, in order of handle.
    pub deferred: Deferred,
}

impl FrameClaim {
    /// A screen on which all objects are at one moment.
    pub fn new(player: PlayerId, claim: Claim) -> Self {
        Self { player, claim, deferred: Deferred::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clamped_claim_keeps_its_moment_if_that_is_in_range() {
        let claim = |from, to, share| Claim::new([from, to].map(Tick::new), share);
        let within = |it: Claim| it.within(Tick::new(10), Tick::new(20));
        assert_eq!(within(claim(12, 14, 0.25)), claim(12, 14, 0.25));
        assert_eq!(within(claim(8, 12, 1.0)), claim(10, 12, 1.0));
        assert_eq!(within(claim(8, 12, 0.25)), claim(10, 12, 0.0));
        assert!((within(claim(19, 23, 0.125)).share() - 0.5).abs() < 1e-3);
        assert_eq!(within(claim(1, 2, 0.5)), Claim::at(Tick::new(10)));
        assert_eq!(within(claim(30, 40, 0.5)), Claim::at(Tick::new(20)));
    }
}
