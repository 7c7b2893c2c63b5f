//! The driver that connects a session to QUIC.
//!
//! The session lives on the game's thread. Another thread moves bytes and notes when they arrive.

mod client;
mod dial;
mod link;
mod nodes;
mod trust;

pub use client::{Client, ConnectError};
pub use trust::{Trust, TrustError};
