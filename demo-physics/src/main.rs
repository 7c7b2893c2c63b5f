//! The `demo-physics` command.
#![forbid(unsafe_code)]

mod cli;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A 2D physics game whose whole state is one snapshot. With no command, it gives the tour.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Tour(cli::tour::Arguments),
    #[cfg(feature = "window")]
    Play(cli::play::Arguments),
    /// Opens a window, in a build with `--features window`
    #[cfg(not(feature = "window"))]
    Play {
        #[arg(hide = true, allow_hyphen_values = true)]
        _arguments: Vec<String>,
    },
    Run(cli::run::Arguments),
    Server(cli::server::Arguments),
    Admin(sync_server::cli::Admin),
    Bot(cli::bot::Arguments),
    Load(cli::load::Arguments),
    Replay(cli::replay::Arguments),
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        #[cfg(feature = "window")]
        Some(Command::Play(arguments)) => cli::play::main(&arguments),
        #[cfg(not(feature = "window"))]
        Some(Command::Play { .. }) => {
            Err(anyhow::anyhow!("this build has no window: build it with `--features window`"))
        }
        Some(Command::Run(arguments)) => cli::run::main(&arguments),
        Some(Command::Server(arguments)) => cli::server::main(&arguments),
        Some(Command::Admin(arguments)) => arguments.run().map_err(Into::into),
        Some(Command::Bot(arguments)) => cli::bot::main(&arguments),
        Some(Command::Load(arguments)) => cli::load::main(&arguments),
        Some(Command::Replay(arguments)) => cli::replay::main(&arguments),
        Some(Command::Tour(arguments)) => cli::tour::main(&arguments),
        None => cli::tour::main(&cli::tour::Arguments::default()),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    // A reader that has seen enough, such as `head`, is no failure.
    if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "error: {error:#}");
    ExitCode::FAILURE
}
