//! Which store a server uses.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::database::{Database, StoreError};
use super::postgres::{self, Postgres};
use super::sqlite::Sqlite;
use crate::limits::{DEFAULT_LEASE, MAX_LEASE, MIN_LEASE};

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
    Sqlite(PathBuf),
    Postgres(Box<tokio_postgres::Config>),
}

impl Store {
    /// Nothing outlasts the server, and an idle room is gone. A room still restarts after a panic.
    pub fn memory() -> Self {
        Self::new(Kind::Memory)
    }

    /// An SQLite file, which is created if need be. One server at a time can use it.
    pub fn sqlite(file: impl Into<PathBuf>) -> Self {
        Self::new(Kind::Sqlite(file.into()))
    }

    /// A PostgreSQL database that several servers share: `postgres://user@host/database`. Without
    /// a password in the URL, that in `PGPASSWORD` is used.
    ///
    /// TLS is required and verified unless the host is this machine or the URL has
    /// `sslmode=disable`. `sslmode=require` turns it on for this machine too.
    pub fn postgres(url: &str) -> Result<Self, StoreError> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            let expected = "the store's URL must look like postgres://user@host/database";
            return Err(StoreError::Location(expected.to_owned()));
        }
        Ok(Self::new(Kind::Postgres(Box::new(postgres::parse(url)?))))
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
        matches!(self.kind, Kind::Postgres(_))
    }

    pub(crate) fn is_durable(&self) -> bool {
        !matches!(self.kind, Kind::Memory)
    }

    pub(super) fn connect(&self, timeout: Duration) -> Result<Box<dyn Database>, StoreError> {
        Ok(match &self.kind {
            Kind::Memory => Box::new(Sqlite::memory()?),
            Kind::Sqlite(file) => Box::new(Sqlite::open(file)?),
            Kind::Postgres(config) => {
                Box::new(Postgres::new(config, self.authorities.as_deref(), self.lease, timeout)?)
            }
        })
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Memory => write!(f, "memory"),
            Kind::Sqlite(file) => write!(f, "SQLite at {file:?}"),
            // No part of the URL: a password that lacks its escapes may end up in any of them.
            Kind::Postgres(_) => write!(f, "PostgreSQL"),
        }
    }
}
