//! State sync: brings each client's copy of its view up to date.
//!
//! Only projections are ever encoded here. The room's own world, and the frames with everyone's
//! inputs and commands, have no way out.

mod feed;
mod window;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use snapshot_core::World;
use sync_protocol::limits::{MAX_DELTA_BYTES, PULSE_INTERVAL};
use sync_protocol::wire::{ClientDatagram, Hello, Start, ViewKey, encode_event};
use sync_protocol::{Game, PlayerId, Reason, Tick};

use self::feed::{Feed, Stage, Viewer};
use self::window::Window;
use super::job::{SnapshotJob, Work};
use super::lockstep::Lockstep;
use super::output::{ConnectionId, Output};
use super::transfer::Transfer;
use super::views::{Prepared, StateId, Views};
use crate::limits::MAX_AWAITED_CLIENTS;
use crate::{RoomConfig, RoomEvent};

type Outputs<G> = VecDeque<Output<G>>;

/// A client that has dropped, and the states that it may come back with.
struct Awaited {
    viewer: Viewer,
    states: Vec<StateId>,
    until: Tick,
}

pub(super) struct Mirror<G: Game> {
    game: Arc<G>,
    /// States each second, and no more than ticks.
    send_rate: u64,
    history_ticks: u64,
    views: Views,
    feeds: BTreeMap<ConnectionId, Feed>,
    awaited: VecDeque<Awaited>,
    /// A view has one snapshot in the works at most. Those who come meanwhile share the next.
    encoding: BTreeMap<ViewKey, Tick>,
}

impl<G: Game> Mirror<G> {
    pub(super) fn new(game: Arc<G>, config: &RoomConfig) -> Self {
        let send_rate = config.send_rate.get().min(G::TICK_RATE.get()).into();
        let history_ticks = G::TICK_RATE.ticks(config.history);
        let (views, feeds, awaited, encoding) = Default::default();
        Self { game, send_rate, history_ticks, views, feeds, awaited, encoding }
    }

    /// Takes on a client that has the state of `have`. Returns its start, and its states' spacing.
    pub(super) fn admit(
        &mut self,
        (connection, player): (ConnectionId, Option<PlayerId>),
        hello: &Hello,
        have: Option<Tick>,
        tick: Tick,
    ) -> (Start, u16) {
        let viewer = Viewer { player, session: hello.attempt.session };
        let awaited = self.awaited.iter().filter(|it| it.viewer == viewer);
        let connected = self.feeds.values().filter(|it| it.viewer == viewer);
        let known = (awaited.flat_map(|it| it.states.iter().copied()))
            .chain(connected.flat_map(Feed::states))
            .find(|id| Some(id.tick) == have);
        let (start, stage) = match known {
            Some(id) => (Start::Resume, Stage::Following(Window::new(G::TICK_RATE, id, tick))),
            None => (Start::Snapshot(tick), Stage::Wanting),
        };
        let stride = hello.send_rate.map_or(1, |most| self.send_rate.div_ceil(most.get().into()));
        self.feeds.insert(connection, Feed::new(viewer, stage, stride, G::TICK_RATE));
        (start, spacing::<G>(self.send_rate, stride) as u16)
    }

    pub(super) fn remove(&mut self, connection: ConnectionId, may_return: bool) {
        let Some(feed) = self.feeds.remove(&connection).filter(|_| may_return) else { return };
        if let Stage::Following(window) = &feed.stage {
            self.awaited.retain(|it| it.viewer != feed.viewer);
            if self.awaited.len() == MAX_AWAITED_CLIENTS {
                self.awaited.pop_front();
            }
            let until = window.acknowledged_at() + self.history_ticks;
            let (viewer, states) = (feed.viewer, window.states().collect());
            self.awaited.push_back(Awaited { viewer, states, until });
        }
    }

    pub(super) fn hear(
        &mut self,
        now: Instant,
        from: ConnectionId,
        tick: Tick,
        datagram: &ClientDatagram,
    ) {
        if let Some(feed) = self.feeds.get_mut(&from) {
            feed.hear(now, tick, datagram);
        }
    }

    /// A client could not apply a delta. Returns whether that is news.
    pub(super) fn desync(&mut self, from: ConnectionId) -> bool {
        let following = |feed: &&mut Feed| matches!(feed.stage, Stage::Following(_));
        self.feeds.get_mut(&from).filter(following).map(|it| it.stage = Stage::Wanting).is_some()
    }

    /// Called once a tick for each client. An error is the reason to drop it.
    pub(super) fn watch(
        &mut self,
        now: Instant,
        connection: ConnectionId,
        tick: Tick,
        config: &RoomConfig,
    ) -> Result<(), Reason> {
        self.feeds.get_mut(&connection).map_or(Ok(()), |feed| feed.watch(now, tick, config))
    }

