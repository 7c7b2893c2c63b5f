//! `demo-physics play`

use std::path::PathBuf;

use anyhow::{Context, Result};
use demo_physics::Physics;
use demo_physics::limits::MAX_BODIES;
use snapshot_core::SaveFolder;
use sync_client::{ClientConfig, Trust};
use sync_protocol::{Name, Replay};

use crate::window::{self, Mode, Online, Solo, Watch};

/// Opens a window: to play alone, to join a server, or to watch a replay
#[derive(clap::Args)]
pub struct Arguments {
    /// The player's name
    #[arg(long, value_name = "NAME", default_value = "You", conflicts_with = "replay")]
    name: Name,
    /// Loose bodies in a new game
    #[arg(long, value_name = "N", default_value_t = 1000, conflicts_with = "elsewhere")]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_BODIES)))]
    bodies: u32,
    /// Decides a new game's stage, and what the other players do
    #[arg(long, value_name = "N", default_value_t = 7, conflicts_with = "elsewhere")]
    seed: u64,
    /// The folder for save slots, created at the first save
    #[arg(long, value_name = "DIR", default_value = "saves", conflicts_with = "elsewhere")]
    saves: PathBuf,
    /// Join this server
    #[arg(long, value_name = "HOST:PORT", group = "elsewhere", requires = "cert")]
    server: Option<String>,
    /// The server's cert.pem, the only certificate that is accepted
    #[arg(long, value_name = "FILE", requires = "server")]
    cert: Option<PathBuf>,
    /// The room to join, which the server creates if need be
    #[arg(long, value_name = "NAME", default_value = "lobby", requires = "server")]
    room: Name,
    /// Keep the resume token here, so that the next run returns to the same seat
    #[arg(long, value_name = "FILE", requires = "server")]
    session: Option<PathBuf>,
    /// Watch the room without a seat
    #[arg(long, requires = "server", conflicts_with = "session")]
    spectate: bool,
    /// Watch this replay
    #[arg(long, value_name = "FILE", group = "elsewhere")]
    replay: Option<PathBuf>,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let mode: Box<dyn Mode> = match arguments {
        Arguments { server: Some(server), cert: Some(cert), .. } => {
            Box::new(Online::join(server, Trust::pinned_file(cert)?, config(arguments)?)?)
        }
        Arguments { replay: Some(path), .. } => {
            let replay = Replay::open(Physics::default(), path);
            Box::new(Watch::new(replay.with_context(|| format!("cannot watch {path:?}"))?))
        }
        Arguments { name, bodies, seed, saves, .. } => {
            Box::new(Solo::new(name.as_str(), *bodies, *seed, SaveFolder::new(saves)))
        }
    };
    window::show(mode)
}

fn config(arguments: &Arguments) -> Result<ClientConfig> {
    let (room, name) = (arguments.room.clone(), arguments.name.clone());
    Ok(match &arguments.session {
        Some(path) => ClientConfig::player(room, name).token_file(path)?,
        None if arguments.spectate => ClientConfig::spectator(room, name),
        None => ClientConfig::player(room, name),
    })
}
