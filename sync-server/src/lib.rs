//! Hosts the rooms of any [`Game`](sync_protocol::Game).
//!
//! The server owns the clock and waits for nobody. It confirms each tick's inputs, commands, joins
//! and leaves, and simulates too, so it always has a true snapshot for whoever needs one.
//!
//! ```no_run
//! use sync_server::{Certificate, Server, Store};
//!
//! fn serve(game: impl sync_protocol::Game) -> Result<(), Box<dyn std::error::Error>> {
//!     let certificate = Certificate::load_or_create("data")?; // clients pin data/cert.pem
//!     let builder = Server::builder(game, certificate).store(Store::sqlite("data/rooms.sqlite"));
//!     builder.stop_on_signals().start()?.wait()?;
//!     Ok(())
//! }
//! ```
//!
//! [`Server`] runs on QUIC, on threads of its own. A [`ServerHandle`] reaches its rooms, and [`cli`]
//! is a whole command line for it. For another transport or a virtual clock, drive the state
//! machines in [`room`] directly.
#![forbid(unsafe_code)]
#![warn(missing_debug_implementations)]

pub mod cli;
mod config;
mod debug;
mod event;
mod gate;
#[doc(hidden)]
#[allow(missing_debug_implementations, reason = "it is not for users")]
pub mod journal;
pub mod limits;
mod net;
pub mod room;
#[allow(missing_debug_implementations, reason = "only `Store` is for users")]
mod store;
mod store_error;

pub use config::RoomConfig;
pub use event::RoomEvent;
pub use gate::JoinRequest;
pub use journal::{Migrations, PreviousBuild};
pub use net::{
    Certificate, CertificateError, DEFAULT_ADDRESS, HostMessage, Reply, RequestError, RoomInfo,
    RoomState, Server, ServerBuilder, ServerHandle, StartError, StopError,
};
#[doc(hidden)]
#[cfg(feature = "sqlite")]
pub use store::SimulatedStore;
pub use store::Store;
pub use store_error::StoreError;
