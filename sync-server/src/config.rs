//! How a room behaves.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::de::{Error, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use sync_protocol::limits::{MAX_PLAYERS, MAX_STATE_SYNC_PLAYERS};
use sync_protocol::{Game, Mode, Speed, TickRate, Timeouts};

use crate::limits::{
    DEFAULT_MAX_PLAYERS, DEFAULT_MAX_SPECTATORS, MAX_KEPT_STATE_BYTES, MIN_SEND_BUDGET,
};

/// Some of a room's settings, by name.
pub(crate) type Keys = serde_json::Map<String, serde_json::Value>;

/// The settings of a room. Start from `RoomConfig::default()`.
///
/// With serde, each but `timeouts` is a key of its method's name, and a time reads like `"1m 30s"`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct RoomConfig {
    #[serde(deserialize_with = "mode")]
    mode: Mode,
    pub(crate) send_rate: TickRate,
    #[serde(deserialize_with = "seats")]
    max_players: usize,
    pub(crate) max_spectators: usize,
    #[serde(skip)]
    pub(crate) timeouts: Timeouts,
    #[serde(with = "humantime_serde")]
    pub(crate) grace: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) stall_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) snapshot_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) history: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) join_snapshot_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) linger: Duration,
    pub(crate) keep: bool,
    #[serde(with = "humantime_serde")]
    pub(crate) max_loss: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) checkpoint_interval: Duration,
    pub(crate) max_restarts: u32,
    pub(crate) own_thread: bool,
    // The first release refuses a stored room with a key that it does not know.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) min_speed: Speed,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) still_when_empty: bool,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "budget")]
    pub(crate) send_budget: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    max_view_memory: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) threads: Option<NonZeroUsize>,
    /// The store is in memory, and serves only to restart the room after a fault.
    #[serde(skip)]
    pub(crate) volatile: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// People may write it in any case.
fn mode<'de, D: Deserializer<'de>>(from: D) -> Result<Mode, D::Error> {
    if !from.is_human_readable() {
        return Mode::deserialize(from);
    }
    Mode::deserialize(String::deserialize(from)?.trim().to_lowercase().into_deserializer())
}

fn seats<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    match usize::deserialize(from)? {
        seats @ ..=MAX_STATE_SYNC_PLAYERS => Ok(seats),
        _ => Err(D::Error::custom(too_many_seats())),
    }
}

fn too_many_seats() -> String {
    format!("a room has at most {MAX_PLAYERS} seats, or {MAX_STATE_SYNC_PLAYERS} under state sync")
}

fn budget<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    match Option::deserialize(from)? {
        Some(..MIN_SEND_BUDGET) => Err(D::Error::custom(too_small_a_budget())),
        budget => Ok(budget),
    }
}

fn too_small_a_budget() -> String {
    format!("a budget is in bytes a second, and at least {MIN_SEND_BUDGET}")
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
            join_snapshot_interval: Duration::from_secs(1),
            linger: Duration::from_secs(60),
            keep: true,
            max_loss: Duration::from_secs(1),
            checkpoint_interval: Duration::from_secs(10),
            max_restarts: 3,
            own_thread: false,
            min_speed: Speed::NORMAL,
            still_when_empty: false,
            send_budget: None,
            max_view_memory: None,
            threads: None,
            volatile: false,
        }
    }
}

impl RoomConfig {
    /// How clients are kept in step: [`Mode::Lockstep`] unless set. [`Game::MODE`] overrides it.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Under state sync, how many states a client gets each second: 30 unless set, and never more
    /// than there are ticks.
    pub fn send_rate(self, send_rate: TickRate) -> Self {
        Self { send_rate, ..self }
    }

    /// Under state sync, the most bytes that a client is sent each second, with packet headers: no
    /// limit unless set. A client whose link delivers less gets less.
    ///
    /// With a budget, a state that has no room for every change refreshes the objects of highest
    /// [priority](sync_protocol::Interest), and the others keep older values for a while. Without
    /// one, each state is whole, and a slow link gets fewer of them.
    ///
    /// # Panics
    ///
    /// If `bytes_per_second` is below [`MIN_SEND_BUDGET`].
    #[doc(alias = "bandwidth")]
    pub fn send_budget(self, bytes_per_second: u64) -> Self {
        assert!(bytes_per_second >= MIN_SEND_BUDGET, "{}", too_small_a_budget());
        Self { send_budget: Some(bytes_per_second), ..self }
    }

    /// Under state sync, the most bytes of memory for the clients' views and their baselines:
    /// [`MAX_KEPT_STATE_BYTES`] unless set. A newcomer whose view would pass it is refused with
    /// [`Cause::RoomFull`](sync_protocol::Cause::RoomFull). If views grow past it, nobody is
    /// dropped, and each client has only one state on its way at a time.
    pub fn max_view_memory(self, bytes: u64) -> Self {
        Self { max_view_memory: Some(bytes), ..self }
    }

