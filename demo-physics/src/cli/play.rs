//! `demo-physics play`

use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use demo_physics::limits::MAX_BODIES;
use demo_physics::window::{self, Folder, Online, Solo, Watch};
use demo_physics::{Host, Physics};
use sync_client::{ClientConfig, Trust};
use sync_protocol::{Mode, Name, Replay};
use sync_server::{Certificate, RoomConfig};

/// Opens a window: to play alone or online, or to watch a replay
#[derive(clap::Args)]
pub struct Arguments {
    /// The player's name
    #[arg(long, value_name = "NAME", default_value = "You", conflicts_with = "replay")]
    name: Name,
    /// Loose bodies in a new game
    #[arg(long, value_name = "N", default_value_t = 1000, conflicts_with_all = ["server", "replay"])]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_BODIES)))]
    bodies: u32,
    /// Decides a new game's stage, and what the other players do
    #[arg(long, value_name = "N", default_value_t = 7, conflicts_with_all = ["server", "replay"])]
    seed: u64,
    /// The folder for save slots, created at the first save
    #[arg(long, value_name = "DIR", default_value = "saves", conflicts_with = "elsewhere")]
    saves: PathBuf,
    /// Start a server and three bots on this machine, and join them: lockstep or state
    #[arg(long, value_name = "MODE", group = "elsewhere")]
    host: Option<Mode>,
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
    let join = |server: &str, trust| window::show(Online::join(server, trust, config(arguments)?)?);
    match arguments {
        Arguments { server: Some(server), cert: Some(cert), .. } => {
            join(server, Trust::pinned_file(cert)?)
        }
        Arguments { host: Some(mode), bodies, seed, room, .. } => {
            let game = Physics::new(*bodies, *seed);
            let mut host = Host::start(game, Certificate::generate()?, |server| {
                let rooms = RoomConfig::default().mode(*mode);
                server.listen((Ipv4Addr::LOCALHOST, 0).into()).rooms(rooms)
            })?;
            host.add_bots(room)?;
            join(&host.server.address().to_string(), host.trust.clone())
        }
        Arguments { replay: Some(path), .. } => {
            let replay = Replay::open(Physics::default(), path);
            window::show(Watch::new(replay.with_context(|| format!("cannot watch {path:?}"))?))
        }
        Arguments { name, bodies, seed, saves, .. } => {
            window::show(Solo::new(name.as_str(), *bodies, *seed, Folder::new(saves)))
        }
    }
}

fn config(arguments: &Arguments) -> Result<ClientConfig> {
    let (room, name) = (arguments.room.clone(), arguments.name.clone());
    Ok(match &arguments.session {
        Some(path) => ClientConfig::player(room, name).token_file(path)?,
        None if arguments.spectate => ClientConfig::spectator(room, name),
        None => ClientConfig::player(room, name),
    })
}
