//! `demo-physics server`

use anyhow::Result;
use demo_physics::Physics;
use demo_physics::limits::MAX_BODIES;
use sync_server::cli::Serve;

/// Hosts rooms at 60 Hz, each created at its first join, until it is stopped
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    serve: Serve,
    /// Loose bodies in a new room
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_BODIES)))]
    bodies: u32,
    /// Decides a new room's stage
    #[arg(long, value_name = "N", default_value_t = 7)]
    seed: u64,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let game = Physics::new(arguments.bodies, arguments.seed);
    Ok(arguments.serve.start(game, |builder| builder)?.wait()?)
}
