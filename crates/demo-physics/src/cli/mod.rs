//! The commands, one to a file.

pub mod reload;
pub mod run;
