//! Reads saves into worlds.

use std::path::Path;

use super::{LoadError, SaveInfo, body, head};
use crate::limits::{DEFAULT_SIZE_LIMIT, MAX_SIZE_LIMIT, MEMORY_PER_PACKED_BYTE};
use crate::world::World;

/// Reads saves, within limits.
#[derive(Clone, Debug)]
#[must_use]
pub struct Loader {
    limit: u64,
    memory_limit: Option<u64>,
}

/// A world, and what is known of the save that it came from.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The world.
    pub world: World,
    /// The save's versions and header.
    pub info: SaveInfo,
}

impl Loader {
    /// The default limits.
    pub fn new() -> Self {
        Self { limit: DEFAULT_SIZE_LIMIT, memory_limit: None }
    }

    /// The largest packed size to load.
    pub fn limit(self, bytes: u64) -> Self {
        Self { limit: bytes.min(MAX_SIZE_LIMIT), ..self }
    }

    /// The most memory that a loaded world may take.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Reads a file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Loaded, LoadError> {
        self.load_bytes(&head::read_file(path.as_ref(), self.limit)?)
    }

    /// Reads bytes.
    pub fn load_bytes(&self, bytes: &[u8]) -> Result<Loaded, LoadError> {
        let (info, body) = head::unwrap(bytes, self.limit)?;
        let packed = body::read(body, info.packed_size())?;
        let matched = packed.matched().ok_or(LoadError::Damaged("its types differ".into()))?;
        let size = packed.memory(&matched);
        let limit = self.memory_limit.unwrap_or(self.limit * MEMORY_PER_PACKED_BYTE);
        if size > limit {
            return Err(LoadError::TooMuchMemory { size, limit });
        }
        Ok(Loaded { world: packed.build(&matched)?, info })
    }
}

impl Default for Loader {
    fn default() -> Self {
        Self::new()
    }
}

impl World {
    /// Reads a save from a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Ok(Loader::new().load(path)?.world)
    }

    /// Reads a save from bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        Ok(Loader::new().load_bytes(bytes)?.world)
    }
}
