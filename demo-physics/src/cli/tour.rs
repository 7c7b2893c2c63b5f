//! `demo-physics tour`, which is also what runs without a command.

mod client;
mod lockstep;
mod party;
mod state;

use std::io::{self, Write};

use anyhow::Result;
use demo_physics::Physics;

const BODIES: u32 = 1000;
/// All four processes must keep 60 Hz on one machine.
const MAX_BODIES: u32 = 10_000;

/// Saves and reloads a game, then plays one over a lossy link in each mode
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
    let (mut out, game) = (io::stdout(), Physics::new(arguments.bodies, 7));
    writeln!(out, "1. Save and reload\n")?;
    super::reload::main()?;
    writeln!(out, "\n2. Lockstep over QUIC, with {} bodies at 60 Hz\n", arguments.bodies)?;
    lockstep::play(&mut out, game)?;
    writeln!(out, "\n3. State sync over QUIC: the same game, and only the server simulates\n")?;
    state::play(&mut out, game)
}
