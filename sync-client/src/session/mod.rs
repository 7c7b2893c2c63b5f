//! The client's logic without I/O, for another transport or a virtual clock.
//!
//! Once a frame: pass what has arrived to a [`Session`] through `handle_*`, call
//! [`send_input`](Session::send_input) and then [`simulate`](Session::simulate), and after each of
//! the two take what [`poll_output`](Session::poll_output) has.

mod backoff;
mod clock;
pub(crate) mod commands;
mod events;
mod inbox;
mod inputs;
mod load;
mod lockstep;
mod machine;
mod mirror;
mod output;
mod pacer;
mod replica;
mod timeline;

pub use bytes::Bytes;
pub use load::{LoadJob, LoadedSnapshot};
pub use machine::Session;
pub use output::Output;
