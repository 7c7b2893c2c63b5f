//! Shows that a saved game carries on exactly.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use demo_physics::Script;
use snapshot_core::World;

const BODIES: u32 = 1000;
const SEED: u64 = 7;
const TICKS: u64 = 600;

pub fn main() -> Result<()> {
    let mut out = io::stdout().lock();
    let play = |world: &mut World| (0..TICKS).for_each(|_| drop(Script::play(world)));
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let path = folder.path().join("demo.snap");

    let mut original = Script::start(BODIES, SEED);
    play(&mut original);
    writeln!(out, "Played {TICKS} ticks with {BODIES} bodies and four players.")?;

    original.save(&path)?;
    let start = Instant::now();
    let mut loaded = World::load(&path)?;
    let (elapsed, size) = (start.elapsed(), path.metadata()?.len());
    writeln!(out, "Saved the game in {size} bytes, and loaded it in {elapsed:.1?}.")?;

    play(&mut original);
    play(&mut loaded);
    let (original, loaded) = (original.checksum(), loaded.checksum());
    writeln!(out, "Played both for {TICKS} more ticks:")?;
    writeln!(out, "  original  {original}\n  loaded    {loaded}")?;
    ensure!(original == loaded, "the loaded game differs from the original");
    writeln!(out, "They match.")?;
    Ok(())
}
