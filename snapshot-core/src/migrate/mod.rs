//! Loads a save whose types differ from this program's.
//!
//! `names` and `plan` work out from two schemas how each old type becomes a new one. `convert`
//! follows that plan through the values. `hooks` is how a game takes part: with `steps` before
//! that, with rules during it, and `after` it.

mod after;
mod budget;
mod compat;
mod convert;
mod dangling;
mod hooks;
mod mismatches;
mod names;
mod plan;
mod planner;
mod run;
mod steps;

pub use after::OldWorld;
pub(crate) use budget::Budget;
pub use convert::{Converter, HookError};
pub use hooks::Migration;
pub use plan::Migrated;
pub(crate) use run::{attach, migrate};
pub use steps::{Data, FromData, SaveEditor};
