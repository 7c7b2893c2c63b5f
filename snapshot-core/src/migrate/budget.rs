//! Keeps a load within its limits while the world grows.

use crate::format::LoadError;

/// The limits of a load, and how much of them is used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    size: (u64, u64),
    memory: (u64, u64),
}

impl Budget {
    pub(crate) fn new(limit: u64, memory_limit: u64) -> Self {
        Self { size: (0, limit), memory: (0, memory_limit) }
    }

    /// Takes note of packed bytes and memory that are about to be allocated.
    #[inline]
    pub(crate) fn charge(&mut self, size: u64, memory: u64) -> Result<(), LoadError> {
        self.size.0 = self.size.0.saturating_add(size);
        self.memory.0 = self.memory.0.saturating_add(memory);
        match (self.size, self.memory) {
            ((size, limit), _) if size > limit => Err(LoadError::TooLarge { size, limit }),
            (_, (size, limit)) if size > limit => Err(LoadError::TooMuchMemory { size, limit }),
            _ => Ok(()),
        }
    }
}
