//! Named saves in a folder.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use percent_encoding::{percent_decode_str, percent_encode_byte};

use crate::format::{LoadError, SaveError, SaveInfo, Saver};
use crate::limits::MAX_SLOT_NAME_BYTES;
use crate::loader::{Loaded, Loader};
use crate::world::World;

const EXTENSION: &str = ".snap";

/// A player's saves: one file for each named slot.
///
/// A name is any text that a player may type, and never leads out of the folder. Where the file
/// system ignores case, so do names.
///
/// ```
/// # use snapshot_core::{SaveFolder, Saver, World};
/// # let (temporary, world) = (tempfile::tempdir()?, World::new());
/// # let path = temporary.path();
/// let saves = SaveFolder::new(path);
/// saves.save("Chapter 2: the docks", &world, &Saver::new().header(&47_u32)?)?;
/// for slot in saves.list()? {
///     match slot.info {
///         Ok(info) => println!("{}: {} minutes", slot.name, info.header::<u32>()?),
///         Err(error) => println!("{}: {error}", slot.name),
///     }
/// }
/// let world = saves.load("Chapter 2: the docks")?.world;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct SaveFolder {
    path: PathBuf,
    loader: Loader,
}

/// One save in a [`SaveFolder`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Slot {
    /// The name that it is loaded by.
    pub name: String,
    /// When it was written, if the file system says.
    pub modified: Option<SystemTime>,
    /// Its versions and header, or what is wrong with the file.
    pub info: Result<SaveInfo, LoadError>,
}

/// Why a [`SaveFolder`] could not do something.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SlotError {
    /// The name is empty, too long, or has a control character.
    #[error(
        "{0:?} cannot name a save: a name is 1 to {MAX_SLOT_NAME_BYTES} bytes of printable text, and punctuation may count as 3"
    )]
    Name(String),
    /// The file system refused.
    #[error("cannot use {path:?}: {error}")]
    #[non_exhaustive]
    Io {
        /// The folder, or a file in it.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// The slot was not written, and what it held is whole.
    #[error(transparent)]
    Save(#[from] SaveError),
    /// The slot was not read.
    #[error(transparent)]
    Load(#[from] LoadError),
}

impl SaveFolder {
    /// The saves in a folder, which is created at the first save.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), loader: Loader::new() }
    }

    /// Loads with these limits and hooks.
    #[must_use]
    pub fn loader(self, loader: Loader) -> Self {
        Self { loader, ..self }
    }

    /// The file of a slot.
    pub fn path(&self, name: &str) -> Result<PathBuf, SlotError> {
        let stem = encode(name);
        match (1..=MAX_SLOT_NAME_BYTES).contains(&stem.len()) && !name.contains(char::is_control) {
            true => Ok(self.path.join(stem + EXTENSION)),
            false => Err(SlotError::Name(name.to_owned())),
        }
    }

    /// Writes a slot, atomically and durably.
    pub fn save(&self, name: &str, world: &World, saver: &Saver) -> Result<(), SlotError> {
        let path = self.path(name)?;
        fs::create_dir_all(&self.path).map_err(refused(&self.path))?;
        Ok(saver.save(world, path)?)
    }

    /// Loads a slot.
    pub fn load(&self, name: &str) -> Result<Loaded, SlotError> {
        Ok(self.loader.load(self.path(name)?)?)
    }

    /// Deletes a slot.
    pub fn delete(&self, name: &str) -> Result<(), SlotError> {
        let path = self.path(name)?;
        fs::remove_file(&path).map_err(refused(&path))
    }

    /// Every slot, newest first. Each file's hash is checked, but no world is built. A damaged slot
    /// is listed with its error.
    pub fn list(&self) -> Result<Vec<Slot>, SlotError> {
        let slot = |(name, path): (String, PathBuf)| {
            let modified = fs::metadata(&path).and_then(|file| file.modified()).ok();
            Slot { name, modified, info: self.loader.check(&path) }
        };
        let mut slots: Vec<Slot> = self.files()?.into_iter().map(slot).collect();
        slots.sort_unstable_by(|a, b| (b.modified, &b.name).cmp(&(a.modified, &a.name)));
        Ok(slots)
    }

    /// The name and the path of each slot.
    pub(super) fn files(&self) -> Result<Vec<(String, PathBuf)>, SlotError> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>),
        };
        let slot = |entry: fs::DirEntry| {
            let file_name = entry.file_name();
            let name = percent_decode_str(file_name.to_str()?.strip_suffix(EXTENSION)?)
                .decode_utf8()
                .ok()?;
            // This leaves out what other programs put beside saves, such as macOS's `._` files.
            let path =
                self.path(&name).ok().filter(|path| *path == entry.path() && path.is_file())?;
            Some((name.into_owned(), path))
        };
        Ok(entries.map_err(refused(&self.path))?.into_iter().filter_map(slot).collect())
    }
}

fn refused(path: &Path) -> impl FnOnce(io::Error) -> SlotError {
    move |error| SlotError::Io { path: path.into(), error }
}

/// Escapes only what some system forbids in a file name, so that players recognise their files.
fn encode(name: &str) -> String {
    let first_word = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_port = |port| {
        first_word
            .strip_prefix(port)
            .is_some_and(|it| it.chars().count() == 1 && it.starts_with(char::is_numeric))
    };
    let is_device = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"]
        .contains(&first_word.as_str())
        || ["COM", "LPT"].into_iter().any(is_port);
    let mut stem = String::new();
    for (at, character) in name.char_indices() {
        let is_escape = || {
            name.as_bytes()
                .get(at + 1..at + 3)
                .is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit))
        };
        let is_forbidden = r#"/\:*?"<>|"#.contains(character)
            || character == '%' && is_escape()
            || at == 0 && (character == '.' || is_device);
        match is_forbidden {
            true => stem.push_str(percent_encode_byte(character as u8)),
            false => stem.push(character),
        }
    }
    stem
}
