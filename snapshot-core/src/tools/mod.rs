//! What a game builds from the rest: save slots, autosaves, and a check of its determinism.

mod autosave;
#[cfg(all(feature = "web", target_family = "wasm"))]
mod browser_folder;
mod determinism;
mod folder;
mod slot_names;

pub use autosave::{Autosave, Autosaver};
#[cfg(all(feature = "web", target_family = "wasm"))]
pub use browser_folder::BrowserFolder;
pub use determinism::{DeterminismCheck, DeterminismError, check_determinism, check_late_joins};
pub use folder::{SaveFolder, Slot, SlotError};
