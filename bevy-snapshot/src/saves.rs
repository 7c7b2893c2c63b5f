//! Saving and loading matches, off the main thread.

use std::collections::VecDeque;
use std::error::Error;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_app::App;
use bevy_ecs::prelude::*;
use snapshot_core::{Autosave, Autosaver, Migrated, SaveFolder, SaveInfo, Saver, Slot, SlotError};
use sync_protocol::{Game, SavedMatch, SavedMatchError};

use crate::background::{Queue, Task};
use crate::messages::publish;
use crate::session::{Session, SessionId};

/// The most requests that [`Saves`] works on at once. Each may hold a copy of the world.
pub const MAX_PENDING_SAVES: usize = 8;

const DEFAULT_AUTOSAVES: usize = 3;

/// Saves and loads matches in a folder. Insert it as a resource.
///
/// A save costs its frame one copy of an offline game's memory, and a host's frame nothing. All else is
/// done on another thread, in the order of the calls, and each call is answered by a [`SaveOutcome`].
/// That holds also if this is replaced or removed meanwhile. When the app quits, it waits for what is
/// being written.
#[derive(Resource)]
pub struct Saves<G: Game> {
    folder: SaveFolder,
    autosaves: usize,
    /// Each session is a playthrough of its own, unless it was loaded from one.
    autosaver: Option<(SessionId, Arc<Mutex<Autosaver>>)>,
    calls: Calls<G>,
}

/// The app shares these with each `Saves` that it is given, so they outlast it.
#[derive(Resource)]
pub(crate) struct Calls<G: Game>(Arc<Mutex<Unanswered<G>>>);

struct Unanswered<G: Game> {
    pending: VecDeque<Request<G>>,
    /// The answers to calls that were over the limit.
    refused: Vec<SaveOutcome>,
    queue: Queue,
}

struct Request<G: Game> {
    slot: Option<String>,
    task: Task<Answer<G>>,
}

type Answer<G> = Result<(SaveOutcome, Option<Session<G>>), SaveFailure>;

/// What has come of a call on [`Saves`]. It is a message, and observers get it too.
#[derive(Message, Event, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum SaveOutcome {
    /// This slot is on the disk.
    #[non_exhaustive]
    Saved { slot: String },
    /// An autosave is on the disk, or the match was as at the last one.
    #[non_exhaustive]
    Autosaved { was_needed: bool },
    /// This slot is now the [`Session`], after these migrations.
    #[non_exhaustive]
    Loaded { slot: String, info: SaveInfo, migrations: Vec<Migrated> },
    /// The folder's slots, newest first.
    Listed(Vec<Slot>),
    /// The call has changed nothing. An autosave and a list have no slot.
    #[non_exhaustive]
    Failed { slot: Option<String>, error: SaveFailure },
}

