//! Saves that a game takes by itself, without stalling.

use std::num::NonZeroUsize;
use std::thread::{self, JoinHandle};

use super::slot_names::{autosave_name, autosave_number};
use super::{SaveFolder, SlotError};
use crate::format::{SaveError, Saver};
use crate::world::{Image, World};

/// Writes the slots `autosave-1`, `autosave-2` and so on from another thread, and deletes all but
/// the last few. The game's thread pays for one image, which copies only what has changed.
///
/// It deletes only autosaves of the same playthrough. A world from [`SaveFolder::load`] continues
/// the playthrough of its slot. A new world with a new autosaver starts another, so make one for
/// each new game. A new world with a used autosaver, such as the next level, continues as before.
///
/// An old autosave is deleted only once its successor is on the disk. Dropping the autosaver waits
/// for the write in progress; [`finish`](Self::finish) also tells how that went.
#[derive(Debug)]
pub struct Autosaver {
    folder: SaveFolder,
    keep: NonZeroUsize,
    /// Away while it is being written.
    image: Option<Image>,
    writer: Option<JoinHandle<(Image, Result<(), SlotError>)>>,
    /// Whether the last autosave, of `image`, is on the disk.
    is_saved: bool,
    /// That of the last autosave.
    playthrough: Option<u64>,
}

/// What [`Autosaver::save`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Autosave {
    /// It took an image, which is being written.
    Started,
    /// Nothing: the world is as it was at the last autosave.
    Unchanged,
    /// Nothing: the last autosave is still being written.
    Busy,
}

impl Autosaver {
    /// Keeps the last `keep` autosaves in `folder`, and at least one.
    pub fn new(folder: SaveFolder, keep: usize) -> Self {
        let keep = NonZeroUsize::new(keep).unwrap_or(NonZeroUsize::MIN);
        Self { folder, keep, image: None, writer: None, is_saved: false, playthrough: None }
    }

    /// Starts an autosave, unless there is no need. It never waits for the disk.
    ///
    /// An error is that of the previous autosave, or of an attachment that cannot be encoded. The
    /// next call tries again.
    pub fn save(&mut self, world: &World, saver: &Saver) -> Result<Autosave, SlotError> {
        if self.writer.as_ref().is_some_and(|writer| !writer.is_finished()) {
            return Ok(Autosave::Busy);
        }
        self.finish()?;
        world.attachments.check_encodable().map_err(SaveError::from)?;
        let playthrough = self.playthrough.map(|last| world.playthrough.number_or(last));
        let saved =
            self.image.as_ref().filter(|_| self.is_saved && playthrough == self.playthrough);
        if saved.is_some_and(|saved| world.equals(saved)) {
            return Ok(Autosave::Unchanged);
        }
        let mut image = self.image.take().unwrap_or_default();
        world.snapshot_into(&mut image);
        let (folder, keep, saver) = (self.folder.clone(), self.keep, saver.clone());
        let writer = thread::Builder::new().name("autosave".into()).spawn(move || {
            let result = rotate(&folder, keep, &image, &saver);
            (image, result)
        });
        let path = self.folder.path("autosave")?;
        self.writer = Some(writer.map_err(|error| SlotError::Io { path, error })?);
        Ok(Autosave::Started)
    }

    /// Waits for the autosave in progress, if there is one. Call it before the game quits.
    pub fn finish(&mut self) -> Result<(), SlotError> {
        let Some(writer) = self.writer.take() else { return Ok(()) };
        let (image, result) =
            writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.playthrough = image.playthrough.number();
        (self.image, self.is_saved) = (Some(image), result.is_ok());
        result
    }
}

impl Drop for Autosaver {
    fn drop(&mut self) {
        // There is nobody left to tell of a failure.
        let _ = self.writer.take().map(JoinHandle::join);
    }
}

/// Numbers order the autosaves, because a clock can be set back.
fn rotate(
    folder: &SaveFolder,
    keep: NonZeroUsize,
    world: &World,
    saver: &Saver,
) -> Result<(), SlotError> {
    let slots = folder.files()?;
    let mut numbers: Vec<u64> =
        slots.iter().filter_map(|(slot, _)| autosave_number(slot)).collect();
    numbers.sort_unstable();
    // Where the file system ignores case, `autosave-3` would replace a player's own `Autosave-3`.
    let is_taken = |name: &str| slots.iter().any(|(slot, _)| slot.eq_ignore_ascii_case(name));
    let mut next = numbers.last().map_or(1, |last| last + 1);
    while next < u64::MAX && is_taken(&autosave_name(next)) {
        next += 1;
    }
    folder.save(&autosave_name(next), world, saver)?;
    let (playthrough, mut kept) = (folder.playthrough(world)?, 1);
    for name in numbers.into_iter().rev().map(autosave_name) {
        if folder.playthrough_of(&name)? == playthrough {
            kept += 1;
            if kept > keep.get() {
                folder.delete(&name)?;
            }
        }
    }
    Ok(())
}
