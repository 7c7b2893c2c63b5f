//! The bytes of a save, as `docs/format.md` lays them out.

mod body;
mod error;
mod head;
mod loader;
mod planes;
mod reader;
mod saver;
mod schema;
mod table;

pub use error::{LoadError, SaveError};
pub use head::SaveInfo;
pub use loader::{Loaded, Loader};
pub use saver::Saver;
