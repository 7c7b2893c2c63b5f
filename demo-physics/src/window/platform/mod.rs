//! What a window and a page do differently: how they open, and where saves go.

#[cfg(not(target_family = "wasm"))]
mod native;
#[cfg(target_family = "wasm")]
mod web;

#[cfg(not(target_family = "wasm"))]
pub use native::{Folder, QUICK_KEYS, run, set_title};
#[cfg(target_family = "wasm")]
pub use web::{Folder, QUICK_KEYS, run, set_title};
