//! Only the server simulates, and the clients mirror its world.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use demo_physics::Physics;
use sync_protocol::{Mode, Tick};

use super::party::Party;
use crate::cli::bot::report::Outcome;

const TIME_MEASURED: Duration = Duration::from_secs(3);
const LAST_TICK: Tick = Tick::new(360);

pub fn play(out: &mut impl Write, game: Physics) -> Result<()> {
    let mut party = Party::start(out, game, Mode::State, LAST_TICK)?;
    party.measure(out, TIME_MEASURED)?;

    writeln!(out, "Playing on to the first state that each gets from tick {LAST_TICK} on:")?;
    for client in &mut party.clients {
        let Outcome { tick, checksum, desyncs, .. } = client.finish()?;
        writeln!(out, "  {:<6}  {checksum}  tick {tick}, desyncs {desyncs}", client.name)?;
        ensure!(desyncs == 0, "a state did not have the server's checksum");
    }
    Ok(writeln!(out, "Every state had the server's checksum.")?)
}
