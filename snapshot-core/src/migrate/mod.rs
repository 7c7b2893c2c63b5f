//! Loads a save whose types differ from this program's.
//!
//! `names` and `plan` work out from two schemas how each old type becomes a new one. `convert`
//! follows that plan through the values, and `hooks` is how a game takes part.

mod budget;
mod compat;
mod convert;
mod hooks;
mod names;
mod plan;
mod planner;
mod run;

pub(crate) use budget::Budget;
pub use convert::{Converter, HookError};
pub use hooks::Migration;
pub use plan::Migrated;
pub(crate) use run::{attach, migrate};
