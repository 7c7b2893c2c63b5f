//! What an offline game or a replay keeps for presentation.

use std::time::Duration;

use snapshot_core::{Watcher, World};

use crate::base::{Reason, Tick};

/// The state behind `sync-client`'s `Playable`. It stays empty unless that trait is used.
#[derive(Default)]
#[allow(missing_debug_implementations, reason = "it is no part of the interface")]
pub struct Playhead {
    /// The world before the last tick that the trait played.
    pub previous: Option<(Tick, World)>,
    /// The time that has passed since that tick.
    pub carried: Duration,
    /// What `take_changes` has seen.
    pub watcher: Watcher,
    /// How many events have been reported.
    pub events: u64,
    /// Why no tick follows, once that has been found.
    pub end: Option<Reason>,
}
