//! Whom a client plays as, and how.

use std::fmt;
use std::time::Duration;

use snapshot_core::limits::DEFAULT_SIZE_LIMIT;
use sync_protocol::wire::Role;
use sync_protocol::{Name, ResumeToken, TickRate, Timeouts};

use crate::limits::MAX_SERVER_SILENCE;
use crate::token_file::{self, TokenFileError};

/// The settings of a client. Those of one client have no effect on any other.
#[derive(Clone)]
#[must_use]
pub struct ClientConfig {
    pub(crate) room: Name,
    pub(crate) name: Name,
    pub(crate) role: Role,
    pub(crate) credentials: Vec<u8>,
    pub(crate) input_delay: u8,
    pub(crate) max_prediction: Option<u8>,
    pub(crate) margin: Option<u8>,
    /// The switches of a running client under state sync.
    pub(crate) predicts: bool,
    pub(crate) claims: bool,
    pub(crate) send_rate: Option<TickRate>,
    pub(crate) catch_up_budget: Duration,
    pub(crate) timeouts: Timeouts,
    pub(crate) give_up_after: Duration,
    pub(crate) size_limit: u64,
}

impl ClientConfig {
    /// A player in a new seat, unless a [`token`](Self::token) finds an old one.
    pub fn player(room: Name, name: Name) -> Self {
        Self::new(room, name, Role::Join(ResumeToken::generate()))
    }

    /// An onlooker, who sends no input and sees only confirmed ticks.
    pub fn spectator(room: Name, name: Name) -> Self {
        Self::new(room, name, Role::Spectate)
    }

    fn new(room: Name, name: Name, role: Role) -> Self {
        Self {
            room,
            name,
            role,
            credentials: Vec::new(),
            input_delay: 2,
            max_prediction: None,
            margin: None,
            predicts: true,
            claims: true,
            send_rate: None,
            catch_up_budget: Duration::from_millis(8),
            timeouts: Timeouts::default(),
            give_up_after: Duration::from_secs(60),
            size_limit: DEFAULT_SIZE_LIMIT,
        }
    }

    /// Plays in the seat that this token holds, or else in a new one that it holds from then on.
    /// Store the token before connecting, and a restarted game finds its seat again.
    pub fn token(self, token: ResumeToken) -> Self {
        Self { role: Role::Join(token), ..self }
    }

    /// As [`token`](Self::token), with the token in a file. A file that is missing or empty gets a
    /// new one. Whoever reads it can take the seat, so on Unix only its owner may.
    ///
    /// In a browser the path is a key of `sessionStorage`, so that a reload keeps the seat and
    /// another tab gets its own.
    pub fn token_file(self, path: impl AsRef<std::path::Path>) -> Result<Self, TokenFileError> {
        Ok(self.token(token_file::load_or_create(path.as_ref())?))
    }

    /// Plays in the seat that this token holds, and fails if there is none.
    pub fn resume(self, token: ResumeToken) -> Self {
        Self { role: Role::Resume(token), ..self }
    }

    /// What the server's join hook gets to see, up to
    /// [`MAX_CREDENTIALS_BYTES`](sync_protocol::limits::MAX_CREDENTIALS_BYTES).
    pub fn credentials(self, credentials: impl Into<Vec<u8>>) -> Self {
        Self { credentials: credentials.into(), ..self }
    }

    /// In lockstep, how many ticks pass, at least, before an input shows: 2 unless set. Each one is
    /// a tick less to predict.
    pub fn input_delay(self, ticks: u8) -> Self {
        Self { input_delay: ticks, ..self }
    }

    /// How many ticks the world may run ahead of the confirmed ones, or 0 to predict nothing. Unless
    /// set, that is 12 in lockstep and 500 ms under state sync. What this leaves of the round trip becomes input delay.
    #[doc(alias = "rollback", alias = "reconciliation")]
    pub fn max_prediction(self, ticks: u8) -> Self {
        Self { max_prediction: Some(ticks), ..self }
    }

    /// How many datagrams in a row may be lost without a late input or a stall. Each one adds a
    /// tick in each direction. Unless set, it is 1 while the link has lately lost anything, and
    /// otherwise 0. Jitter is measured and needs no margin.
    #[doc(alias = "jitter buffer", alias = "interpolation delay")]
    pub fn loss_margin(self, datagrams: u8) -> Self {
        Self { margin: Some(datagrams), ..self }
    }

    /// Under state sync, the most states that the server sends each second, to save bandwidth: as
    /// many as the room has unless set.
    #[doc(alias = "replication rate", alias = "snapshot rate")]
    pub fn send_rate(self, most: TickRate) -> Self {
        Self { send_rate: Some(most), ..self }
    }

    /// How long one poll goes on stepping while catching up: 8 ms unless set. To gain on the room,
    /// it must cover more steps than fall due between polls. A poll that comes over 100 ms after
    /// the last, as from a hidden window, may take half of that gap, up to
    /// [`MAX_SLOW_POLL_BUDGET`](crate::limits::MAX_SLOW_POLL_BUDGET). On wasm32 it is also how long
    /// one poll goes on loading a snapshot.
    pub fn catch_up_budget(self, catch_up_budget: Duration) -> Self {
        Self { catch_up_budget, ..self }
    }

    /// When a silent server counts as gone. With the default silence, a client waits as long as
    /// the server says that it waits, up to [`MAX_SERVER_SILENCE`].
    pub fn timeouts(self, timeouts: Timeouts) -> Self {
        Self { timeouts, ..self }
    }

    /// How long after a first failure the client stops retrying: a minute unless set.
    pub fn give_up_after(self, give_up_after: Duration) -> Self {
        Self { give_up_after, ..self }
    }

    /// The largest world to accept, in packed bytes: [`DEFAULT_SIZE_LIMIT`] unless set.
    pub fn size_limit(self, size_limit: u64) -> Self {
        Self { size_limit, ..self }
    }

    /// The timeouts on a server that lets its clients be silent for this long.
    pub(crate) fn timeouts_with(&self, server_silence: Duration) -> Timeouts {
        let default = Timeouts::default().longest_silence();
        match self.timeouts.longest_silence() == default {
            true => self.timeouts.silence(server_silence.clamp(default, MAX_SERVER_SILENCE)),
            false => self.timeouts,
        }
    }
}

/// Keeps the credentials out of logs.
impl fmt::Debug for ClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientConfig")
            .field("room", &self.room)
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
