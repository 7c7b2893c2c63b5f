//! Brings a client its first state, and admits a new view only if the room has the memory for it.

use std::collections::BTreeMap;

use snapshot_core::replication::{Replica, ViewEncoder};
use sync_protocol::wire::{Frame, Keyframe, ViewKey};
use sync_protocol::{Cause, Game, PlayerId, Reason, Tick};

use super::StateSync;
use super::view::{Source, State, View};
use super::views::{follow, owners_differ};
use crate::limits::{MAX_NEW_VIEW_BYTES, MAX_SNAPSHOT_JOBS};
use crate::room::job::EncodedSnapshot;
use crate::room::output::{ConnectionId, Output};
use crate::room::replication::Context;
use crate::room::simulation::WorldImage;

/// A snapshot that is being encoded.
pub(super) struct Job {
    tick: Tick,
    /// A shared view has one job at most. Those who come meanwhile share the next.
    shared: Option<ViewKey>,
    recipients: Vec<ConnectionId>,
}

/// What a job hands back with its snapshot.
struct Encoded {
    /// The job's key, which is its first recipient.
    job: ConnectionId,
    state: State,
    /// What the room's first job has made.
    first: Option<(Replica, View)>,
}

pub(super) type Jobs = BTreeMap<ConnectionId, Job>;

impl StateSync {
    /// Starts a job for each client that waits for one, as far as one tick has the time.
    pub(super) fn start_snapshots<G: Game>(&mut self, cx: &mut Context<G>) {
        let waiting = self.clients.iter().filter(|(_, client)| client.awaits_snapshot(cx.now));
        let waiting = Vec::from_iter(waiting.map(|(&connection, _)| connection));
        let owners_differ = !waiting.is_empty() && owners_differ(cx.simulation);
        let (tick, memory_before) = (cx.tick(), self.memory);
        for connection in waiting {
            let is_busy = match self.views.replica.is_none() || self.is_short_of_memory(cx.config) {
                true => !self.jobs.is_empty(),
                false => self.jobs.len() >= MAX_SNAPSHOT_JOBS,
            };
            let is_busy = is_busy || self.memory - memory_before > MAX_NEW_VIEW_BYTES;
            if is_busy && self.jobs.values().all(|job| job.shared.is_none() || job.tick < tick) {
                return;
            }
            let (client, room) = (&self.clients[&connection], &*cx.simulation);
            let sight = room.game.sight(&room.world, client.viewer.player);
            let shared = client.shared_view(&sight, owners_differ);
            drop(sight);
            let may_start = !is_busy && !self.jobs.contains_key(&connection);
            let has_started =
                match self.jobs.values_mut().find(|it| shared.is_some() && it.shared == shared) {
                    Some(job) if job.tick == tick => {
                        job.recipients.push(connection);
                        true
                    }
                    None if may_start => self.start_job(cx, connection, shared),
                    _ => false,
                };
            if let Some(client) = self.clients.get_mut(&connection).filter(|_| has_started) {
                client.start_snapshot(cx.now, tick);
            }
        }
    }

    /// Returns whether it did, and did not refuse the client.
    fn start_job<G: Game>(
        &mut self,
        cx: &mut Context<G>,
        job: ConnectionId,
        shared: Option<ViewKey>,
    ) -> bool {
        if self.views.replica.is_none() {
            let (image, player) = (cx.simulation.image(), self.clients[&job].viewer.player);
            let predicts = cx.simulation.predicts;
            cx.start_job(move |game| {
                encode(first_state((game, predicts), &image, job, shared, player))
            });
        } else if let Some(state) = self.capture(cx, job, shared) {
            cx.start_job(move |_| encode(Encoded { job, state, first: None }));
        } else {
            return false;
        }
        self.jobs.insert(job, Job { tick: cx.tick(), shared, recipients: vec![job] });
        true
    }

