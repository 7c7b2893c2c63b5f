//! `demo-physics tour`, which is also what runs without a command.

mod client;

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use demo_physics::Physics;
use sync_protocol::{Conditions, Replay, Tick};
use sync_server::{Certificate, Server};

use super::bot::report::{Outcome, Report};
use client::Client;

const BODIES: u32 = 1000;
/// All four processes must keep 60 Hz on one machine.
const MAX_BODIES: u32 = 10_000;
const NAMES: [&str; 3] = ["Amber", "Teal", "Violet"];
const ROUND_TRIP: Duration = Duration::from_millis(100);
const JITTER: Duration = Duration::from_millis(10);
const LOSS: f64 = 0.05;
const TIME_BEFORE_KILL: Duration = Duration::from_secs(3);
const TIME_DOWN: Duration = Duration::from_secs(1);
const LAST_TICK: Tick = Tick::new(720);

/// Saves and reloads a game, then plays one over a lossy link, killing and restarting a client
#[derive(clap::Args)]
pub struct Arguments {
    /// Loose bodies in the networked game
    #[arg(long, value_name = "N", default_value_t = BODIES)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_BODIES)))]
    bodies: u32,
}

impl Default for Arguments {
    fn default() -> Self {
        Self { bodies: BODIES }
    }
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut out = io::stdout();
    writeln!(out, "1. Save and reload\n")?;
    super::reload::main()?;
    writeln!(out, "\n2. Lockstep over QUIC\n")?;
    lockstep(&mut out, arguments.bodies)
}

fn lockstep(out: &mut impl Write, bodies: u32) -> Result<()> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (game, replays) = (Physics::new(bodies, 7), folder.path().join("replays"));
    let server = Server::builder(game, Certificate::load_or_create(&folder)?)
        .listen((Ipv4Addr::LOCALHOST, 0).into())
        .record_replays(&replays)
        .start()?;
    writeln!(out, "Started a server on {}, with {bodies} bodies at 60 Hz.", server.address())?;

    let link = Conditions::default().round_trip(ROUND_TRIP).jitter(JITTER).loss(LOSS);
    let start = |(seed, name)| Client::start(name, folder.path(), server.address(), link, seed);
    let mut clients = (0..).zip(NAMES).map(start).collect::<Result<Vec<_>>>()?;
    let (count, percent) = (clients.len(), LOSS * 100.0);
    writeln!(out, "Started {count} client processes, {ROUND_TRIP:?} away at {percent}% loss.")?;
    for client in &mut clients {
        let tick = client.enter()?;
        writeln!(out, "  {} plays from tick {tick}.", client.name)?;
    }

    thread::sleep(TIME_BEFORE_KILL);
    interrupt(out, &mut clients[1])?;

    writeln!(out, "Playing on to tick {LAST_TICK}:")?;
    let outcomes = clients.iter_mut().map(Client::finish).collect::<Result<Vec<_>>>()?;
    drop(server);
    let recorded = recorded_checksum(game, &replays).context("cannot verify the replay")?;
    writeln!(out, "  server  {recorded}  from its replay, played again")?;
    for (name, outcome) in NAMES.iter().zip(&outcomes) {
        let Outcome { checksum, rollbacks, desyncs, reconnects, .. } = outcome;
        let counts = format!("rollbacks {rollbacks}, desyncs {desyncs}, reconnects {reconnects}");
        writeln!(out, "  {name:<6}  {checksum}  {counts}")?;
    }
    ensure!(outcomes.iter().all(|each| each.checksum == recorded), "the checksums differ");
    ensure!(outcomes.iter().all(|each| each.desyncs == 0), "a client desynced on the way");
    Ok(writeln!(out, "They match.")?)
}

/// Kills a client and starts it again.
fn interrupt(out: &mut impl Write, client: &mut Client) -> Result<()> {
    client.kill();
    writeln!(out, "Killed {}. Nobody waits.", client.name)?;
    thread::sleep(TIME_DOWN);

    let restarted = Instant::now();
    client.restart()?;
    writeln!(out, "Restarted {}:", client.name)?;
    loop {
        match client.next_report()? {
            Report::Playing { tick, .. } => {
                let elapsed = restarted.elapsed().as_millis();
                return Ok(writeln!(
                    out,
                    "  caught up at tick {tick}, {elapsed} ms after the start"
                )?);
            }
            other => writeln!(out, "  {other}")?,
        }
    }
}

fn recorded_checksum(game: Physics, replays: &Path) -> Result<String> {
    let file = replays.read_dir()?.next().context("none was written")??;
    let mut replay = Replay::open(game, file.path())?;
    replay.seek(LAST_TICK)?;
    Ok(replay.checksum().to_string())
}
