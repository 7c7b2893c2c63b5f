//! Which store a server uses.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::memory::Memory;
#[cfg(feature = "postgres")]
use super::postgres::{self, Postgres};
#[cfg(feature = "sqlite")]
use super::sqlite::Sqlite;
use super::tables::{NodeId, Tables};
#[cfg(any(feature = "postgres", feature = "sqlite"))]
use super::{database::Database, sql::Sql};
use crate::limits::{DEFAULT_LEASE, MAX_LEASE, MIN_LEASE};
use crate::store_error::StoreError;

/// Where a server keeps its rooms. Its `Display` form has no password.
#[derive(Clone)]
#[must_use]
pub struct Store {
    kind: Kind,
    pub(crate) authorities: Option<PathBuf>,
    pub(crate) lease: Duration,
}

#[derive(Clone)]
enum Kind {
    Memory,
    #[cfg(feature = "sqlite")]
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Box<tokio_postgres::Config>),
}

impl Store {
    /// Nothing outlasts the server, and an idle room is gone. A room still restarts after a panic.
    pub fn memory() -> Self {
        Self::new(Kind::Memory)
    }

    /// An SQLite file, which is created if need be. One server at a time can use it. It needs
    /// the `sqlite` feature.
    #[cfg(feature = "sqlite")]
    pub fn sqlite(file: impl Into<PathBuf>) -> Self {
        Self::new(Kind::Sqlite(file.into()))
    }

    /// A PostgreSQL database that several servers share: `postgres://user@host/database`. Without
    /// a password in the URL, that in `PGPASSWORD` is used.
    ///
    /// TLS is required and verified unless the host is this machine or the URL has
    /// `sslmode=disable`. `sslmode=require` turns it on for this machine too. Without the
    /// `postgres` feature, this fails.
    pub fn postgres(url: &str) -> Result<Self, StoreError> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            let expected = "the store's URL must look like postgres://user@host/database";
            return Err(StoreError::Location(expected.to_owned()));
        }
        #[cfg(feature = "postgres")]
        return Ok(Self::new(Kind::Postgres(Box::new(postgres::parse(url)?))));
        #[cfg(not(feature = "postgres"))]
        Err(StoreError::Location("sync-server was built without its `postgres` feature".to_owned()))
    }

    fn new(kind: Kind) -> Self {
        Self { kind, authorities: None, lease: DEFAULT_LEASE }
    }

    /// Verifies PostgreSQL's certificate against the authorities in a PEM file, in place of the
    /// system's.
    pub fn authorities_file(self, file: impl Into<PathBuf>) -> Self {
        Self { authorities: Some(file.into()), ..self }
    }

    /// How long a node that has gone silent keeps its rooms in a shared store: [`DEFAULT_LEASE`]
    /// unless set, and from [`MIN_LEASE`] to [`MAX_LEASE`].
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: lease.clamp(MIN_LEASE, MAX_LEASE), ..self }
    }

    /// Whether other nodes may use it at the same time.
    pub(crate) fn is_shared(&self) -> bool {
        #[cfg(feature = "postgres")]
        if let Kind::Postgres(_) = self.kind {
            return true;
        }
        false
    }

    pub(crate) fn is_durable(&self) -> bool {
        !matches!(self.kind, Kind::Memory)
    }

    /// Opens the tables as `node`, and checks that they are this game's. A shared store comes with a
    /// second connection, for leases.
    #[allow(unused_variables, reason = "a store in memory needs none of the arguments")]
    pub(super) fn open(
        &self,
        game: &str,
        node: NodeId,
        address: &str,
    ) -> Result<Opened, StoreError> {
        match &self.kind {
            Kind::Memory => Ok((Box::new(Memory::default()), None)),
            #[cfg(feature = "sqlite")]
            Kind::Sqlite(file) => Ok((prepare(Sqlite::open(file)?, game, node, address)?, None)),
            #[cfg(feature = "postgres")]
            Kind::Postgres(config) => {
                let authorities = self.authorities.as_deref();
                let connect = |timeout| Postgres::new(config, authorities, self.lease, timeout);
                let rooms = prepare(connect(crate::limits::STORE_TIMEOUT)?, game, node, address)?;
                let leases = Sql { database: Box::new(connect(self.lease)?), node };
                Ok((rooms, Some(Box::new(leases))))
            }
        }
    }
}

type Opened = (Box<dyn Tables>, Option<Box<dyn Tables>>);

#[cfg(any(feature = "postgres", feature = "sqlite"))]
fn prepare(
    database: impl Database + 'static,
    game: &str,
    node: NodeId,
    address: &str,
) -> Result<Box<dyn Tables>, StoreError> {
    let mut tables = Sql { database: Box::new(database), node };
    tables.start(game, address)?;
    Ok(Box::new(tables))
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Memory => write!(f, "memory"),
            #[cfg(feature = "sqlite")]
            Kind::Sqlite(file) => write!(f, "SQLite at {file:?}"),
            // No part of the URL: a password that lacks its escapes may end up in any of them.
            #[cfg(feature = "postgres")]
            Kind::Postgres(_) => write!(f, "PostgreSQL"),
        }
    }
}
