//! How a store fails. Rooms report it too, so it stands below both.

/// Why the store cannot be opened, read or written. It never holds a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The text that names the store makes no sense.
    #[error("{0}")]
    Location(String),
    /// The database cannot be reached, or reports this, such as a full disk.
    #[error("{0}")]
    Database(String),
    /// Another process has this SQLite file open as its store.
    #[error("another server is using {0:?}")]
    Locked(std::path::PathBuf),
    /// The tables have a version that this build does not know.
    #[error("the store has schema version {found}, and this build reads version {known}")]
    #[non_exhaustive]
    Version {
        /// The version in the store.
        found: i64,
        /// The one that this build reads and writes.
        known: i64,
    },
    /// The rooms in it are of the game with this name.
    #[error("the store holds the rooms of another game, {0:?}")]
    OtherGame(String),
    /// A node that is alive is already advertised at this address.
    #[error("a live node already advertises {0:?}: give each node its own host and port")]
    AddressInUse(String),
    /// Another node has claimed the room since this one did. Nothing was written.
    #[error("another node has taken the room over")]
    Fenced,
    /// The server has stopped.
    #[error("the store is closed")]
    Closed,
}

impl StoreError {
    /// A world was not written, because it would not load again.
    pub(crate) fn unsavable(error: &snapshot_core::SaveError) -> Self {
        let problem = sync_protocol::Reason::new(sync_protocol::Cause::Unavailable, error);
        Self::Database(problem.detail().to_owned())
    }
}
