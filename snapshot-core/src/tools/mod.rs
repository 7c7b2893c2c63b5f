//! What a game builds from the rest: save slots, autosaves, and a check of its determinism.

mod autosave;
mod determinism;
mod folder;
mod slot_names;

pub use autosave::{Autosave, Autosaver};
pub use determinism::{DeterminismCheck, DeterminismError, check_determinism, check_late_joins};
pub use folder::{SaveFolder, Slot, SlotError};
