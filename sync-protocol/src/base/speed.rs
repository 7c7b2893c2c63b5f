//! How fast game time passes.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::error::WireError;
use super::ids::TickRate;
use crate::limits::{MAX_SPEED_PERCENT, MIN_SPEED_PERCENT};

/// How fast ticks follow each other, as a percentage of the game's [`TickRate`]. A tick always
/// stands for the same game time, so `step` computes the same at any speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u16", into = "u16")]
#[doc(alias = "time scale", alias = "time dilation")]
pub struct Speed(u16);

impl Speed {
    /// Real time.
    pub const NORMAL: Self = Self(100);

    /// This percentage of real time, or the nearest from [`MIN_SPEED_PERCENT`] to
    /// [`MAX_SPEED_PERCENT`], so that it may come from a player's command.
    pub const fn percent(percent: u16) -> Self {
        Self(match percent {
            ..MIN_SPEED_PERCENT => MIN_SPEED_PERCENT,
            MAX_SPEED_PERCENT.. => MAX_SPEED_PERCENT,
            _ => percent,
        })
    }

    /// The percentage.
    pub const fn get(self) -> u16 {
        self.0
    }

    /// The real time that this many ticks take.
    pub fn duration(self, rate: TickRate, ticks: u64) -> Duration {
        Duration::from_secs(ticks.saturating_mul(100)) / (u32::from(rate.get()) * u32::from(self.0))
    }
}

impl Default for Speed {
    fn default() -> Self {
        Self::NORMAL
    }
}

impl TryFrom<u16> for Speed {
    type Error = WireError;

    fn try_from(percent: u16) -> Result<Self, WireError> {
        const { assert!(MIN_SPEED_PERCENT == 10 && MAX_SPEED_PERCENT == 400) };
        let invalid = WireError::Invalid("speed, which must be from 10 to 400 percent");
        Some(Self::percent(percent)).filter(|speed| speed.0 == percent).ok_or(invalid)
    }
}

impl From<Speed> for u16 {
    fn from(speed: Speed) -> Self {
        speed.0
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}
