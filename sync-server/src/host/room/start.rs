//! From a name to a room that runs.

use std::time::Instant;

use sync_protocol::wire::Epoch;
use sync_protocol::{Cause, Game, Reason};

use super::halt::Ending;
use super::io::{Creation, Done, End, Finished, Opened, Output, Record};
use super::running::Run;
use super::{HostedRoom, Stage};
use crate::host::error::RequestError;
use crate::host::task::Task;
use crate::journal::{Journal, RestoreError, Source};
use crate::store::{Claim, Lane, Ownership, Release, Tables};
use crate::{RoomEvent, StoreError};

impl<G: Game> HostedRoom<G> {
    pub(super) fn claim(&mut self, creation: Creation) {
        let (options, world) = match creation {
            Creation::Never => (None, None),
            Creation::Usual => (Some("{}".to_owned()), None),
            Creation::Only(given) => {
                let (config, world) = *given;
                (Some(serde_json::Value::from(config.keys()).to_string()), Some(Box::new(world)))
            }
        };
        let (room, limit) = (self.name.clone(), self.settings.max_stored_rooms as u64);
        let claim = move |tables: &mut dyn Tables| {
            tables.claim(&room, options.as_deref().map(|options| (options, limit)))
        };
        let task = Task::query(Lane::Rooms, claim, |claim| Done(Finished::Claimed(claim)));
        self.outputs.push_back(Output::Task(task));
        self.stage = Stage::Claiming(world);
    }

    pub(super) fn handle_claim(&mut self, now: Instant, claim: Result<Claim, StoreError>) {
        let Stage::Claiming(world) = self.take_stage() else { unreachable!("it claims once") };
        let refusal = match (claim, world) {
            (Err(error), _) => return self.end(End::Unclaimed(error)),
            // If it was granted, it stays this node's and awake, so the next scan starts it.
            (Ok(Claim::Granted { stored: Some(_), .. }), Some(_))
            | (Ok(Claim::Elsewhere(_) | Claim::Failed(_)), Some(_)) => RequestError::Exists,
            (Ok(Claim::Granted { ownership, options, stored }), world) => {
                let source = stored.map(Source::Stored).or(world.map(|it| Source::New(*it)));
                return self.open(now, ownership, &options, source);
            }
            (Ok(Claim::Elsewhere(address)), None) => RequestError::Elsewhere(address),
            (Ok(Claim::Failed(problem)), None) => RequestError::Failed(problem),
            (Ok(Claim::Missing), _) => RequestError::Missing,
            (Ok(Claim::Full), _) => {
                let limit = self.settings.max_stored_rooms;
                Reason::new(Cause::ServerFull, format!("its store has {limit} rooms")).into()
            }
        };
        self.end(End::Other(refusal));
    }

    /// Without a `source`, the game creates the world.
    fn open(&mut self, now: Instant, ownership: Ownership, options: &str, source: Option<Source>) {
        let config = match self.settings.config(&self.name, options) {
            Ok(config) => config,
            Err(error) => {
                return self.fail_to_open(ownership, format!("its settings are wrong: {error}"));
            }
        };
        self.runs += 1;
        let (settings, Ownership { room, fence }) = (self.settings.clone(), ownership.clone());
        let epoch = Epoch(self.seed.wrapping_add(self.runs));
        self.stage = Stage::Opening(ownership, config.clone());
        let open = move || {
            let source = source.unwrap_or_else(|| Source::New(settings.game.create(&room)));
            let (game, migrations) = (settings.game.clone(), &settings.migrations);
            Journal::open(game, source, config, migrations, (epoch, fence), now).map(Box::new)
        };
        let task = Task::compute(open, |opened| Done(Finished::Opened(opened)));
        self.outputs.push_back(Output::Task(task));
    }

    pub(super) fn handle_opened(&mut self, now: Instant, opened: Result<Opened<G>, String>) {
        let Stage::Opening(ownership, config) = self.take_stage() else {
            unreachable!("it opens once")
        };
        match opened {
            Ok(Ok(opened)) => {
                let (room, journal) = *opened;
                self.stage = Stage::Running(Box::new(Run::new(room, journal, ownership, config)));
                self.record(now, |_| Record::Start);
                self.record(now, |room| Record::Keyframe(room.image()));
                self.handle_timeout(now);
            }
            // During an upgrade of several nodes, another one can run it.
            Ok(Err(error @ RestoreError::Newer { .. })) if self.settings.store.is_shared() => {
                self.report(RoomEvent::Failed { problem: error.to_string() });
                let release = Release { awake: true, ..Release::default() };
                self.release(ownership, Some(release), Ending::unopened(End::TooNew));
            }
            Ok(Err(error)) => self.fail_to_open(ownership, error.to_string()),
            Err(message) => {
                self.fail_to_open(ownership, format!("it panicked as it started: {message}"))
            }
        }
    }

    /// Even a room that is not kept otherwise stays: its posts would only start it again and again.
    fn fail_to_open(&mut self, ownership: Ownership, problem: String) {
        let (release, end) = super::halt::failure(problem);
        self.release(ownership, Some(release), Ending::unopened(end));
    }
}
