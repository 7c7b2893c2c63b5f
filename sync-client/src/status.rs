//! What a game can read between polls.

use std::fmt;
use std::time::Duration;

use sync_protocol::Reason;

/// What a client is doing. Its `Display` form suits a loading screen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Status {
    /// It is reaching the server, or waiting to try again.
    Connecting,
    /// It has `received` of a snapshot's `total` bytes. Both are zero until the first arrive. Once
    /// all are there, `unpacked` rises to `total` as the world is built from them.
    #[non_exhaustive]
    Loading { received: u64, unpacked: u64, total: u64 },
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
            Self::Loading { unpacked: unpacked @ 1.., total, .. } => {
                write!(f, "loading: unpacked {unpacked} of {total} bytes")
            }
            Self::Loading { received, total, .. } => {
                write!(f, "loading: {received} of {total} bytes")
            }
            Self::CatchingUp { done, total } => write!(f, "catching up: {done} of {total} ticks"),
            Self::Entering => write!(f, "entering"),
            Self::Playing => write!(f, "playing"),
            Self::Closed(reason) => write!(f, "closed: {reason}"),
        }
    }
}

/// What carries a client's connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TransportKind {
    /// A native client's.
    Quic,
    /// A browser's first choice.
    WebTransport,
    /// A browser's fallback. It runs on TCP, where a lost packet holds up those behind it.
    WebSocket,
    /// A [`Transport`](crate::transport::Transport) of the game's own.
    Custom,
}

impl fmt::Display for TransportKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Quic => "QUIC",
            Self::WebTransport => "WebTransport",
            Self::WebSocket => "WebSocket",
            Self::Custom => "custom",
        })
    }
}

/// A client's counters and measurements, for a network overlay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// What carries the connection, or carried the last one.
    pub transport: Option<TransportKind>,
    /// The time to the room and back, smoothed.
    #[doc(alias = "rtt", alias = "ping")]
    pub round_trip: Duration,
    /// How many ticks an input now takes to show.
    pub input_delay: u64,
    /// Under state sync, how many ticks the newest state is ahead of what is shown.
    #[doc(alias = "jitter buffer")]
    pub buffered_ticks: u64,
    /// Under state sync, how many states differed from what `Game::predict` had made of the one before.
    #[doc(alias = "misprediction")]
    pub corrections: u64,
    /// In lockstep, how many predictions turned out wrong and were run again.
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
