//! Where rooms are kept: memory or SQLite for one machine, PostgreSQL for several.
//!
//! Both databases run the same statements. A node holds a lease, and owns rooms while that lasts.
//! Each claim of a room raises its fence, and every write names the fence that it was claimed
//! under, so an owner that has been replaced can write nothing, whatever its clock says.
//!
//! The layers run one way: `tables` and `database` ← `memory`, `sql`, `schema`, `sqlite` and
//! `postgres` ← `location` and `names` ← `worker`.

#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod database;
mod location;
mod memory;
mod names;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod schema;
#[cfg(feature = "sqlite")]
mod simulated;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
pub mod tables;
mod worker;

pub use location::Store;
#[cfg(feature = "sqlite")]
pub use simulated::SimulatedStore;
#[cfg(feature = "cli")]
pub(crate) use sqlite::back_up;
pub use tables::{
    Claim, Handover, Listed, NodeId, Ownership, Peer, QueuedPost, Release, Scan, Tables, Write,
};
pub(crate) use worker::Connection;
pub use worker::Lane;
