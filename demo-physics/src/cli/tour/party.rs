//! A server and three clients that play in one room.

use std::io::Write;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use demo_physics::Physics;
use sync_protocol::{Conditions, LossyLink, Mode, Tick};
use sync_server::{Certificate, RoomConfig, Server};
use tempfile::TempDir;

use super::client::Client;

const NAMES: [&str; 3] = ["Amber", "Teal", "Violet"];
const ROUND_TRIP: Duration = Duration::from_millis(100);
const JITTER: Duration = Duration::from_millis(10);
const LOSS: f64 = 0.05;

pub struct Party {
    pub clients: Vec<Client>,
    pub server: Server<Physics>,
    pub replays: PathBuf,
    _folder: TempDir,
}

impl Party {
    /// Returns once all play. They stop at `last_tick`.
    pub fn start(out: &mut impl Write, game: Physics, mode: Mode, last_tick: Tick) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let replays = folder.path().join("replays");
        let server = Server::builder(game, Certificate::load_or_create(&folder)?)
            .listen((Ipv4Addr::LOCALHOST, 0).into())
            .rooms(RoomConfig::default().mode(mode))
            .record_replays(&replays)
            .start()?;
        writeln!(out, "Started a server on {}.", server.address())?;

        let link = Conditions::default().round_trip(ROUND_TRIP).jitter(JITTER).loss(LOSS);
        let start = |(seed, name)| {
            let link =
                LossyLink::start(server.address(), link, seed).context("cannot start a link")?;
            Client::start(name, folder.path(), link, last_tick)
        };
        let mut clients = (0..).zip(NAMES).map(start).collect::<Result<Vec<_>>>()?;
        let (count, percent) = (clients.len(), LOSS * 100.0);
        writeln!(out, "Started {count} client processes, {ROUND_TRIP:?} away at {percent}% loss.")?;
        for client in &mut clients {
            let tick = client.enter()?;
            writeln!(out, "  {} plays from tick {tick}.", client.name)?;
        }
        Ok(Self { clients, server, replays, _folder: folder })
    }

    /// Lets them play for a while, and prints the UDP payload of the client that has the most.
    pub fn measure(&self, out: &mut impl Write, time: Duration) -> Result<()> {
        let read = || Vec::from_iter(self.clients.iter().map(|client| client.link.traffic()));
        let (start, before) = (Instant::now(), read());
        thread::sleep(time);
        let (mut down, mut up) = (0, 0);
        for (before, after) in before.iter().zip(read()) {
            (down, up) = (down.max(after.down - before.down), up.max(after.up - before.up));
        }
        let [down, up] =
            [down, up].map(|bytes| bytes as f64 * 0.008 / start.elapsed().as_secs_f64());
        Ok(writeln!(out, "Bandwidth per client: {down:.0} kbit/s down, {up:.0} kbit/s up.")?)
    }
}
