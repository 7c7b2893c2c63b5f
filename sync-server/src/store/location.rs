//! Which store a server uses.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::memory::Memory;
#[cfg(feature = "postgres")]
use super::postgres::{Dialer, Postgres, Url};
#[cfg(any(feature = "postgres", feature = "sqlite"))]
use super::sql::Sql;
#[cfg(feature = "sqlite")]
use super::sqlite::Sqlite;
use super::tables::{NodeId, Tables};
use crate::limits::{DEFAULT_LEASE, MAX_LEASE, MIN_LEASE};
use crate::store_error::StoreError;

/// Where a server keeps its rooms. Its `Display` form has no password.
#[derive(Clone)]
#[must_use]
pub struct Store {
    kind: Kind,
    #[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "only PostgreSQL has TLS"))]
    pub(crate) authorities: Option<PathBuf>,
    pub(crate) lease: Duration,
}

#[derive(Clone)]
enum Kind {
    Memory,
    #[cfg(feature = "sqlite")]
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Box<Url>),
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
    /// `sslmode=disable`. `sslmode=require` turns it on for this machine too. `sslrootcert` and
    /// `sslmode=verify-ca` mean what they do to libpq. Of several hosts, the one that takes writes
    /// is used. Without the `postgres` feature, this fails.
    pub fn postgres(url: &str) -> Result<Self, StoreError> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            let expected = "the store's URL must look like postgres://user@host/database";
            return Err(StoreError::Location(expected.to_owned()));
        }
        #[cfg(feature = "postgres")]
        return Ok(Self::new(Kind::Postgres(Box::new(Url::parse(url)?))));
        #[cfg(not(feature = "postgres"))]
        Err(StoreError::Location("sync-server was built without its `postgres` feature".to_owned()))
    }

    fn new(kind: Kind) -> Self {
        Self { kind, authorities: None, lease: DEFAULT_LEASE }
    }

    /// Verifies PostgreSQL's certificate against a PEM file, in place of the system's authorities.
    /// The file holds that certificate's authority, or the certificate itself.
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
            Kind::Sqlite(file) => {
                let mut tables = Sql { database: Box::new(Sqlite::open(file)?), node };
                // The file's lock keeps every other node out.
                tables.start(game, address, |_| Ok(()))?;
                Ok((Box::new(tables), None))
            }
            #[cfg(feature = "postgres")]
            Kind::Postgres(url) => {
                let dialer = Dialer::new(url, self.authorities.as_deref(), node, self.lease)?;
                let dialer = std::sync::Arc::new(dialer);
                let connect = || Postgres::new(dialer.clone()).map(Box::new);
                let mut rooms = Sql { database: connect()?, node };
                rooms.start(game, address, |tables| tables.take_address(address, self.lease))?;
                Ok((Box::new(rooms), Some(Box::new(Sql { database: connect()?, node }))))
            }
        }
    }

    /// For this project's tests.
    #[doc(hidden)]
    pub fn tables(
        &self,
        game: &str,
        node: NodeId,
        address: &str,
    ) -> Result<Box<dyn Tables>, StoreError> {
        self.open(game, node, address).map(|(tables, _)| tables)
    }
}

type Opened = (Box<dyn Tables>, Option<Box<dyn Tables>>);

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
