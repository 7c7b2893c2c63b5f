//! Memory that is addressed by offset, knows what changed, and copies only that.
//!
//! `memory`, `region`, `table`, `column` and `blocks` hold the unsafe code. What this module
//! exports is safe to call with any arguments.

mod allocator;
mod blocks;
mod column;
mod kinds;
mod memory;
mod region;
mod slots;
mod stamps;
mod table;

pub(crate) use blocks::Blocks;
pub(crate) use column::Column;
pub(crate) use kinds::Kinds;
pub(crate) use slots::{Slot, SlotRecord, Slots};
pub(crate) use stamps::Marks;
pub(crate) use table::Table;
