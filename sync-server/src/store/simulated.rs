//! A shared store on a virtual clock, for this project's simulation.

use std::time::Duration;

use super::database::{Database, StoreError, sql};
use super::sql::Sql;
use super::sqlite::Sqlite;
use super::tables::{NodeId, Tables};

/// The statements that PostgreSQL runs for a cluster, run by SQLite in memory.
pub struct SimulatedStore(Sql);

impl SimulatedStore {
    /// An empty database.
    pub fn new() -> Result<Self, StoreError> {
        let mut database = Sqlite::simulated("(SELECT now FROM clock)")?;
        database.query(sql!("CREATE TABLE clock AS SELECT 0 AS now"))?;
        Ok(Self(Sql { database: Box::new(database), node: NodeId(0) }))
    }

    /// Does what a node does as it starts.
    pub fn start(&mut self, game: &str, node: NodeId, address: &str) -> Result<(), StoreError> {
        self.0.node = node;
        self.0.start(game, address, |_| Ok(()))
    }

    /// The tables as this node has them at this time.
    pub fn tables(&mut self, node: NodeId, now: Duration) -> Result<&mut dyn Tables, StoreError> {
        self.0.node = node;
        self.0.database.query(sql!("UPDATE clock SET now = $1", now.as_millis() as u64))?;
        Ok(&mut self.0)
    }
}