/// Why a call on [`Saves`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SaveFailure {
    /// The folder or the file could not be used.
    #[error(transparent)]
    Slot(#[from] SlotError),
    /// The save is not a match of this game.
    #[error(transparent)]
    Match(#[from] SavedMatchError),
    /// The session is a client, a replay, or a host that has not started.
    #[error("only an offline game or a running host has a match to save")]
    NoMatch,
    /// [`MAX_PENDING_SAVES`] calls have not been answered yet.
    #[error("{MAX_PENDING_SAVES} saves or loads are still under way")]
    Busy,
    /// The host's server, a migration hook or the function that makes the session has failed.
    #[error("{0}")]
    Other(Box<dyn Error + Send + Sync>),
}

impl<G: Game> Saves<G> {
    /// The saves in this folder, which brings its own `Loader`.
    pub fn new(folder: SaveFolder) -> Self {
        Self { folder, autosaves: DEFAULT_AUTOSAVES, autosaver: None, calls: Calls::new() }
    }

    /// How many autosaves of each playthrough to keep: 3 unless set.
    #[must_use]
    pub fn keep_autosaves(self, autosaves: usize) -> Self {
        Self { autosaves, ..self }
    }

    /// Saves the match as it is now, so the session may be removed in the same frame.
    pub fn save(&mut self, session: &Session<G>, slot: impl Into<String>, saver: Saver) {
        let (slot, folder) = (slot.into(), self.folder.clone());
        self.write(session, Some(slot.clone()), move |saved| {
            folder.save(&slot, saved.world(), &saver)?;
            Ok(SaveOutcome::Saved { slot })
        });
    }

    /// Saves it in the next of the slots `autosave-1`, `autosave-2` and so on, and deletes old ones as
    /// an [`Autosaver`] does.
    pub fn autosave(&mut self, session: &Session<G>, saver: Saver) {
        self.autosaver.take_if(|(of, _)| *of != session.id());
        let (_, autosaver) = self.autosaver.get_or_insert_with(|| {
            (session.id(), Arc::new(Autosaver::new(self.folder.clone(), self.autosaves).into()))
        });
        let autosaver = autosaver.clone();
        self.write(session, None, move |saved| {
            let mut autosaver = autosaver.lock().unwrap_or_else(PoisonError::into_inner);
            let was_needed = autosaver.save(saved.world(), &saver)? == Autosave::Started;
            autosaver.finish().map(|()| SaveOutcome::Autosaved { was_needed })
        });
    }

    /// Loads a slot and [resumes](Session::resume) it offline. The present session plays on until
    /// then, and stays if the load fails.
    pub fn load(&mut self, slot: impl Into<String>, game: G) {
        self.read(slot.into(), |saved| Ok(Session::resume(game, saved)?));
    }

    /// As [`load`](Self::load), with a session of your own making, such as a host's.
    pub fn load_with(
        &mut self,
        slot: impl Into<String>,
        start: impl FnOnce(SavedMatch) -> Result<Session<G>, Box<dyn Error + Send + Sync>>
        + Send
        + 'static,
    ) {
        self.read(slot.into(), |saved| start(saved).map_err(SaveFailure::Other));
    }

    /// Lists the slots, for a menu.
    pub fn list(&mut self) {
        let folder = self.folder.clone();
        self.request(None, || move || Ok((SaveOutcome::Listed(folder.list()?), None)));
    }

    /// Whether a call has not been answered yet.
    pub fn is_busy(&self) -> bool {
        let calls = self.calls.lock();
        !calls.pending.is_empty() || !calls.refused.is_empty()
    }

    fn write(
        &mut self,
        session: &Session<G>,
        slot: Option<String>,
        write: impl FnOnce(SavedMatch) -> Result<SaveOutcome, SlotError> + Send + 'static,
    ) {
        self.request(slot, || {
            let capture = session.capture();
            move || {
                let saved = capture.ok_or(SaveFailure::NoMatch)?();
                Ok((write(saved.map_err(|error| SaveFailure::Other(error.into()))?)?, None))
            }
        });
    }

    fn read(
        &mut self,
        slot: String,
        start: impl FnOnce(SavedMatch) -> Result<Session<G>, SaveFailure> + Send + 'static,
    ) {
        let folder = self.folder.clone();
        self.request(Some(slot.clone()), || {
            move || {
                let loaded = folder.load(&slot)?;
                let session = start(SavedMatch::from_world(loaded.world)?)?;
                let (info, migrations) = (loaded.info, loaded.migrations);
                Ok((SaveOutcome::Loaded { slot, info, migrations }, Some(session)))
            }
        });
    }

    /// `prepare` runs now if there is room, and the job that it returns runs on the other thread.
    fn request<J>(&mut self, slot: Option<String>, prepare: impl FnOnce() -> J)
    where
        J: FnOnce() -> Answer<G> + Send + 'static,
    {
        let Unanswered { pending, refused, queue } = &mut *self.calls.lock();
        match pending.len() < MAX_PENDING_SAVES {
            true => pending.push_back(Request { slot, task: queue.run(prepare()) }),
            false => refused.push(SaveOutcome::Failed { slot, error: SaveFailure::Busy }),
        }
    }
}

impl<G: Game> Calls<G> {
    fn new() -> Self {
        let (pending, refused, queue) = Default::default();
        Self(Arc::new(Mutex::new(Unanswered { pending, refused, queue })))
    }

    fn lock(&self) -> MutexGuard<'_, Unanswered<G>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<G: Game> Unanswered<G> {
    /// Takes over the calls that were made on a `Saves` before it was inserted.
    fn append(&mut self, other: &mut Self) {
        if !other.pending.is_empty() {
            let queue = std::mem::take(&mut other.queue);
            self.queue.run(|| drop(queue));
        }
        self.pending.append(&mut other.pending);
        self.refused.append(&mut other.refused);
    }

    fn next_outcome(&mut self) -> Option<(SaveOutcome, Option<Session<G>>)> {
        if !self.refused.is_empty() {
            return Some((self.refused.remove(0), None));
        }
        let answer = self.pending.front_mut()?.task.poll()?;
        let slot = self.pending.pop_front()?.slot;
        let answer = answer.map_err(|aborted| SaveFailure::Other(aborted.into())).flatten();
        Some(answer.unwrap_or_else(|error| (SaveOutcome::Failed { slot, error }, None)))
    }
}

pub(crate) fn register<G: Game>(app: &mut App) -> &mut App {
    let saves = app.world().get_resource::<Saves<G>>();
    let calls = saves.map_or_else(Calls::new, |saves| Calls(saves.calls.0.clone()));
    app.insert_resource(calls).add_message::<SaveOutcome>().add_observer(attach::<G>)
}

fn attach<G: Game>(_: On<Insert, Saves<G>>, mut saves: ResMut<Saves<G>>, calls: Res<Calls<G>>) {
    if !Arc::ptr_eq(&saves.calls.0, &calls.0) {
        calls.lock().append(&mut saves.calls.lock());
        saves.calls = Calls(calls.0.clone());
    }
}

pub(crate) fn publish_outcomes<G: Game>(calls: Res<Calls<G>>, mut commands: Commands) {
    let mut calls = calls.lock();
    while let Some((outcome, session)) = calls.next_outcome() {
        if let Some(session) = session {
            commands.insert_resource(session);
        }
        if let SaveOutcome::Failed { error, .. } = &outcome {
            log::error!("cannot save or load: {error}");
        }
        publish(&mut commands, outcome);
    }
}

impl<G: Game> fmt::Debug for Saves<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saves").field("folder", &self.folder).finish_non_exhaustive()
    }
}
