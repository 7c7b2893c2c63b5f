//! What the console and its client say to each other: one line of JSON each way.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use sync_protocol::Name;

use crate::RoomInfo;
use crate::room::PlayerInfo;

/// The file in the data folder that holds the [`Access`].
pub(crate) const FILE: &str = "console.json";

/// Where the console listens, and the secret that it wants. Both last for one run of the server.
#[derive(Serialize, Deserialize)]
pub(crate) struct Access {
    pub(crate) address: SocketAddr,
    pub(crate) secret: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) secret: String,
    pub(crate) request: Request,
}

#[derive(Clone, Debug, Serialize, Deserialize, clap::Subcommand)]
pub(crate) enum Request {
    /// Lists every room in the store
    Rooms,
    /// Lists who has a seat in a room
    Players { room: Name },
    /// Lets new players and spectators in
    OpenJoins,
    /// Lets only those in who have a seat
    CloseJoins,
    /// Takes a player's seat away
    Kick {
        room: Name,
        /// The number that `players` shows
        player: u32,
        /// What the player is told
        #[arg(long, value_name = "TEXT", default_value = "")]
        why: String,
    },
    /// Stores these rooms in one transaction, or else all that run here
    Checkpoint { rooms: Vec<Name> },
    /// Writes a room's world as a save, for `snapshot inspect`
    Dump {
        room: Name,
        /// The save to write, which must not exist
        #[serde(skip)]
        file: std::path::PathBuf,
    },
    /// Writes a room as a saved match, with its tick, seats and accounts
    Save {
        room: Name,
        /// The file to write, which must not exist
        #[serde(skip)]
        file: std::path::PathBuf,
    },
    /// Creates a room that carries on a saved match
    Resume {
        room: Name,
        /// The saved match, which the server reads
        #[arg(value_parser = |path: &str| std::path::absolute(path))]
        file: std::path::PathBuf,
    },
    /// Copies the SQLite store to a new file, whether or not the server runs
    Backup {
        /// The copy to write, which must not exist
        #[serde(skip)]
        file: std::path::PathBuf,
    },
    /// Removes a room from the store for good
    Delete { room: Name },
    /// Starts the rooms that have failed again
    Retry,
    /// Moves every room to the other nodes
    Drain,
    /// Stores or moves every room, and stops the server
    Shutdown,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answer {
    Done(String),
    Rooms(Vec<RoomInfo>),
    Players(Vec<PlayerInfo>),
    /// A save of this many bytes follows the line.
    Save(u64),
    /// The store's file. The client copies it, with the rights of its own user.
    Store(std::path::PathBuf),
    Error(String),
}
