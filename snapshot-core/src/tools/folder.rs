//! Named saves in a folder.

use std::cmp::Reverse;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use percent_encoding::percent_decode_str;

use super::slot_names::{autosave_number, file_stem, natural_order};
use crate::file::{Access, replace_file, retry_while_busy};
use crate::format::{LoadError, SaveError, SaveInfo, Saver};
use crate::limits::MAX_SLOT_NAME_BYTES;
use crate::loader::{Loaded, Loader};
use crate::world::{Playthrough, World};

const EXTENSION: &str = ".snap";
/// A hidden folder with a file for each slot that is not of the first playthrough, which holds the
/// playthrough's number. The saves themselves have no place for it.
const PLAYTHROUGHS: &str = ".playthroughs";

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
    /// The same for all slots that go back to one new world, so that a menu can group them.
    pub playthrough: u64,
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
        let stem = file_stem(name);
        match (1..=MAX_SLOT_NAME_BYTES).contains(&stem.len()) && !name.contains(char::is_control) {
            true => Ok(self.path.join(stem + EXTENSION)),
            false => Err(SlotError::Name(name.to_owned())),
        }
    }

    /// Writes a slot, atomically and durably.
    pub fn save(&self, name: &str, world: &World, saver: &Saver) -> Result<(), SlotError> {
        let path = self.path(name)?;
        world.attachments.check_readable().map_err(SaveError::from)?;
        fs::create_dir_all(&self.path).map_err(refused(&self.path))?;
        let (old, new) = (self.playthrough_of(name)?, self.playthrough(world)?);
        // The record comes first: an autosave without one would count as the first playthrough's.
        self.record_playthrough(name, old, new)?;
        saver.save(world, path).map_err(|error| {
            let _ = self.record_playthrough(name, new, old);
            error.into()
        })
    }

    /// Loads a slot.
    pub fn load(&self, name: &str) -> Result<Loaded, SlotError> {
        let mut loaded = self.loader.load(self.path(name)?)?;
        loaded.world.playthrough = Playthrough::numbered(self.playthrough_of(name)?);
        Ok(loaded)
    }

    /// Deletes a slot.
    pub fn delete(&self, name: &str) -> Result<(), SlotError> {
        let path = self.path(name)?;
        retry_while_busy(|| fs::remove_file(&path)).map_err(refused(&path))?;
        self.record_playthrough(name, self.playthrough_of(name)?, Playthrough::FIRST)
    }

    /// Every slot, newest first. Each file's hash is checked, but no world is built. A damaged slot
    /// is listed with its error.
    ///
    /// Copying and cloud services change file times. So autosaves are always in order of number,
    /// and slots with equal times are in order of name, with higher numbers first.
    pub fn list(&self) -> Result<Vec<Slot>, SlotError> {
        let slot = |(name, path): (String, PathBuf)| {
            let modified = fs::metadata(&path).and_then(|file| file.modified()).ok();
            let playthrough = self.playthrough_of(&name).unwrap_or(Playthrough::FIRST);
            Slot { name, modified, playthrough, info: self.loader.check(&path) }
        };
        let mut slots: Vec<Slot> = self.files()?.into_iter().map(slot).collect();
        slots.sort_by_cached_key(|it| {
            Reverse((it.modified, natural_order(&it.name), it.name.clone()))
        });
        let is_autosave = |slot: &Slot| autosave_number(&slot.name).is_some();
        let places: Vec<usize> = (0..slots.len()).filter(|&at| is_autosave(&slots[at])).collect();
        let mut autosaves: Vec<Slot> = slots.extract_if(.., |slot| is_autosave(slot)).collect();
        autosaves.sort_unstable_by_key(|slot| Reverse(autosave_number(&slot.name)));
        places.into_iter().zip(autosaves).for_each(|(at, slot)| slots.insert(at, slot));
        Ok(slots)
    }

    /// The number of the world's playthrough. A new world starts one, unless the folder is empty.
    pub(super) fn playthrough(&self, world: &World) -> Result<u64, SlotError> {
        if let Some(number) = world.playthrough.number() {
            return Ok(number);
        }
        let is_first = self.files()?.is_empty();
        // A random number stays distinct when the folders of two machines are merged.
        let random = || RandomState::new().hash_one(()).max(1);
        Ok(world.playthrough.number_or(if is_first { Playthrough::FIRST } else { random() }))
    }

    /// The playthrough of a slot. One whose record is damaged is a playthrough of its own.
    pub(super) fn playthrough_of(&self, name: &str) -> Result<u64, SlotError> {
        let path = self.record_path(name);
        match retry_while_busy(|| fs::read(&path)) {
            Ok(bytes) => {
                let number = str::from_utf8(&bytes).ok().and_then(|text| text.trim().parse().ok());
                Ok(number.unwrap_or_else(|| twox_hash::XxHash3_64::oneshot(name.as_bytes())))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Playthrough::FIRST),
            Err(error) => Err(refused(&path)(error)),
        }
    }

    fn record_playthrough(&self, name: &str, old: u64, new: u64) -> Result<(), SlotError> {
        let path = self.record_path(name);
        let recorded = match new {
            _ if new == old => Ok(()),
            Playthrough::FIRST => retry_while_busy(|| fs::remove_file(&path)),
            _ => fs::create_dir_all(self.path.join(PLAYTHROUGHS)).and_then(|()| {
                replace_file(&path, format!("{new}\n").as_bytes(), Access::AsBefore)
            }),
        };
        recorded.map_err(refused(&path))
    }

    fn record_path(&self, name: &str) -> PathBuf {
        self.path.join(PLAYTHROUGHS).join(file_stem(name) + ".txt")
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
