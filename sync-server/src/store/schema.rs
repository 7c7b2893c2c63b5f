//! The tables, and their version.

use super::database::{Database, StoreError, sql};

/// Covers the tables and the bytes in them. Raise it with any change, and migrate in `open`.
const VERSION: i64 = 1;

/// The one table that no version may change.
const META: &str =
    "CREATE TABLE IF NOT EXISTS sync_meta (version BIGINT NOT NULL, game TEXT NOT NULL)";

const TABLES: [&str; 8] = [
    "CREATE TABLE sync_nodes (
        id BIGINT PRIMARY KEY, address TEXT NOT NULL, expires BIGINT NOT NULL,
        accepting BIGINT NOT NULL)",
    "CREATE TABLE sync_rooms (
        name TEXT PRIMARY KEY, owner BIGINT, fence BIGINT NOT NULL, awake BIGINT NOT NULL,
        sequence BIGINT NOT NULL, tick BIGINT NOT NULL, options TEXT NOT NULL, problem TEXT)",
    "CREATE INDEX sync_rooms_awake ON sync_rooms (name) WHERE awake = 1",
    "CREATE TABLE sync_worlds (room TEXT PRIMARY KEY, save {blob} NOT NULL)",
    "CREATE TABLE sync_log (
        room TEXT NOT NULL, sequence BIGINT NOT NULL, is_checkpoint BIGINT NOT NULL,
        bytes {blob} NOT NULL, PRIMARY KEY (room, sequence, is_checkpoint))",
    "CREATE TABLE sync_mail (
        id {serial}, room TEXT NOT NULL, unreadable BIGINT NOT NULL, command {blob} NOT NULL)",
    "CREATE INDEX sync_mail_room ON sync_mail (room, id)",
    "CREATE TABLE sync_host_mail (
        id {serial}, node BIGINT NOT NULL, room TEXT NOT NULL, unreadable BIGINT NOT NULL,
        command {blob} NOT NULL)",
];

/// Creates the tables in a new store, and refuses one of another version or game unchanged.
pub(super) fn open(database: &mut dyn Database, game: &str) -> Result<(), StoreError> {
    database.run(&[sql!("{begin}"), sql!("{exclusive}"), sql!(META)])?;
    let found = database.query(sql!("SELECT version, game FROM sync_meta"))?;
    let outcome = match found.first().map(|row| (row.integer(0), row.text(1))) {
        Some((Ok(VERSION), Some(stored))) if stored == game => Ok(()),
        Some((Ok(VERSION), stored)) => Err(StoreError::OtherGame(stored.unwrap_or("").to_owned())),
        Some((Ok(found), _)) => Err(StoreError::Version { found, known: VERSION }),
        Some((Err(error), _)) => Err(error),
        None => {
            // One by one: an index cannot be prepared before its table is there.
            TABLES.into_iter().try_for_each(|table| database.query(sql!(table)).map(drop))?;
            database.query(sql!("INSERT INTO sync_meta VALUES ($1, $2)", VERSION, game)).map(drop)
        }
    };
    database.query(sql!(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" }))?;
    outcome
}
