//! An entity for each object of the registered types.

mod entities;
mod registry;
mod system;

pub use entities::{Appeared, Mirror, Mirrored, Mirrors, Vanishing};
pub use registry::{MirrorApp, Smoothing};
pub(crate) use system::{follow, register};
