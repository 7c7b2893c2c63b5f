//! The tables, and their version.

use super::database::{Database, StoreError, sql};

/// A build refuses a store with another number. Raise it only for a change that earlier builds
/// cannot work beside, since that rules out a rolling upgrade. Other changes are [`ADDITIONS`].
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

/// What later formats have added, with the number of each step. Earlier builds ignore all of it.
const ADDITIONS: [(i64, &str); 5] = [
    // Format 2.
    (1, "ALTER TABLE sync_mail ADD version TEXT"),
    (2, "ALTER TABLE sync_mail ADD variant TEXT"),
    (3, "ALTER TABLE sync_host_mail ADD version TEXT"),
    (4, "ALTER TABLE sync_host_mail ADD variant TEXT"),
    (5, "CREATE TABLE sync_certificates (node BIGINT PRIMARY KEY, fingerprint TEXT NOT NULL)"),
];

const STEPS: &str = "CREATE TABLE IF NOT EXISTS sync_steps (step BIGINT PRIMARY KEY)";

/// Creates the tables in a new store, and adds what is missing to an old one. A store of another
/// version or game is refused unchanged.
pub(super) fn open(database: &mut dyn Database, game: &str) -> Result<(), StoreError> {
    let done = exclusively(database, |database| {
        check_or_create(database, game)?;
        database.query(sql!(STEPS))?;
        database.query(sql!("SELECT step FROM sync_steps"))
    })?;
    let is_done = |step| done.iter().any(|row| row.integer(0) == Ok(step));
    // Each has its own transaction. One that locked two tables could deadlock with a running node.
    for (step, change) in ADDITIONS.into_iter().filter(|&(step, _)| !is_done(step)) {
        exclusively(database, |database| {
            let note = "INSERT INTO sync_steps VALUES ($1) ON CONFLICT DO NOTHING RETURNING step";
            let is_new = !database.query(sql!(note, step))?.is_empty();
            is_new.then(|| database.query(sql!(change))).transpose()
        })
        .map_err(|error| StoreError::Database(format!("cannot run `{change}`: {error}")))?;
    }
    Ok(())
}

/// Runs a transaction that no other starting node overlaps.
fn exclusively<T>(
    database: &mut dyn Database,
    work: impl FnOnce(&mut dyn Database) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    database.run(&[sql!("{begin}"), sql!("{exclusive}")])?;
    let outcome = work(database);
    let ended = database.query(sql!(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" }));
    outcome.and_then(|value| ended.map(|_| value))
}

fn check_or_create(database: &mut dyn Database, game: &str) -> Result<(), StoreError> {
    database.query(sql!(META))?;
    let found = database.query(sql!("SELECT version, game FROM sync_meta"))?;
    let narrow = database.narrow_encoding().map(|encoding| {
        format!("the database's encoding is {encoding}, and rooms' names need ENCODING 'UTF8'")
    });
    match (found.first().map(|row| (row.integer(0), row.text(1))), narrow) {
        (Some((Ok(VERSION), Some(stored))), narrow) if stored == game => {
            narrow.inspect(|problem| tracing::warn!("{problem}; move the store with pg_dump"));
            Ok(())
        }
        (Some((Ok(VERSION), other)), _) => Err(StoreError::OtherGame(other.unwrap_or("").into())),
        (Some((Ok(found), _)), _) => Err(StoreError::Version { found, known: VERSION }),
        (Some((Err(error), _)), _) => Err(error),
        (None, Some(problem)) => Err(StoreError::Database(problem)),
        (None, None) => {
            // One by one: an index cannot be prepared before its table is there.
            TABLES.into_iter().try_for_each(|table| database.query(sql!(table)).map(drop))?;
            database.query(sql!("INSERT INTO sync_meta VALUES ($1, $2)", VERSION, game)).map(drop)
        }
    }
}
