//! Hands the host what rooms have posted to it.

use std::sync::Arc;
use std::time::Instant;

use sync_protocol::Game;
use sync_protocol::wire::decode_accepted;

use super::io::{DeliveryStep, Done, Finished};
use super::timer::Timer;
use crate::host::settings::{HostMessage, Settings};
use crate::host::task::Task;
use crate::limits::SCAN_INTERVAL;
use crate::store::{Lane, QueuedPost, Tables};
use crate::{RoomEvent, panics};

pub(super) struct HostPosts<G: Game> {
    settings: Arc<Settings<G>>,
    pub(super) timer: Timer,
    /// The posts that were delivered and that the store still has. Nothing more is fetched until
    /// it has forgotten them, or they would come again.
    unsettled: Vec<(i64, bool)>,
}

impl<G: Game> HostPosts<G> {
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
                    |found: Result<_, _>| done(DeliveryStep::Fetched(found.unwrap_or_default()));
                Task::query(Lane::Rooms, |tables| tables.host_posts(), fetched)
            }
            false => self.settle(),
        })
    }

    pub(super) fn handle(&mut self, now: Instant, step: DeliveryStep) -> Option<Task<Done>> {
        match step {
            DeliveryStep::Fetched(posts) if !posts.is_empty() => {
                let settings = self.settings.clone();
                let verdict = move |post: QueuedPost| (post.number, deliver(&settings, &post));
                let all =
                    || done(DeliveryStep::Delivered(posts.into_iter().map(verdict).collect()));
                return Some(Task::Compute(Box::new(all)));
            }
            DeliveryStep::Delivered(verdicts) => {
                self.unsettled = verdicts;
                return Some(self.settle());
            }
            DeliveryStep::Settled(true) => {
                self.unsettled.clear();
                self.timer.finish(now);
            }
            DeliveryStep::Fetched(_) | DeliveryStep::Settled(false) => {
                self.timer.finish(now + SCAN_INTERVAL);
            }
        }
        None
    }

    fn settle(&self) -> Task<Done> {
        let verdicts = self.unsettled.clone();
        let settle = move |tables: &mut dyn Tables| tables.settle_host_posts(&verdicts);
        Task::query(Lane::Rooms, settle, |outcome| done(DeliveryStep::Settled(outcome.is_ok())))
    }
}

fn done(step: DeliveryStep) -> Done {
    Done(Finished::HostPosts(step))
}

/// Returns whether the host has taken it.
fn deliver<G: Game>(settings: &Settings<G>, post: &QueuedPost) -> bool {
    let Some(receive) = &settings.receive else { return true };
    let (room, number) = (post.room.clone(), post.number.unsigned_abs());
    let taken = panics::catch(|| {
        let command = post.command.upgrade::<G>(&settings.migrations)?;
        let message = decode_accepted(&command).map_err(|error| error.to_string())?;
        receive(HostMessage { room, number, message });
        Ok(())
    });
    let report = |error| settings.report(&post.room, &RoomEvent::PostSetAside { error });
    taken.flatten().map_err(report).is_ok()
}
