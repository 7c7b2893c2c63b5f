//! Why a save could not be written or read.

use std::path::PathBuf;
use std::{fmt, io};

use super::head::FORMAT;
use crate::attachment::Unreadable;
use crate::limits::MAX_HEADER_BYTES;
use crate::packed::Damage;

/// Why a save was not written. The previous file at its path is whole.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SaveError {
    /// The file system refused.
    #[error("cannot write {path:?}: {error}")]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// The game's header could not be encoded.
    #[error("cannot encode the header: {0}")]
    Header(String),
    /// The game's header takes this many bytes, which is too many.
    #[error("the header takes {0} bytes, but the limit is {MAX_HEADER_BYTES}")]
    HeaderTooLarge(usize),
    /// An [attachment](crate::attachment) could not be read back from the bytes that serde makes.
    #[error("the attachment {name:?}, of type `{type_name}`, could not be loaded again: {problem}")]
    #[non_exhaustive]
    Attachment {
        /// Its name in saves.
        name: &'static str,
        /// Its Rust type.
        type_name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
}

impl From<Unreadable> for SaveError {
    fn from(Unreadable { name, type_name, problem }: Unreadable) -> Self {
        Self::Attachment { name, type_name, problem }
    }
}

/// Why a save was not read.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file system refused.
    #[error("cannot read {path:?}: {error}")]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// There are no bytes at all.
    #[error("not a save: it is empty")]
    Empty,
    /// It is some other kind of file.
    #[error("not a save: it does not start with a save's signature")]
    NotASave,
    /// A tool has treated it as text.
    #[error("the save was altered by a tool that took it for text; copy it as a binary file")]
    TreatedAsText,
    /// A later version of the engine wrote it, in this format.
    #[error(
        "the save has format {0}, which is newer than this program's {FORMAT}; update the program"
    )]
    NewerFormat(u32),
    /// A later version of the game wrote it, going by [`game_version!`](crate::game_version).
    #[error(
        "the save is from version {saved} of the game, and this is version {running}; update the game"
    )]
    #[non_exhaustive]
    NewerGame {
        /// The save's version.
        saved: u32,
        /// This program's.
        running: u32,
    },
    /// Its end is missing.
    #[error("the save is truncated: it ends after {found} of at least {expected} bytes")]
    #[non_exhaustive]
    Truncated {
        /// The bytes that it needs, as far as is known.
        expected: u64,
        /// The bytes that it has.
        found: u64,
    },
    /// More follows its end.
    #[error("the save is extended: more data follows its {expected} bytes")]
    #[non_exhaustive]
    Extended {
        /// The bytes that it should have.
        expected: u64,
    },
    /// Its bytes changed after it was written.
    #[error("the save is corrupt: its hash does not match its bytes")]
    Altered,
    /// Its hash matches, but no world packs like this.
    #[error("the save is damaged: {0}")]
    Damaged(String),
    /// The world is larger than [`Loader::size_limit`](crate::Loader::size_limit).
    #[error(
        "the saved world takes {size} packed bytes, above the size limit of {limit} for loading"
    )]
    #[non_exhaustive]
    TooLarge {
        /// Its packed size, as far as it was read.
        size: u64,
        /// The limit in force.
        limit: u64,
    },
    /// The world needs more than [`Loader::memory_limit`](crate::Loader::memory_limit).
    #[error("the saved world needs {size} bytes of memory, above the limit of {limit} for loading")]
    #[non_exhaustive]
    TooMuchMemory {
        /// The memory that it needs, as far as it was read.
        size: u64,
        /// The limit in force.
        limit: u64,
    },
    /// The game's header is not of the type that was asked for.
    #[error("cannot decode the save's header: {0}")]
    Header(String),
    /// Its types do not convert to this program's. The first mismatch stopped the load, and the
    /// others could stop a save like it.
    #[error("the save does not fit this program's types{}", lines(.0))]
    Migration(Vec<Mismatch>),
}

/// A place where an old type does not convert to a new one. It prints with the fix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mismatch {
    place: String,
    problem: String,
}

impl Mismatch {
    pub(crate) fn new(place: &str, problem: String) -> Self {
        Self { place: place.to_owned(), problem }
    }

    /// The type, with the variant and the field: `Player.hp`, `Item::Potion.heal`.
    pub fn place(&self) -> &str {
        &self.place
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.problem)
    }
}

fn lines(mismatches: &[Mismatch]) -> String {
    mismatches.iter().map(|mismatch| format!("\n  {mismatch}")).collect()
}

impl From<Damage> for LoadError {
    fn from(Damage(cause): Damage) -> Self {
        Self::Damaged(cause)
    }
}

/// The message, since that is what `main` and `unwrap` show.
impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