    /// Under state sync, the most threads that work on a state's views: one for each core unless
    /// set. A room takes one for every [`VIEWERS_PER_THREAD`](crate::limits::VIEWERS_PER_THREAD)
    /// clients, starting with its own.
    ///
    /// # Panics
    ///
    /// If `threads` is zero.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(NonZeroUsize::new(threads).expect("a room needs a thread")), ..self }
    }

    /// The most seats, held ones included: [`DEFAULT_MAX_PLAYERS`] unless set. A room in lockstep
    /// has no more than [`MAX_PLAYERS`], whatever this says.
    ///
    /// # Panics
    ///
    /// If `players` is above [`MAX_STATE_SYNC_PLAYERS`].
    pub fn max_players(self, players: usize) -> Self {
        assert!(players <= MAX_STATE_SYNC_PLAYERS, "{}", too_many_seats());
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
    pub fn join_snapshot_interval(self, join_snapshot_interval: Duration) -> Self {
        Self { join_snapshot_interval, ..self }
    }

    /// How long a room runs on with no seat taken or held and nobody watching, before it is
    /// unloaded: a minute unless set.
    pub fn linger(self, linger: Duration) -> Self {
        Self { linger, ..self }
    }

    /// Whether the room stays in the store when it is unloaded or has used up its restarts: yes
    /// unless set. Turn it off for a match that is over once everybody has left.
    pub fn keep(self, keep: bool) -> Self {
        Self { keep, ..self }
    }

    /// How far behind the room is after a crash, if the store keeps up: a second unless set. The
    /// room is written twice in this time: its inputs in lockstep, and its world under state sync.
    pub fn max_loss(self, max_loss: Duration) -> Self {
        Self { max_loss, ..self }
    }

    /// In lockstep, how often a checkpoint replaces the stored inputs: every ten seconds unless
    /// set. After a crash, the room steps this much again.
    pub fn checkpoint_interval(self, checkpoint_interval: Duration) -> Self {
        Self { checkpoint_interval, ..self }
    }

    /// How often the room restarts after a panic within
    /// [`RESTART_WINDOW`](crate::limits::RESTART_WINDOW): three times unless set.
    pub fn max_restarts(self, max_restarts: u32) -> Self {
        Self { max_restarts, ..self }
    }

    /// Whether the room has a thread to itself, so that its steps delay no other: no unless set.
    pub fn own_thread(self, own_thread: bool) -> Self {
        Self { own_thread, ..self }
    }

    /// How far the room slows down for a player who lags, as a share of the speed that `step` has
    /// set: not at all unless set. Such a room refuses clients of the first release, which cannot
    /// follow its pace.
    #[doc(alias = "time dilation")]
    pub fn min_speed(self, min_speed: Speed) -> Self {
        Self { min_speed, ..self }
    }

    /// Whether the room's clock stands while no client is connected: no unless set. A tick then runs
    /// only for a command or a change of seat.
    pub fn still_when_empty(self, still_when_empty: bool) -> Self {
        Self { still_when_empty, ..self }
    }

    pub(crate) fn mode_for<G: Game>(&self) -> Mode {
        G::MODE.unwrap_or(self.mode)
    }

    pub(crate) fn view_memory_limit(&self) -> u64 {
        self.max_view_memory.unwrap_or(MAX_KEPT_STATE_BYTES)
    }

    pub(crate) fn seats_for<G: Game>(&self) -> usize {
        match self.mode_for::<G>() {
            Mode::State => self.max_players,
            _ => self.max_players.min(MAX_PLAYERS),
        }
    }

    pub(crate) fn keys(&self) -> Keys {
        match serde_json::to_value(self) {
            Ok(serde_json::Value::Object(keys)) => keys,
            _ => unreachable!("a struct of numbers and texts is a JSON object"),
        }
    }

    /// These settings, with those that `changes` names replaced.
    pub(crate) fn overlay(&self, changes: Keys) -> serde_json::Result<Self> {
        let mut keys = self.keys();
        keys.extend(changes);
        Ok(Self { timeouts: self.timeouts, ..serde_json::from_value(keys.into())? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_settings_of_views_are_stored_only_if_set_and_checked_when_read() {
        let keys = ["send_budget", "max_view_memory", "threads"];
        assert!(!keys.iter().any(|&key| RoomConfig::default().keys().contains_key(key)));
        let set = RoomConfig::default().send_budget(5000).max_view_memory(7).threads(3);
        assert_eq!(RoomConfig::default().overlay(set.keys()).unwrap().keys(), set.keys());
        for (key, value, problem) in
            [("send_budget", 128, "bytes a second"), ("threads", 0, "nonzero")]
        {
            let error = set.overlay(Keys::from_iter([(key.into(), value.into())])).unwrap_err();
            assert!(error.to_string().contains(problem), "{error}");
        }
    }

    #[test]
    fn any_time_survives_being_stored() {
        for time in [Duration::ZERO, Duration::from_nanos(1_000_001), Duration::MAX] {
            let keys = RoomConfig::default().grace(time).keys();
            assert_eq!(RoomConfig::default().overlay(keys).unwrap().grace, time);
        }
    }
}
