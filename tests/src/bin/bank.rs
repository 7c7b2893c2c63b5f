//! The bank's server and admin console, as a process that tests can kill.

use clap::Parser;
use sync_server::cli::{Admin, Serve};

#[derive(Parser)]
enum Command {
    Server(Serve),
    Admin(Admin),
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    match Command::parse() {
        Command::Server(serve) => serve.start(tests::bank::Bank, |builder| builder)?.wait()?,
        Command::Admin(admin) => admin.run()?,
    }
    Ok(())
}

fn main() {
    if let Err(error) = run() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}
