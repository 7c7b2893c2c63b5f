//! Builds a program for wasm32, and serves it as a page. The demo and the browser's tests share it.
#![cfg(not(target_family = "wasm"))]
#![doc(hidden)]
#![forbid(unsafe_code)]

mod site;
mod wasm;

pub use site::serve;
pub use wasm::{bind, build};
