//! `demo-physics run`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use demo_physics::limits::MAX_BODIES;
use demo_physics::{Body, Player, Script};
use serde::Serialize;
use snapshot_core::{LoadError, World};

/// Plays a scripted game as fast as it can, from a seed or from a save
#[derive(clap::Args)]
pub struct Arguments {
    /// Loose bodies in a new game
    #[arg(long, value_name = "N", default_value_t = 1000, conflicts_with = "load")]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_BODIES)))]
    bodies: u32,
    /// Decides a new game's stage, and what its players do
    #[arg(long, value_name = "N", default_value_t = 7, conflicts_with = "load")]
    seed: u64,
    /// Ticks to play, at 60 to a second of game time
    #[arg(long, value_name = "N", default_value_t = 600)]
    ticks: u64,
    /// Carry on from this save
    #[arg(long, value_name = "FILE")]
    load: Option<PathBuf>,
    /// Save here afterwards
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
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
    let mut world = match &arguments.load {
        Some(path) => match World::load(path) {
            // This one names the file itself.
            Err(error @ LoadError::Io { .. }) => return Err(error.into()),
            result => result.with_context(|| format!("cannot load {path:?}"))?,
        },
        None => Script::start(arguments.bodies, arguments.seed),
    };
    let start = Instant::now();
    for _ in 0..arguments.ticks {
        Script::play(&mut world);
    }
    let elapsed = start.elapsed();
    // Before any output, so that a closed pipe cannot cost the save.
    if let Some(path) = &arguments.save {
        world.save(path)?;
    }

    let outcome =
        Outcome { tick: demo_physics::tick(&world), checksum: world.checksum().to_string() };
    let mut out = io::stdout().lock();
    if arguments.json {
        writeln!(out, "{}", serde_json::to_string(&outcome)?)?;
    } else {
        describe(&mut out, &world, arguments, elapsed)?;
        writeln!(out, "tick {}, checksum {}", outcome.tick, outcome.checksum)?;
    }
    Ok(())
}

fn describe(
    out: &mut impl Write,
    world: &World,
    arguments: &Arguments,
    elapsed: Duration,
) -> io::Result<()> {
    if arguments.ticks > 0 {
        let each = elapsed.div_f64(arguments.ticks as f64);
        writeln!(out, "played {} ticks in {elapsed:.1?}, {each:.1?} each", arguments.ticks)?;
    }
    let count = |test: fn(&Body) -> bool| world.as_slice().iter().filter(|it| test(it)).count();
    writeln!(out, "{} bodies awake, {} asleep", count(Body::is_awake), count(Body::is_asleep))?;
    for player in world.as_slice::<Player>() {
        writeln!(out, "  {}: score {}", player.name.as_str(world).escape_debug(), player.score)?;
    }
    arguments.save.iter().try_for_each(|path| writeln!(out, "saved to {path:?}"))
}
