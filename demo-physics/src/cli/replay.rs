//! `demo-physics replay`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use demo_physics::Physics;
use serde::Serialize;
use sync_protocol::{Replay, Tick};

/// Plays a server's replay again, and checks every tick against its recorded checksum
#[derive(clap::Args)]
pub struct Arguments {
    /// A file from a server's DIR/replays
    file: PathBuf,
    /// Seek to this tick from the keyframe before it, in place of checking all
    #[arg(long, value_name = "T")]
    #[arg(value_parser = clap::value_parser!(u64).range(..=Tick::MAX.get()))]
    tick: Option<u64>,
    /// Print only the final tick and checksum, as one line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Outcome {
    tick: u64,
    checksum: String,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let path = &arguments.file;
    let mut replay = play(arguments).with_context(|| format!("cannot replay {path:?}"))?;
    let outcome = Outcome { tick: replay.tick().get(), checksum: replay.checksum().to_string() };
    let mut out = io::stdout().lock();
    if arguments.json {
        writeln!(out, "{}", serde_json::to_string(&outcome)?)?;
        return Ok(());
    }
    let (room, keyframes) = (replay.header().room.as_str(), replay.keyframe_count());
    let (first, last) = (replay.first_tick(), replay.last_tick());
    writeln!(out, "room {room:?}, ticks {first} to {last}, keyframes: {keyframes}")?;
    if replay.is_cut_off() {
        writeln!(out, "the file is cut off after its last whole tick")?;
    }
    let verb = if arguments.tick.is_some() { "reached" } else { "verified up to" };
    writeln!(out, "{verb} tick {}, checksum {}", outcome.tick, outcome.checksum)?;
    Ok(())
}

fn play(arguments: &Arguments) -> Result<Replay<Physics>> {
    let mut replay = Replay::open(Physics::default(), &arguments.file)?;
    match arguments.tick.map(Tick::new) {
        Some(tick) => {
            let (first, last) = (replay.first_tick(), replay.last_tick());
            ensure!((first..=last).contains(&tick), "it has ticks {first} to {last}, not {tick}");
            replay.seek(tick)?;
        }
        None => _ = replay.verify()?,
    }
    Ok(replay)
}
