//! Which playthrough a world belongs to, so that its autosaves replace only their own.

use std::sync::{Arc, OnceLock};

/// A number that copies of a world share. It is not packed, and no game logic can observe it.
///
/// A new world has none until it is first saved in a folder, which then chooses it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Playthrough(Arc<OnceLock<u64>>);

impl Playthrough {
    /// That of a folder's first playthrough, and of every save about which nothing is recorded.
    pub(crate) const FIRST: u64 = 0;

    pub(crate) fn numbered(number: u64) -> Self {
        Self(Arc::new(number.into()))
    }

    pub(crate) fn number(&self) -> Option<u64> {
        self.0.get().copied()
    }

    pub(crate) fn number_or(&self, new: u64) -> u64 {
        *self.0.get_or_init(|| new)
    }

    pub(super) fn copy_from(&mut self, source: &Self) {
        // A rollback copies between worlds that already share it, and needs no atomic operation.
        if !Arc::ptr_eq(&self.0, &source.0) {
            *self = source.clone();
        }
    }
}
