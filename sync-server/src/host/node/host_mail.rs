//! Hands the host what rooms have posted to it.

use std::sync::Arc;
use std::time::Instant;

use sync_protocol::Game;
use sync_protocol::wire::decode_accepted;

use super::io::{Done, Finished, MailStep};
use super::timer::Timer;
use crate::host::settings::{HostMessage, Settings};
use crate::host::task::Task;
use crate::limits::SURVEY_INTERVAL;
use crate::store::{Lane, Letter, Tables};
use crate::{RoomEvent, panics};

pub(super) struct HostMail<G: Game> {
    settings: Arc<Settings<G>>,
    pub(super) timer: Timer,
    /// The letters that were delivered and that the store still has. Nothing more is fetched until
    /// it has forgotten them, or they would come again.
    unsettled: Vec<(i64, bool)>,
}

impl<G: Game> HostMail<G> {
    pub(super) fn new(settings: Arc<Settings<G>>) -> Self {
        Self { settings, timer: Timer::default(), unsettled: Vec::new() }
    }

    /// Whether the host has all that this node knows of.
    pub(super) fn is_quiet(&self, now: Instant) -> bool {
        self.unsettled.is_empty() && self.timer.due().is_some_and(|due| due > now)
    }

    pub(super) fn poll(&mut self, now: Instant) -> Option<Task<Done>> {
        self.timer.start(now).then(|| match self.unsettled.is_empty() {
            true => {
                let fetched =
                    |found: Result<_, _>| done(MailStep::Fetched(found.unwrap_or_default()));
                Task::query(Lane::Rooms, |tables| tables.host_letters(), fetched)
            }
            false => self.settle(),
        })
    }

    pub(super) fn handle(&mut self, now: Instant, step: MailStep) -> Option<Task<Done>> {
        match step {
            MailStep::Fetched(letters) if !letters.is_empty() => {
                let settings = self.settings.clone();
                let verdict = move |letter: Letter| (letter.number, deliver(&settings, &letter));
                let all = || done(MailStep::Delivered(letters.into_iter().map(verdict).collect()));
                return Some(Task::Compute(Box::new(all)));
            }
            MailStep::Delivered(verdicts) => {
                self.unsettled = verdicts;
                return Some(self.settle());
            }
            MailStep::Settled(true) => {
                self.unsettled.clear();
                self.timer.finish(now);
            }
            MailStep::Fetched(_) | MailStep::Settled(false) => {
                self.timer.finish(now + SURVEY_INTERVAL);
            }
        }
        None
    }

    fn settle(&self) -> Task<Done> {
        let verdicts = self.unsettled.clone();
        let settle = move |tables: &mut dyn Tables| tables.settle_host_letters(&verdicts);
        Task::query(Lane::Rooms, settle, |outcome| done(MailStep::Settled(outcome.is_ok())))
    }
}

fn done(step: MailStep) -> Done {
    Done(Finished::HostMail(step))
}

/// Returns whether the host has taken it.
fn deliver<G: Game>(settings: &Settings<G>, letter: &Letter) -> bool {
    let Some(receive) = &settings.receive else { return true };
    let (room, number) = (letter.room.clone(), letter.number.unsigned_abs());
    let taken = panics::catch(|| {
        let message = decode_accepted(&letter.command).map_err(|error| error.to_string())?;
        receive(HostMessage { room, number, message });
        Ok(())
    });
    let report = |error| settings.report(&letter.room, &RoomEvent::PostSetAside { error });
    taken.flatten().map_err(report).is_ok()
}
