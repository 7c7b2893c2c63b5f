//! The embedded database.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ToSql, params_from_iter};

use super::database::{Database, Row, Statement, StoreError, Value};
use crate::limits::{MAX_IDLE_WAL_BYTES, STORE_BUSY_TIMEOUT};

const DIALECT: [(&str, &str); 6] = [
    ("$", "?"),
    ("{begin}", "BEGIN IMMEDIATE"),
    ("{lock}", ""),
    ("{exclusive}", "SELECT 1"),
    ("{blob}", "BLOB"),
    ("{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT"),
];

const SYSTEM_CLOCK: &str = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";

/// More than there are, so that none is prepared twice.
const CACHED_STATEMENTS: usize = 64;

pub(super) struct Sqlite {
    connection: Connection,
    /// What stands for `{now}`.
    clock: &'static str,
    /// Released after the connection has closed, or by the system when the process dies.
    _lock: Option<File>,
}

impl Sqlite {
    /// A database in memory, whose time in milliseconds is the expression `clock`.
    pub(super) fn simulated(clock: &'static str) -> Result<Self, StoreError> {
        Ok(Self { clock, ..Self::prepare(Connection::open_in_memory(), None).map_err(failed)? })
    }

    /// Opens a file for this process alone. Tools may still read it.
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let named =
            |error: &dyn std::fmt::Display| StoreError::Database(format!("{path:?}: {error}"));
        path.parent().map(fs::create_dir_all).transpose().map_err(|error| named(&error))?;
        let lock =
            File::create(path.with_added_extension("lock")).map_err(|error| named(&error))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Locked(path.to_owned()),
            TryLockError::Error(error) => named(&error),
        })?;
        // SQLite would take a relative path that starts with `file:` for a URI.
        let absolute = std::path::absolute(path).map_err(|error| named(&error))?;
        Self::prepare(Connection::open(absolute), Some(lock)).map_err(|error| named(&error))
    }

    fn prepare(opened: rusqlite::Result<Connection>, lock: Option<File>) -> rusqlite::Result<Self> {
        let connection = opened?;
        connection.busy_timeout(STORE_BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.pragma_update(None, "journal_size_limit", MAX_IDLE_WAL_BYTES)?;
        // A commit has then reached the disk, also on macOS.
        connection.pragma_update(None, "synchronous", "FULL")?;
        connection.pragma_update(None, "fullfsync", true)?;
        Ok(Self { connection, clock: SYSTEM_CLOCK, _lock: lock })
    }

    fn execute(&self, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
        let fill = |sql: String, (gap, text): &(&str, &str)| sql.replace(gap, text);
        let sql = DIALECT.iter().fold(statement.sql.replace("{now}", self.clock), fill);
        let mut prepared = self.connection.prepare_cached(&sql)?;
        let columns = prepared.column_count();
        let rows = prepared.query_map(params_from_iter(&statement.parameters), |row| {
            (0..columns).map(|column| row.get_ref(column).map(read)).collect::<Result<_, _>>()
        })?;
        rows.map(|values| values.map(Row)).collect()
    }
}

impl Database for Sqlite {
    fn run(&mut self, statements: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
        let rows = statements.iter().map(|each| self.execute(each)).collect::<Result<_, _>>();
        if rows.is_err() && !self.connection.is_autocommit() {
            let _ = self.connection.execute_batch("ROLLBACK");
        }
        rows.map_err(failed)
    }
}

/// Without its cause, which only repeats it.
fn failed(error: rusqlite::Error) -> StoreError {
    StoreError::database(std::io::Error::other(error.to_string()))
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        }))
    }
}

fn read(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null | ValueRef::Real(_) => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec().into()),
    }
}
