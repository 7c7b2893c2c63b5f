//! Hosting: which rooms run on this node, and how each is loaded, stored and given up.
//!
//! Two state machines make every decision, and neither does I/O. A [`HostedRoom`] takes one room
//! from its claim to its release, and a [`Node`] keeps the lease, starts the rooms that wait and
//! drains. Both hand out [`Task`]s for whatever is slow. `driver` performs those on Tokio, and this
//! project's simulation on a virtual clock. The module is public for that simulation, and may
//! change in any release.
//!
//! The layers run one way: `error`, `meter`, `settings` and `task` ← `room` ← `node` ← `driver` ←
//! `handle`.

pub(crate) mod driver;
mod error;
mod handle;
mod meter;
pub mod node;
pub mod room;
mod settings;
mod task;

pub use error::{RequestError, StartError, StopError};
pub use handle::{Reply, RoomInfo, RoomState, ServerHandle};
#[cfg(feature = "metrics")]
pub(crate) use meter::{Meter, Sample};
pub use node::Node;
pub use room::HostedRoom;
pub use settings::{HostMessage, MatchResult, Settings};
pub use task::Task;

pub use crate::store::{Lane, NodeId, Ownership, Peer, Tables, Write};
