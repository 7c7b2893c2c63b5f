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

mod joining;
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
    /// What a node does to the tables before anything else. `take_address` fails if a live node
    /// has this address.
    pub(super) fn start(
        &mut self,
        game: &str,
        address: &str,
        take_address: impl FnOnce(&mut Self) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        schema::open(&mut *self.database, game)?;
        take_address(self)?;
        self.forget_nodes(address)?;
        self.retry()
    }
}

impl Tables for Sql {
    fn file(&mut self) -> Result<Option<std::path::PathBuf>, StoreError> {
        Ok(self.database.file()?.map(Into::into))
    }
}

/// The first column, unless it has been edited into something that is not a room's name.
fn name(row: &Row) -> Option<Name> {
    row.text(0)?.parse().ok()
}