    /// Sends a view's snapshot to all who wait for it.
    pub(super) fn deliver(
        &mut self,
        now: Instant,
        view: Prepared,
        bytes: &Bytes,
        out: &mut Outputs<G>,
    ) {
        let id = view.id;
        self.encoding.remove(&id.view);
        self.views.finish_job(view);
        for (&connection, feed) in &mut self.feeds {
            if matches!(feed.stage, Stage::Encoding(awaited) if awaited == id) {
                feed.stage = Stage::Loading(id, Transfer::new(id.tick, bytes.len(), now));
                out.push_back(Output::Snapshot(connection, bytes.clone()));
            }
        }
    }

    /// Sends what follows from the room's last step, which was due at `deadline`.
    pub(super) fn broadcast(
        &mut self,
        room: &mut Lockstep<G>,
        deadline: Instant,
        out: &mut Outputs<G>,
    ) {
        let tick = room.frame.tick;
        self.share_events(tick, &room.world, &room.events, out);
        // Ticks are picked by their number, so that clients with one view tend to have one base.
        let [last, number] = [tick.back(1), tick]
            .map(|tick| tick.get() * self.send_rate / u64::from(G::TICK_RATE.get()));
        if number != last {
            let memory_is_short = self.views.is_over_budget();
            self.send_deltas((tick, number), &room.world, memory_is_short, out);
            self.start_snapshots(room, memory_is_short, out);
            self.awaited.retain(|it| it.until > tick && !memory_is_short);
            let awaited = self.awaited.iter().flat_map(|it| it.states.iter().copied());
            let mut needed = BTreeSet::new();
            needed.extend(self.feeds.values().flat_map(Feed::states).chain(awaited));
            self.views.retain(&needed);
        }
        for (&to, feed) in &mut self.feeds {
            feed.pulse(&room.frame, deadline, |bytes| out.push_back(Output::Datagram(to, bytes)));
        }
    }

    fn share_events(
        &mut self,
        tick: Tick,
        world: &World,
        events: &[G::Event],
        out: &mut Outputs<G>,
    ) {
        let mut encoded = Vec::new();
        for event in events {
            match encode_event(event) {
                Ok(bytes) => encoded.push((event, bytes)),
                Err(error) => out.push_back(Output::Event(RoomEvent::EventDropped { tick, error })),
            }
        }
        for feed in
            self.feeds.values_mut().filter(|it| !encoded.is_empty() && it.takes_events(tick))
        {
            let mut sight = self.game.sight(world, feed.viewer.player);
            for (_, bytes) in encoded.iter().filter(|(event, _)| sight.hears(event)) {
                feed.push_event(tick, bytes.clone());
            }
        }
    }

    fn send_deltas(
        &mut self,
        (tick, number): (Tick, u64),
        world: &World,
        memory_is_short: bool,
        out: &mut Outputs<G>,
    ) {
        let stride_at_rest = self.send_rate * PULSE_INTERVAL.as_millis() as u64 / 1000;
        for (&to, feed) in &mut self.feeds {
            let mut send = |bytes| out.push_back(Output::Message(to, bytes));
            feed.flush_events(&mut send);
            let Stage::Following(window) = &mut feed.stage else { continue };
            let stride = feed.stride * window.pace(tick, spacing::<G>(self.send_rate, feed.stride));
            if !number.is_multiple_of(stride) || !window.make_room(memory_is_short) {
                continue;
            }
            let mut sight = self.game.sight(world, feed.viewer.player);
            let id = StateId { tick, view: ViewKey::of(&sight, feed.viewer.player) };
            self.views.capture(id, &mut sight, world);
            let rests = window.states().all(|sent| sent.view == id.view)
                && self.views.rests_since(window.acknowledged());
            let is_pulse = (number / stride).is_multiple_of((stride_at_rest / stride).max(1));
            if rests && !is_pulse && !feed.has_news {
                continue;
            }
            match self.views.delta(window.base(), id) {
                delta if delta.len() > MAX_DELTA_BYTES => feed.stage = Stage::Wanting,
                delta => feed.send_delta(id, &delta, send),
            }
        }
    }

    fn start_snapshots(
        &mut self,
        room: &mut Lockstep<G>,
        memory_is_short: bool,
        out: &mut Outputs<G>,
    ) {
        let loads = |feed: &Feed| matches!(feed.stage, Stage::Encoding(_) | Stage::Loading(..));
        if memory_is_short && self.feeds.values().any(loads) {
            return;
        }
        let tick = room.frame.tick;
        for feed in self.feeds.values_mut().filter(|feed| feed.awaits_snapshot(tick)) {
            let player = feed.viewer.player;
            let id =
                StateId { tick, view: ViewKey::of(&self.game.sight(&room.world, player), player) };
            let encoding = self.encoding.entry(id.view).or_insert_with(|| {
                let work = Work::View(self.views.start_job(id, player, room).into());
                out.push_back(Output::Encode(SnapshotJob { game: self.game.clone(), work }));
                tick
            });
            if *encoding == tick {
                feed.start_snapshot(id);
            }
        }
    }
}

/// The most ticks between two states for a client that takes one in `stride`.
fn spacing<G: Game>(send_rate: u64, stride: u64) -> u64 {
    (u64::from(G::TICK_RATE.get()) * stride).div_ceil(send_rate)
}
