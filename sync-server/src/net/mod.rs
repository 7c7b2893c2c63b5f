//! The driver that connects rooms to QUIC, to a store and to their operator.
//!
//! One runtime carries connections and another carries rooms, so a heavy step delays no packet.
//! Each room is a task with a mailbox; only that task touches it.
//!
//! The layers run one way: `node` ← `keeper` ← `actor` ← `life` ← `directory` ← `connection`,
//! `upkeep`, `monitor` ← `handle` ← `console` ← `server`.

mod actor;
mod builder;
mod certificate;
mod connection;
pub(crate) mod console;
mod directory;
mod error;
mod files;
mod handle;
mod keeper;
mod life;
mod link;
mod listener;
mod mailbox;
mod metrics;
mod monitor;
mod node;
mod panics;
mod recorder;
mod server;
mod settings;
mod upkeep;

pub use builder::ServerBuilder;
pub use certificate::{Certificate, CertificateError};
pub use error::{RequestError, StartError, StopError};
pub use handle::{Reply, RoomInfo, RoomState, ServerHandle};
pub use server::Server;
pub use settings::{DEFAULT_ADDRESS, HostMessage};
