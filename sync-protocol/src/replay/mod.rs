//! Replays: a snapshot and the frames after it, with more snapshots along the way for seeking.

mod file;
mod player;

use serde::{Deserialize, Serialize};
use snapshot_core::Checksum;

pub use file::ReplayWriter;
pub use player::Replay;

use crate::base::{Name, Tick, TickRate, WireError};
use crate::game::Game;
use crate::wire::KeyframeError;

/// What a replay is of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplayHeader {
    /// The game's [`NAME`](Game::NAME).
    pub game: String,
    /// Its [`VERSION`](Game::VERSION).
    pub version: String,
    /// Its [`data_hash`](Game::data_hash).
    pub data_hash: u64,
    /// Its [`TICK_RATE`](Game::TICK_RATE).
    pub tick_rate: TickRate,
    /// The room that was recorded.
    pub room: Name,
}

impl ReplayHeader {
    /// The header for a room of this game.
    pub fn new<G: Game>(game: &G, room: Name) -> Self {
        let (name, version) = (G::NAME.to_owned(), G::VERSION.to_owned());
        Self { game: name, version, data_hash: game.data_hash(), tick_rate: G::TICK_RATE, room }
    }

    fn describe_build(&self) -> String {
        format!("{:?} version {:?} with data hash {:016x}", self.game, self.version, self.data_hash)
    }
}

/// Why a replay cannot be read or does not play out as recorded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is some other kind of file.
    #[error("this is not a replay")]
    NotAReplay,
    /// It has this format version, which this build does not know.
    #[error("the replay has format {0}, and this build reads up to format {known}", known = file::FORMAT)]
    Format(u16),
    /// It was recorded by another game, version or data.
    #[error("the replay is of {recorded}, and this is {running}")]
    #[non_exhaustive]
    OtherBuild {
        /// What wrote it.
        recorded: String,
        /// What is reading it.
        running: String,
    },
    /// It ends before its first snapshot is whole.
    #[error("the replay ends before its first snapshot")]
    Empty,
    /// The record at this offset was altered.
    #[error("the replay is damaged at byte {0}")]
    Damaged(u64),
    /// The frame for this tick cannot be decoded.
    #[error("tick {0} of the replay cannot be read: {1}")]
    Frame(Tick, WireError),
    /// The snapshot of this tick cannot be loaded.
    #[error("the snapshot of tick {0} cannot be loaded: {1}")]
    Keyframe(Tick, KeyframeError),
    /// The replay does not have this tick.
    #[error("tick {0} is not in the replay")]
    OutOfRange(Tick),
    /// Playing it gives another world than the recorded one.
    #[error("tick {tick} plays out to checksum {found}, but was recorded as {recorded}")]
    #[non_exhaustive]
    Diverged {
        /// The first tick that differs.
        tick: Tick,
        /// The checksum in the file.
        recorded: Checksum,
        /// The checksum now.
        found: Checksum,
    },
}
