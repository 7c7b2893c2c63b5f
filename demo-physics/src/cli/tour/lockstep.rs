//! Everyone simulates, and one client is killed and restarted.

use std::io::Write;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use demo_physics::Physics;
use sync_protocol::{Mode, Replay, Tick};

use super::client::Client;
use super::party::Party;
use crate::cli::bot::report::{Outcome, Report};

const TIME_BEFORE_KILL: Duration = Duration::from_secs(3);
const TIME_DOWN: Duration = Duration::from_secs(1);
const LAST_TICK: Tick = Tick::new(720);

pub fn play(out: &mut impl Write, game: Physics) -> Result<()> {
    let mut party = Party::start(out, game, Mode::Lockstep, LAST_TICK)?;
    party.measure(out, TIME_BEFORE_KILL)?;
    interrupt(out, &mut party.clients[1])?;

    writeln!(out, "Playing on to tick {LAST_TICK}:")?;
    let outcomes = party.clients.iter_mut().map(Client::finish).collect::<Result<Vec<_>>>()?;
    drop(party.server);
    let recorded = recorded_checksum(game, &party.replays).context("cannot verify the replay")?;
    writeln!(out, "  server  {recorded}  from its replay, played again")?;
    for (client, outcome) in party.clients.iter().zip(&outcomes) {
        let Outcome { checksum, rollbacks, desyncs, reconnects, .. } = outcome;
        let counts = format!("rollbacks {rollbacks}, desyncs {desyncs}, reconnects {reconnects}");
        writeln!(out, "  {:<6}  {checksum}  {counts}", client.name)?;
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
