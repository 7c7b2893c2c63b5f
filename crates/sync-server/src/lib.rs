//! Hosts the rooms of any [`Game`](sync_protocol::Game).
//!
//! The server owns the clock and waits for nobody. It confirms each tick's inputs, commands, joins
//! and leaves, and simulates too, so it always has a true snapshot for whoever needs one.
//!
//! ```no_run
//! use sync_server::{Certificate, Server};
//!
//! fn serve(game: impl sync_protocol::Game) -> Result<(), Box<dyn std::error::Error>> {
//!     let certificate = Certificate::load_or_create("data")?; // clients pin data/cert.pem
//!     Server::builder(game, certificate).start()?.wait();
//!     Ok(())
//! }
//! ```
//!
//! [`Server`] runs on QUIC, on threads of its own. For another transport or a virtual clock, drive
//! the state machines in [`room`] directly.
#![forbid(unsafe_code)]

mod config;
mod event;
mod gate;
pub mod limits;
mod net;
pub mod room;

pub use config::RoomConfig;
pub use event::RoomEvent;
pub use gate::JoinRequest;
pub use net::{Certificate, CertificateError, Server, ServerBuilder, StartError};
