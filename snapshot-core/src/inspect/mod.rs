//! Reads values by their schema alone: to print them, compare them and find mistakes in them.

mod compare;
mod diff;
mod items;
mod path;
mod print;
mod serialize;
mod source;
mod value;
mod verify;
mod walk;

pub use compare::DifferenceKind;
pub(crate) use diff::differences;
pub use diff::{Difference, diff, diff_objects, diff_with};
pub(crate) use items::Collection;
pub use path::Place;
pub(crate) use source::Source;
pub use value::{Items, Value, ValueView};
pub(crate) use verify::problems;
pub use verify::{Problem, ProblemKind};
