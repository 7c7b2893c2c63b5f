//! Plays any [`Game`](sync_protocol::Game) against a `sync-server`.
//!
//! The game keeps its own loop and polls a [`Client`] once a frame. Joining, prediction, rollback,
//! reconnecting and healing all happen behind that call, which never waits for the network.
//!
//! ```no_run
//! use sync_client::{Client, ClientConfig, Notice, Trust};
//! use sync_protocol::Game;
//!
//! fn play<G: Game>(game: G) -> Result<(), Box<dyn std::error::Error>> {
//!     let config = ClientConfig::player("lobby".parse()?, "Ada".parse()?);
//!     let trust = Trust::pinned_file("data/cert.pem")?;
//!     let mut client = Client::connect(game, "127.0.0.1:4433", trust, config)?;
//!     loop {
//!         for notice in client.poll(|_tick| G::Input::default())? {
//!             if let Notice::Event(event) = notice && event.is_new() {
//!                 // play a sound
//!             }
//!         }
//!         if let Some(view) = client.view() {
//!             // draw `view.blend` of the way from `view.previous` to `view.current`
//!         }
//!     }
//! }
//! ```
//!
//! For another transport or a virtual clock, drive the state machine in [`session`] directly.
#![forbid(unsafe_code)]
#![warn(missing_debug_implementations)]

mod config;
pub mod limits;
mod net;
mod notice;
pub mod session;
mod status;
mod token_file;

pub use config::ClientConfig;
pub use net::{Client, ConnectError, Trust, TrustError};
pub use notice::{Desync, EventId, Fate, GameEvent, Notice};
pub use session::commands::SendError;
pub use status::{Stats, Status, View};
pub use token_file::TokenFileError;
