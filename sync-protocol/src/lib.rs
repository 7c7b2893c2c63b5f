//! What a game, its server and its clients agree on.
//!
//! A game implements [`Game`] and writes no network code. The same implementation runs
//! [`Offline`], under `sync-server` and `sync-client`, and from a [`Replay`].
//!
//! ```
//! use snapshot_core::{Snapshot, World};
//! use sync_protocol::{Game, Name, Offline, Step};
//!
//! #[derive(Snapshot)]
//! struct Rope(i32);
//!
//! struct TugOfWar;
//!
//! impl Game for TugOfWar {
//!     const NAME: &str = "tug-of-war";
//!     const VERSION: &str = "1";
//!     type Input = i8;
//!     type Command = ();
//!     type Event = ();
//!
//!     fn create(&self, _room: &Name) -> World {
//!         let mut world = World::new();
//!         world.spawn(Rope(0));
//!         world
//!     }
//!
//!     fn step(&self, world: &mut World, step: &mut Step<Self>) {
//!         let rope = world.single_handle::<Rope>().unwrap();
//!         world[rope].0 += step.inputs().iter().map(|pull| i32::from(pull.input)).sum::<i32>();
//!     }
//! }
//!
//! let mut game = Offline::new(TugOfWar, &"yard".parse()?);
//! let ada = game.join("Ada".parse()?);
//! game.set_input(ada, &3)?;
//! game.step()?;
//! let rope = game.world().single_handle::<Rope>().unwrap();
//! assert_eq!(game.world()[rope].0, 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]
#![warn(missing_debug_implementations)]

mod game;
mod ids;
pub mod limits;
mod link;
mod mode;
mod name;
mod offline;
mod reason;
mod replay;
mod sight;
mod token;

// What `sync-server` and `sync-client` share. Their bytes are stable, and these interfaces are not.
#[doc(hidden)]
pub mod quic;
#[doc(hidden)]
pub mod wire;

pub use game::{Game, Payload, PlayerCommand, PlayerInput, SeatChange, Step};
pub use ids::{PlayerId, Tick, TickRate};
pub use link::{Conditions, LossyLink, Traffic};
pub use mode::{InvalidMode, Mode};
pub use name::{InvalidName, Name};
pub use offline::{Offline, OfflineError};
pub use quic::{PemError, Timeouts};
pub use reason::{Cause, Reason};
pub use replay::{Replay, ReplayError, ReplayHeader, ReplayWriter};
pub use sight::Sight;
pub use token::{InvalidToken, ResumeToken};
pub use wire::{Epoch, KeyframeError, WireError};
