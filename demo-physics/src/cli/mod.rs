//! The commands, one to a file.

pub mod bot;
pub mod load;
#[cfg(feature = "window")]
pub mod play;
pub mod reload;
pub mod replay;
pub mod run;
pub mod server;
mod target;
pub mod tour;
