//! What to store of a room and when, and how to bring it back. Nothing here does I/O.
//!
//! A stored room is a checkpoint and a log of the frames since. A [`Journal`] stands between a
//! [`Room`](crate::room::Room) and its driver, and hands out one [`Entry`] at a time. The driver
//! stores each whole or not at all, and tries the same one again until it is stored.
//!
//! [`Server`](crate::Server) does all this by itself. The module is public for this project's
//! simulation, and may change in any release.

mod entry;
mod format;
mod machine;
mod migrations;
mod panic;
mod post;
mod restore;

pub use entry::{Checkpoint, CheckpointJob, Draft, Entry, Post, Recipient, Stored, Unsavable};
pub use machine::Journal;
pub use migrations::{Migrations, PreviousBuild, StoredPost};
pub(crate) use panic::Repair;
pub use post::EncodedCommand;
pub use restore::{RestoreError, Source};