    /// The present state of a client's view, unless that is a newcomer's and too much for the room.
    fn capture<G: Game>(
        &mut self,
        cx: &Context<G>,
        connection: ConnectionId,
        shared: Option<ViewKey>,
    ) -> Option<State> {
        let client = self.clients.get_mut(&connection)?;
        let (player, limit) = (client.viewer.player, cx.config.view_memory_limit());
        let known = shared.map_or(client.own_view.take(), |key| self.views.shared.remove(&key));
        // A room with no view at all takes one of any size.
        let (is_new, may_refuse) = (known.is_none(), client.is_newcomer && self.memory > 0);
        let mut view = known.unwrap_or_else(|| View::new(shared, player));
        let mut state = None;
        if !(is_new && may_refuse && self.memory > limit) {
            let source = follow(self.views.replica.as_mut()?, cx.simulation);
            let mut sight = source.game.sight(source.world, player);
            state = Some(view.capture(&source, &mut sight, self.views.workers.encoder(), None));
        }
        let memory = self.memory + if is_new { view.memory() as u64 } else { 0 };
        if is_new && may_refuse && memory > limit {
            let detail = format!(
                "with this client, its views would pass the {limit} bytes of `max_view_memory`"
            );
            client.refusal = Some(Reason::new(Cause::RoomFull, detail));
            return None;
        }
        self.memory = memory;
        match shared {
            Some(key) => drop(self.views.shared.insert(key, view)),
            None => client.own_view = Some(view),
        }
        state
    }

    /// Sends a job's snapshot to all who still wait for it.
    pub(super) fn finish_job<G: Game>(&mut self, cx: &mut Context<G>, result: EncodedSnapshot) {
        let encoded = result.extra.and_then(|extra| extra.downcast::<Encoded>().ok());
        let (Some(encoded), Some(bytes)) = (encoded, result.bytes) else { return };
        let Encoded { job, state, first } = *encoded;
        if let Some((replica, view)) = first {
            (self.views.replica, self.memory) = (Some((replica, state.tick)), view.memory() as u64);
            match (state.shared, self.clients.get_mut(&job)) {
                (Some(key), _) => drop(self.views.shared.insert(key, view)),
                (None, Some(client)) => client.own_view = Some(view),
                (None, None) => {}
            }
        }
        for to in self.jobs.remove(&job).into_iter().flat_map(|job| job.recipients) {
            if let Some(client) = self.clients.get_mut(&to).filter(|it| it.stage.awaits(state.tick))
            {
                client.start_loading(cx.now, state.clone(), bytes.len());
                cx.outputs.push_back(Output::Snapshot(to, bytes.clone()));
            }
        }
    }
}

impl Job {
    pub(super) fn shared(&self) -> Option<ViewKey> {
        self.shared
    }
}

/// Masks the whole world, which is too slow for the tick thread.
fn first_state<G: Game>(
    (game, predicts): (&G, bool),
    image: &WorldImage,
    job: ConnectionId,
    shared: Option<ViewKey>,
    player: Option<PlayerId>,
) -> Encoded {
    let (world, tick) = (image.world(), image.tick());
    // A player who predicted from rounded floats would be corrected by every state.
    let mut replica = if predicts { Replica::exact_for_owners() } else { Replica::new() };
    let mut view = View::new(shared, player);
    replica.update(world, tick.get());
    let source = Source { game, world, replica: &replica, tick, predicts };
    let state =
        view.capture(&source, &mut game.sight(world, player), &mut ViewEncoder::default(), None);
    Encoded { job, state, first: Some((replica, view)) }
}

fn encode(encoded: Encoded) -> EncodedSnapshot {
    let State { tick, contents, .. } = &encoded.state;
    // The frame is empty, since other players' inputs are hidden too.
    let frame = Frame { tick: *tick, ..Frame::default() };
    let bytes = Keyframe::encode(&frame, contents.checksum(), &contents.to_world());
    EncodedSnapshot { tick: *tick, bytes: Some(bytes), extra: Some(Box::new(encoded)) }
}
