//! The server's logic without I/O, for another transport or a virtual clock.
//!
//! Pass each connection's first message through a [`Gate`], and the request to its [`Room`]. Time
//! and messages go in through `handle_*`; after each, take what [`Room::poll_output`] has.

mod bucket;
mod clock;
mod downlink;
mod echo;
mod history;
mod job;
mod keyframes;
mod lockstep;
mod machine;
mod mirror;
mod output;
mod peer;
mod seats;
mod transfer;
mod views;

pub use bytes::Bytes;
pub use job::{EncodedSnapshot, SnapshotJob};
pub use keyframes::Still;
pub use machine::{Origin, Room};
pub use output::{ConnectionId, Output};
pub use seats::PlayerInfo;
pub(crate) use seats::Roster;

pub use crate::gate::Gate;
