//! The tables in SQL, written once for both databases.

/// The nodes whose leases have not run out.
macro_rules! live_nodes {
    () => {
        "(SELECT id FROM sync_nodes WHERE expires > {now})"
    };
}

/// True of a row of `sync_rooms` that the node `$1` may claim.
macro_rules! claimable {
    () => {
        concat!("(owner IS NULL OR owner = $1 OR owner NOT IN ", live_nodes!(), ")")
    };
}

mod nodes;
mod posts;
mod rooms;
mod writes;

use sync_protocol::Name;

use super::database::{Database, Row, StoreError};
use super::schema;
use super::tables::{NodeId, Rooms, Tables};

/// One node's connection to the tables.
pub(super) struct Sql {
    pub(super) database: Box<dyn Database>,
    pub(super) node: NodeId,
}

impl Sql {
    /// What a node does to the tables before anything else.
    pub(super) fn start(&mut self, game: &str, address: &str) -> Result<(), StoreError> {
        schema::open(&mut *self.database, game)?;
        self.forget_nodes(address)?;
        self.retry()
    }
}

impl Tables for Sql {}

/// A row that somebody has given an impossible name is no room.
fn name(row: &Row) -> Option<Name> {
    row.text(0)?.parse().ok()
}
