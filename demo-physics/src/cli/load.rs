//! `demo-physics load`

use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use demo_physics::load::Load;
use demo_physics::{Physics, Script};
use sync_client::Trust;

use super::target::Target;

/// Each has a socket, and one address has fewer ports than this.
const MAX_CLIENTS: i64 = 65_535;

/// Loads a server with many clients on one thread; its metrics show how it copes
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Rooms to spread over, named load-0 and so on
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_CLIENTS))]
    rooms: u32,
    /// Clients at once, each of which needs a file handle
    #[arg(long, value_name = "N", default_value_t = 16)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_CLIENTS))]
    clients: u32,
    /// How long to run
    #[arg(long, value_name = "N", default_value_t = 30)]
    seconds: u32,
    /// Have each client leave after about this long, and a new one join
    #[arg(long, value_name = "SECONDS")]
    stay: Option<u32>,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let load = Load {
        game: Physics::default(),
        server: arguments.target.server.clone(),
        trust: Trust::pinned_file(&arguments.target.cert)?,
        rooms: arguments.rooms,
        clients: arguments.clients,
        stay: arguments.stay.map(|seconds| Duration::from_secs(seconds.into())),
        input: |client, tick| Script::new(0).input(client, tick.get()),
    };
    load.run(|tally| {
        for second in 1..=arguments.seconds {
            thread::sleep(Duration::from_secs(1));
            writeln!(io::stdout(), "{second} s: {tally}")?;
        }
        ensure!(tally.is_clean(), "a client failed or desynced, or none was let in");
        Ok(())
    })?
}
