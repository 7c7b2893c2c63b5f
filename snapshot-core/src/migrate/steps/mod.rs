//! What a version's step works on: a save whose values are reached by name, and can be changed.
//!
//! A value stays in the save's own bytes until a step looks inside it, so what no step touches costs
//! nothing and migrates as it would without steps.

mod data;
mod editor;
mod values;

pub use data::Data;
pub(super) use data::{Form, Record, Room};
pub use editor::SaveEditor;
pub(super) use editor::{Edited, Edits};
pub use values::FromData;
