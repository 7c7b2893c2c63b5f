//! What a game can read between polls.

use std::fmt;
use std::time::Duration;

use snapshot_core::World;
use sync_protocol::{Reason, Tick};

/// What a client is doing. Its `Display` form suits a loading screen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Status {
    /// It is reaching the server, or waiting to try again.
    Connecting,
    /// It has `received` of a snapshot's `total` bytes. Both are zero until the first arrive.
    #[non_exhaustive]
    Loading { received: u64, total: u64 },
    /// It has simulated `done` of the `total` ticks up to the present.
    #[non_exhaustive]
    CatchingUp { done: u64, total: u64 },
    /// It shows the present, and the player's first input is on its way.
    Entering,
    /// It shows the present, and the player, unless a spectator, takes part.
    Playing,
    /// It has stopped for good.
    Closed(Reason),
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Connecting => write!(f, "connecting"),
            Self::Loading { received, total } => write!(f, "loading: {received} of {total} bytes"),
            Self::CatchingUp { done, total } => write!(f, "catching up: {done} of {total} ticks"),
            Self::Entering => write!(f, "entering"),
            Self::Playing => write!(f, "playing"),
            Self::Closed(reason) => write!(f, "closed: {reason}"),
        }
    }
}

/// What to draw. It stands still while the client reconnects or catches up.
///
/// A rollback may give a handle from a predicted tick to another object of the same type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(alias = "interpolation")]
pub struct View<'a> {
    /// The tick of `current`.
    pub tick: Tick,
    /// The later of the two worlds to draw. In lockstep it may be a prediction.
    pub current: &'a World,
    /// The tick of `previous`: one before `tick` in lockstep, and that of the state before under
    /// state sync.
    pub previous_tick: Tick,
    /// The earlier world on the same timeline, or the same one right after a snapshot.
    pub previous: &'a World,
    /// How far from `previous` to `current` the present lies, from 0 to 1.
    pub blend: f32,
    /// The tick of `confirmed`, which in play is never after `tick` in lockstep, and never before
    /// it under state sync.
    pub confirmed_tick: Tick,
    /// The newest world that no rollback will change.
    #[doc(alias = "authoritative")]
    pub confirmed: &'a World,
}

impl<'a> View<'a> {
    /// A view in which nothing is predicted.
    pub(crate) fn between(
        (previous_tick, previous): (Tick, &'a World),
        (tick, current): (Tick, &'a World),
        blend: f32,
    ) -> Self {
        Self {
            tick,
            current,
            previous_tick,
            previous,
            blend,
            confirmed_tick: tick,
            confirmed: current,
        }
    }
}

/// A client's counters and measurements, for a network overlay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The time to the room and back, smoothed.
    #[doc(alias = "rtt", alias = "ping")]
    pub round_trip: Duration,
    /// How many ticks an input now takes to show.
    pub input_delay: u64,
    /// Under state sync, how many ticks the newest state is ahead of what is shown.
    #[doc(alias = "jitter buffer")]
    pub buffered_ticks: u64,
    /// How many predictions turned out wrong and were run again.
    #[doc(alias = "reconciliation")]
    pub rollbacks: u64,
    /// How many ticks were predicted, counting each run.
    pub predicted_ticks: u64,
    /// How many of this player's inputs the server had to replace.
    pub late_inputs: u64,
    /// How many polls found the next frame or state missing, and could not show the present.
    pub stalls: u64,
    /// How often the world differed from the server's.
    pub desyncs: u64,
    /// How often the client came back: after a lost connection, or to a seat that its token held.
    pub reconnects: u64,
}
