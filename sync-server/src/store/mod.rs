//! Where rooms are kept: SQLite for one machine, PostgreSQL for several.
//!
//! Both run the same statements. A node holds a lease, and owns rooms while that lasts. Each claim
//! of a room raises its fence, and every write names the fence that it was claimed under, so an
//! owner that has been replaced can write nothing, whatever its clock says.
//!
//! The layers run one way: `database` ← `sqlite`, `postgres` ← `schema`, `tables` ← `worker`.

mod database;
mod location;
mod postgres;
mod schema;
mod sqlite;
mod tables;
mod worker;

pub use database::StoreError;
pub use location::Store;
pub(crate) use tables::{Claim, Lease, Letter, Listed, NodeId, Peer, Release, Tables, Write};
pub(crate) use worker::Connection;
