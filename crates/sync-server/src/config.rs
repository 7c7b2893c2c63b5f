//! How a room behaves.

use std::time::Duration;

use sync_protocol::limits::MAX_PLAYERS;
use sync_protocol::{Mode, TickRate, Timeouts};

use crate::limits::{DEFAULT_MAX_PLAYERS, DEFAULT_MAX_SPECTATORS};

/// The settings of a room. Start from `RoomConfig::default()`.
#[derive(Clone, Debug)]
#[must_use]
pub struct RoomConfig {
    pub(crate) mode: Mode,
    pub(crate) send_rate: TickRate,
    pub(crate) max_players: usize,
    pub(crate) max_spectators: usize,
    pub(crate) timeouts: Timeouts,
    pub(crate) grace: Duration,
    pub(crate) stall_timeout: Duration,
    pub(crate) snapshot_timeout: Duration,
    pub(crate) history: Duration,
    pub(crate) keyframe_interval: Duration,
    pub(crate) linger: Duration,
}

impl Default for RoomConfig {
    fn default() -> Self {
        Self {
            mode: Mode::Lockstep,
            send_rate: TickRate::hz(30),
            max_players: DEFAULT_MAX_PLAYERS,
            max_spectators: DEFAULT_MAX_SPECTATORS,
            timeouts: Timeouts::default(),
            grace: Duration::from_secs(60),
            stall_timeout: Duration::from_secs(10),
            snapshot_timeout: Duration::from_secs(600),
            history: Duration::from_secs(10),
            keyframe_interval: Duration::from_secs(1),
            linger: Duration::from_secs(60),
        }
    }
}

impl RoomConfig {
    /// How clients are kept in step: [`Mode::Lockstep`] unless set.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Under state sync, how many states a client gets each second: 30 unless set, and never more
    /// than there are ticks.
    pub fn send_rate(self, send_rate: TickRate) -> Self {
        Self { send_rate, ..self }
    }

    /// The most seats, held ones included: [`DEFAULT_MAX_PLAYERS`] unless set.
    ///
    /// # Panics
    ///
    /// If `players` is above [`MAX_PLAYERS`].
    pub fn max_players(self, players: usize) -> Self {
        assert!(players <= MAX_PLAYERS, "a room has at most {MAX_PLAYERS} seats");
        Self { max_players: players, ..self }
    }

    /// The most spectators: [`DEFAULT_MAX_SPECTATORS`] unless set.
    pub fn max_spectators(self, max_spectators: usize) -> Self {
        Self { max_spectators, ..self }
    }

    /// When a silent client counts as dropped.
    pub fn timeouts(self, timeouts: Timeouts) -> Self {
        Self { timeouts, ..self }
    }

    /// How long a dropped player's seat is held: a minute unless set.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// How long a client may make no progress with a snapshot, or gain nothing on the room while
    /// far behind: ten seconds unless set.
    pub fn stall_timeout(self, stall_timeout: Duration) -> Self {
        Self { stall_timeout, ..self }
    }

    /// How long a client may take to receive and load a snapshot: ten minutes unless set.
    pub fn snapshot_timeout(self, snapshot_timeout: Duration) -> Self {
        Self { snapshot_timeout, ..self }
    }

    /// How far back a returning client gets only the inputs that it missed, or one delta, and no
    /// snapshot: ten seconds unless set.
    pub fn history(self, history: Duration) -> Self {
        Self { history, ..self }
    }

    /// How often the room copies its world for joiners: every second unless set. A joiner
    /// fast-forwards from the last copy, and a desync is examined from the one before.
    pub fn keyframe_interval(self, keyframe_interval: Duration) -> Self {
        Self { keyframe_interval, ..self }
    }

    /// How long a room runs on with no seat taken or held and nobody watching, before it closes: a
    /// minute unless set.
    pub fn linger(self, linger: Duration) -> Self {
        Self { linger, ..self }
    }
}
