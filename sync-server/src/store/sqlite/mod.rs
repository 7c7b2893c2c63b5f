//! The embedded database.

mod backup;
mod file;

use std::path::Path;
use std::time::SystemTime;

use rusqlite::config::DbConfig;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};

use super::database::{Database, Row, Statement, StoreError, Value};
use crate::limits::{MAX_IDLE_WAL_BYTES, STORE_BUSY_TIMEOUT};
#[cfg(feature = "cli")]
pub(crate) use backup::back_up;
use file::{Loss, StoreFile, with_suffix};

const DIALECT: [(&str, &str); 7] = [
    ("$", "?"),
    ("{begin}", "BEGIN IMMEDIATE"),
    ("{lock}", ""),
    ("{exclusive}", "SELECT 1"),
    ("{connected}", "(SELECT id FROM sync_nodes)"),
    ("{blob}", "BLOB"),
    ("{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT"),
];

const SYSTEM_CLOCK: &str = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";

/// More than the store has statements, so that none is prepared twice.
const CACHED_STATEMENTS: usize = 96;

pub(super) struct Sqlite {
    connection: Connection,
    /// What stands for `{now}`.
    clock: &'static str,
    /// Dropped after the connection, so the locks last until it has closed.
    file: Option<StoreFile>,
    /// The answer to every request once the file has been lost.
    lost: Option<StoreError>,
}

impl Sqlite {
    /// A database in memory, whose time in milliseconds is the expression `clock`.
    pub(super) fn simulated(clock: &'static str) -> Result<Self, StoreError> {
        let opened = Connection::open_in_memory().and_then(configure);
        let (connection, _) = opened.map_err(|error| failed(None, &error))?;
        Ok(Self { connection, clock, file: None, lost: None })
    }

    /// Opens a file for this process alone. Tools may still read it.
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let mut file = StoreFile::lock(path)?;
        let connect = || Connection::open(&file.path).and_then(configure);
        let opened = connect().or_else(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => {
                file.unlock_for_sqlite();
                connect()
            }
            _ => Err(error),
        });
        let (connection, commits) = opened.map_err(|error| failed(Some(&file), &error))?;
        file.remember(commits);
        Ok(Self { connection, clock: SYSTEM_CLOCK, file: Some(file), lost: None })
    }

    fn execute(&mut self, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
        if let Some(file) = self.file.as_mut().filter(|_| statement.sql == "COMMIT") {
            self.connection.pragma_update(None, "user_version", file.next_commit())?;
        }
        let fill = |sql: String, (gap, text): &(&str, &str)| sql.replace(gap, text);
        let sql = DIALECT.iter().fold(statement.sql.replace("{now}", self.clock), fill);
        let mut prepared = self.connection.prepare_cached(&sql)?;
        let columns = prepared.column_count();
        let rows = prepared.query_map(params_from_iter(&statement.parameters), |row| {
            (0..columns).map(|column| row.get_ref(column).map(read)).collect::<Result<_, _>>()
        })?;
        rows.map(|values| values.map(Row)).collect()
    }

    /// Between transactions, fails for good if a restart would not find what has been written.
    fn check_file(&mut self) -> Result<(), StoreError> {
        if self.lost.is_none()
            && self.connection.is_autocommit()
            && let Some(file) = &mut self.file
            && let Err(loss) = file.check()
        {
            let problem = rescue(&self.connection, file, loss);
            tracing::error!("{problem}");
            self.lost = Some(StoreError::Database(problem));
        }
        self.lost.clone().map_or(Ok(()), Err)
    }
}

/// Returns the connection with its `user_version`.
fn configure(connection: Connection) -> rusqlite::Result<(Connection, i32)> {
    connection.busy_timeout(STORE_BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "journal_size_limit", MAX_IDLE_WAL_BYTES)?;
    // A commit has then reached the disk, also on macOS.
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.pragma_update(None, "fullfsync", true)?;
    let commits = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok((connection, commits))
}

/// Saves what can be saved, leaves whatever is now at the path unharmed, and says what happened.
fn rescue(connection: &Connection, file: &StoreFile, loss: Loss) -> String {
    let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    let problem = match loss {
        Loss::Overwritten => format!("{:?} was overwritten under the server", file.path),
        Loss::Unlinked(path) => {
            // A file that was only moved is then whole without its side files.
            let _ = connection.pragma_update(None, "wal_checkpoint", "TRUNCATE");
            let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
            let copy = with_suffix(&file.path, &format!(".rescued-{millis}"));
            let _ = copy.parent().map(std::fs::create_dir_all);
            let kept = match backup::copy(connection, &copy) {
                Ok(_) => format!("all that was stored is in {copy:?}"),
                Err(error) => format!("it cannot be copied to {copy:?}: {error}"),
            };
            format!("{path:?} was deleted or replaced under the server; {kept}")
        }
    };
    file.remove_side_files();
    problem + "; nothing more is stored until a restart"
}

impl Database for Sqlite {
    fn run(&mut self, statements: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
        self.check_file()?;
        let rows = statements.iter().map(|each| self.execute(each)).collect::<Result<_, _>>();
        if rows.is_err() && !self.connection.is_autocommit() {
            let _ = self.connection.execute_batch("ROLLBACK");
        }
        self.check_file()?;
        rows.map_err(|error| failed(self.file.as_ref(), &error))
    }

    fn file(&mut self) -> Result<Option<&Path>, StoreError> {
        self.check_file().map(|()| self.file.as_ref().map(|file| &*file.path))
    }
}

/// Names the file, and leaves out the error's source, which only repeats it.
fn failed(file: Option<&StoreFile>, error: &rusqlite::Error) -> StoreError {
    let error = StoreError::database(std::io::Error::other(error.to_string()));
    file.map_or(error.clone(), |file| StoreError::Database(format!("{:?}: {error}", file.path)))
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
