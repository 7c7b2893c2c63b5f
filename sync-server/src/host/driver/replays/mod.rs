//! Recording rooms, and keeping the folder of replays within bounds.

mod folder;
mod recorder;

pub(super) use folder::ReplayFolder;
pub(super) use recorder::{Record, Recorder};
