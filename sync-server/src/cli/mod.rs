//! A server's command line and that of its admin console, to flatten into a `clap` 4 program.
//! Later releases add their settings to the file, so that no new flag collides with a game's.
//!
//! ```no_run
//! use clap::Parser;
//! use sync_server::cli::{Admin, Serve};
//!
//! #[derive(Parser)]
//! enum Command {
//!     Server(Serve),
//!     Admin(Admin),
//! }
//!
//! fn run(game: impl sync_protocol::Game) -> Result<(), Box<dyn std::error::Error>> {
//!     match Command::parse() {
//!         Command::Server(serve) => serve.start(game, |builder| builder)?.wait()?,
//!         Command::Admin(admin) => admin.run()?,
//!     }
//!     Ok(())
//! }
//! ```

mod admin;
#[cfg(feature = "web")]
mod browsers;
mod error;
mod file;
mod serve;
mod typed;

pub use admin::Admin;
pub use error::CliError;
pub use serve::Serve;
