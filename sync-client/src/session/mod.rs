//! The client's logic without I/O, for a virtual clock or a driver of your own.
//!
//! Once a frame: pass what has arrived to a [`Session`] through `handle_*`, call
//! [`send_input`](Session::send_input) and then [`simulate`](Session::simulate), and after each of
//! the two take what [`poll_output`](Session::poll_output) has.
//!
//! Its times are [`std::time::Instant`]s, except on wasm32: see [`Instant`].

// What both modes are made of.
mod backoff;
mod changes;
mod clock;
pub(crate) mod commands;
mod events;
mod inputs;
mod load;
mod output;
mod pacer;

// The interface of a mode, and the two modes.
mod replication;

mod lockstep;
mod state;

// What picks a mode and drives it.
mod connection;
mod machine;
mod replica;

pub use bytes::Bytes;
pub use load::{LoadJob, LoadedSnapshot};
pub use machine::Session;
pub use output::Output;
/// `std::time::Instant`, except on wasm32, where that panics and this reads the browser's clock.
pub use web_time::Instant;
