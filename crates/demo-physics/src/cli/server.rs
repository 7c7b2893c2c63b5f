//! `demo-physics server`

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::Result;
use demo_physics::Physics;
use demo_physics::limits::MAX_BODIES;
use sync_protocol::Mode;
use sync_server::{Certificate, RoomConfig, Server};

/// The most lines that wait to be printed. More are dropped, so that no room waits for a terminal.
const MAX_WAITING_LINES: usize = 1024;

/// Hosts rooms at 60 Hz, each created at its first join, until it is stopped
#[derive(clap::Args)]
pub struct Arguments {
    /// The IP address and UDP port to listen on; 0.0.0.0:4433 lets other machines in
    #[arg(long, value_name = "ADDRESS", default_value_t = Server::DEFAULT_ADDRESS)]
    listen: SocketAddr,
    /// The folder for cert.pem, key.pem and replays, all created if missing
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// lockstep: every client simulates; state: only the server does, and clients mirror its world
    #[arg(long, value_name = "MODE", default_value_t = Mode::Lockstep)]
    mode: Mode,
    /// Loose bodies in a new room
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_BODIES)))]
    bodies: u32,
    /// Decides a new room's stage
    #[arg(long, value_name = "N", default_value_t = 7)]
    seed: u64,
    /// Do not record rooms in DIR/replays
    #[arg(long)]
    no_replays: bool,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let Arguments { listen, data, mode, bodies, seed, no_replays } = arguments;
    let (log, lines) = mpsc::sync_channel(MAX_WAITING_LINES);
    let mut builder =
        Server::builder(Physics::new(*bodies, *seed), Certificate::load_or_create(data)?)
            .listen(*listen)
            .rooms(RoomConfig::default().mode(*mode))
            .observe(move |room, event| {
                drop(log.try_send(format!("{:?}: {event}", room.as_str())))
            });
    if !no_replays {
        builder = builder.record_replays(data.join("replays"));
    }
    let server = builder.start()?;

    let greeting = [
        format!("listening on {}", server.address()),
        format!("clients pin {:?}", data.join("cert.pem")),
    ];
    for line in greeting.into_iter().chain(lines) {
        // The rooms matter more than their log.
        let _ = writeln!(io::stdout(), "{line}");
    }
    Ok(())
}
