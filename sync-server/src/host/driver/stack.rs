//! The stack of the threads that run a game.

use crate::limits::ROOM_STACK_BYTES;

/// A size that is given overrides `RUST_MIN_STACK`, so that is honoured here.
pub(crate) fn stack_bytes() -> usize {
    let asked = std::env::var("RUST_MIN_STACK").ok().and_then(|bytes| bytes.parse().ok());
    ROOM_STACK_BYTES.max(asked.unwrap_or(0))
}
