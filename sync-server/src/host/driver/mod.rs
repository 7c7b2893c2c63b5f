//! Drives the host's state machines on Tokio. It moves bytes and time, and decides nothing.
//!
//! One runtime carries connections and another carries rooms, so a heavy step delays no packet.
//! Each room is a task with a channel; only that task touches it.
//!
//! The layers run one way: `shared`, `stack` and `channel` ← `replays` ← `room_task` ← `directory` ←
//! `connection` ← `acceptor`.

mod acceptor;
mod channel;
mod connection;
mod directory;
mod replays;
mod room_task;
mod shared;
mod stack;

pub(crate) use acceptor::Acceptor;
pub(super) use channel::{Request, RoomSender, Share};
pub(crate) use directory::Directory;
pub(super) use directory::REACH_ATTEMPTS;
pub(crate) use shared::Shared;
pub(super) use shared::{catch_blocking, lock};
pub(crate) use stack::stack_bytes;
