//! Ticks, tick rates and players.

use std::fmt;
use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::error::WireError;
use crate::limits::MAX_TICK_RATE;

/// A moment of game time. The world at tick `n` is the result of `n` steps.
///
/// It can be a field or a key in a world.
///
/// ```
/// # use snapshot_core::{Set, Snapshot, World};
/// # use sync_protocol::Tick;
/// #[derive(Snapshot)]
/// struct Harvests(Set<Tick>);
///
/// let mut world = World::new();
/// let harvests = Harvests(Set::from_items([Tick::new(600), Tick::MAX], &mut world));
/// let harvests = world.spawn(harvests);
/// let loaded = World::from_bytes(&world.to_bytes())?;
/// assert!(loaded[harvests].0.contains(&Tick::MAX, &loaded));
/// # Ok::<(), snapshot_core::LoadError>(())
/// ```
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    snapshot_core::Snapshot,
)]
#[serde(try_from = "u64", into = "u64")]
#[snapshot(name = "sync::Tick")]
pub struct Tick(#[snapshot(with = UpToMax)] u64);

/// Refuses a saved number that no tick has.
struct UpToMax;

impl snapshot_core::Adapter<u64> for UpToMax {
    type Stored = u64;

    fn store(number: &u64) -> u64 {
        *number
    }

    fn load(number: u64) -> Option<u64> {
        Tick::try_from(number).ok().map(Tick::get)
    }
}

/// The derive takes no adapted field.
impl snapshot_core::Key for Tick {
    fn hash_key(&self, hasher: &mut impl std::hash::Hasher) {
        hasher.write_u64(self.0);
    }

    fn same_key(&self, other: &Self, _: &snapshot_core::Heap) -> bool {
        self == other
    }
}

impl Tick {
    /// The tick of a new world.
    pub const ZERO: Self = Self(0);

    /// The last tick, a million years away at the highest rate. JSON and `f64` hold it exactly.
    pub const MAX: Self = Self((1 << 53) - 1);

    /// The tick with this number, or [`Tick::MAX`] if that is lower.
    pub const fn new(number: u64) -> Self {
        if number < Self::MAX.0 { Self(number) } else { Self::MAX }
    }

    /// The tick's number.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// How many ticks this is after `earlier`, or zero.
    pub const fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    /// The tick this many before, or tick zero.
    #[must_use]
    pub const fn back(self, ticks: u64) -> Self {
        Self(self.0.saturating_sub(ticks))
    }
}

/// Stops at [`Tick::MAX`].
impl Add<u64> for Tick {
    type Output = Self;

    fn add(self, ticks: u64) -> Self {
        Self::new(self.0.saturating_add(ticks))
    }
}

impl TryFrom<u64> for Tick {
    type Error = WireError;

    fn try_from(number: u64) -> Result<Self, WireError> {
        if number <= Self::MAX.0 { Ok(Self(number)) } else { Err(WireError::Invalid("tick")) }
    }
}

impl From<Tick> for u64 {
    fn from(tick: Tick) -> Self {
        tick.0
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Ticks per second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u16", into = "u16")]
pub struct TickRate(u16);

impl TickRate {
    /// A rate of `hz` ticks per second.
    ///
    /// # Panics
    ///
    /// If `hz` is zero or above [`MAX_TICK_RATE`]. `try_from` returns an error instead.
    pub const fn hz(hz: u16) -> Self {
        assert!(hz >= 1 && hz <= MAX_TICK_RATE, "a tick rate is between 1 and MAX_TICK_RATE");
        Self(hz)
    }

    /// Ticks per second.
    pub const fn get(self) -> u16 {
        self.0
    }

    /// How long this many ticks take, without a rounding error that grows.
    pub fn duration(self, ticks: u64) -> Duration {
        Duration::from_secs(ticks) / u32::from(self.0)
    }

    /// How many ticks cover `duration`, rounded up.
    pub fn ticks(self, duration: Duration) -> u64 {
        let ticks = (duration.as_nanos() * u128::from(self.0)).div_ceil(1_000_000_000);
        ticks.try_into().unwrap_or(u64::MAX)
    }
}

impl TryFrom<u16> for TickRate {
    type Error = WireError;

    fn try_from(hz: u16) -> Result<Self, WireError> {
        const { assert!(MAX_TICK_RATE == 240) };
        let invalid = WireError::Invalid("rate, which must be from 1 to 240 a second");
        (1..=MAX_TICK_RATE).contains(&hz).then_some(Self(hz)).ok_or(invalid)
    }
}

impl From<TickRate> for u16 {
    fn from(rate: TickRate) -> Self {
        rate.0
    }
}

/// A player's seat. It outlasts reconnects, is never reused in its room, and can live in a world.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    snapshot_core::Key,
    snapshot_core::Snapshot,
)]
#[snapshot(name = "sync::PlayerId")]
pub struct PlayerId(u32);

impl PlayerId {
    /// The player with this number. A room counts from zero.
    pub const fn new(number: u32) -> Self {
        Self(number)
    }

    /// The player's number.
    pub const fn get(self) -> u32 {
        self.0
    }
}

/// A field of this type, or an `Option` of it, can be marked `#[snapshot(owner)]`.
impl snapshot_core::Owner for PlayerId {
    fn owner_id(&self) -> Option<u64> {
        Some(self.0.into())
    }
}

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
