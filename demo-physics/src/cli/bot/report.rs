//! The lines that a bot prints, and that the tour reads.

use std::fmt;

use serde::{Deserialize, Serialize};
use sync_protocol::Mode;

/// A `player` of `None` is a spectator.
#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Report {
    Admitted { player: Option<u32>, returning: bool },
    Snapshot { tick: u64, bytes: u64 },
    Playing { tick: u64, milliseconds: u64 },
    Desync { tick: u64, differences: Vec<String> },
    Reconnecting { reason: String },
    Done(Outcome),
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub mode: Mode,
    pub player: Option<u32>,
    pub tick: u64,
    pub checksum: String,
    pub desyncs: u64,
    pub reconnects: u64,
    pub rollbacks: u64,
    pub late_inputs: u64,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let who = |player: Option<u32>| {
            player.map_or_else(|| "spectator".to_owned(), |player| format!("player {player}"))
        };
        match self {
            Self::Admitted { player, returning } => {
                write!(f, "{} as {}", if *returning { "back" } else { "admitted" }, who(*player))
            }
            Self::Snapshot { tick, bytes } => {
                write!(f, "loaded a snapshot of tick {tick}: {bytes} bytes")
            }
            Self::Playing { tick, milliseconds } => {
                write!(f, "playing at tick {tick}, after {milliseconds} ms")
            }
            Self::Desync { tick, differences } => {
                write!(f, "desync at tick {tick}")?;
                differences.iter().try_for_each(|difference| write!(f, "\n  {difference}"))
            }
            Self::Reconnecting { reason } => write!(f, "retrying: {reason}"),
            Self::Done(Outcome { player, tick, checksum, desyncs, reconnects, .. }) => write!(
                f,
                "{}, tick {tick}, checksum {checksum}, desyncs {desyncs}, reconnects {reconnects}",
                who(*player)
            ),
        }
    }
}
