//! Copies of a database that is in use.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::types::{ToSqlOutput, ValueRef};
use snapshot_core::__private::retry_while_busy;

use super::file::with_suffix;

/// Writes the store as it is at one moment to a new file, and returns that file's size.
#[cfg(feature = "cli")]
pub(crate) fn back_up(store: &Path, to: &Path) -> io::Result<u64> {
    let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE;
    let connection = Connection::open_with_flags(std::path::absolute(store)?, flags);
    let connection = connection.map_err(io::Error::other)?;
    connection.busy_timeout(crate::limits::STORE_BUSY_TIMEOUT).map_err(io::Error::other)?;
    copy(&connection, to)
}

/// `VACUUM INTO` reads one snapshot, where SQLite's backup starts again after every write. The
/// copy gets its name once it is whole.
pub(super) fn copy(connection: &Connection, to: &Path) -> io::Result<u64> {
    if to.symlink_metadata().is_ok() {
        return Err(io::Error::new(io::ErrorKind::AlreadyExists, "it exists already"));
    }
    let partial = with_suffix(&std::path::absolute(to)?, ".partial");
    let file = File::create(&partial)?;
    let name = ToSqlOutput::Borrowed(ValueRef::Text(partial.as_os_str().as_encoded_bytes()));
    let written = connection.execute("VACUUM INTO ?1", [name]).map_err(io::Error::other);
    let synced = written.and_then(|_| file.sync_all());
    let named = synced.and_then(|()| retry_while_busy(|| fs::rename(&partial, to)));
    named.inspect_err(|_| _ = fs::remove_file(&partial))?;
    Ok(file.metadata()?.len())
}
