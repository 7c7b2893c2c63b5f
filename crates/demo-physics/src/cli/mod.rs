//! The commands, one to a file.

pub mod bot;
pub mod reload;
pub mod replay;
pub mod run;
pub mod server;
pub mod tour;
