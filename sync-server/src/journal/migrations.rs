//! What a build says about the rooms of earlier ones.

use std::sync::Arc;

use snapshot_core::{HookError, Loader, Saver, World};

type Upgrade = dyn Fn(&mut World, &PreviousBuild) -> Result<(), HookError> + Send + Sync;

/// How this build reads the rooms that an earlier one stored. By default, types and fields are
/// matched by name, as for any save.
#[derive(Clone, Default)]
#[must_use]
pub struct Migrations {
    pub(super) version: u32,
    pub(super) loader: Loader,
    pub(super) upgrade: Option<Arc<Upgrade>>,
}

/// The build that stored a room.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PreviousBuild {
    /// Its [`VERSION`](sync_protocol::Game::VERSION).
    pub version: String,
    /// Its [`data_hash`](sync_protocol::Game::data_hash).
    pub data_hash: u64,
}

impl Migrations {
    /// Stores worlds with this [game version](Saver::game_version), and loads them with this
    /// loader's hooks and limits. A room that was stored with a higher version is left alone.
    pub fn new(game_version: u32, loader: Loader) -> Self {
        Self { version: game_version, loader, upgrade: None }
    }

    /// Adjusts each loaded world that a build with another version or other read-only data
    /// stored, or saved as a match. An error leaves the room as it was stored.
    pub fn on_upgrade(
        self,
        hook: impl Fn(&mut World, &PreviousBuild) -> Result<(), HookError> + Send + Sync + 'static,
    ) -> Self {
        Self { upgrade: Some(Arc::new(hook)), ..self }
    }

    pub(crate) fn saver(&self) -> Saver {
        Saver::new().game_version(self.version)
    }
}
