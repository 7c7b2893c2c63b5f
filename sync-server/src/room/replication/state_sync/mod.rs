//! State sync: brings each client's copy of its view up to date.
//!
//! Only projections are ever encoded here. The room's own world, and the frames with everyone's
//! inputs and commands, have no way out.

mod client;
mod events;
mod views;
mod window;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;
use sync_protocol::limits::{MAX_DELTA_BYTES, PULSE_INTERVAL};
use sync_protocol::wire::{ClientDatagram, Start, ViewKey};
use sync_protocol::{Game, Reason, Tick};

use self::client::{Client, Viewer};
use self::events::Events;
use self::views::{Prepared, StateId, Views};
use self::window::Window;
use super::join::Stage;
use super::{Admission, Context, HEALTHY_LAG, Joiner, Replication};
use crate::RoomConfig;
use crate::limits::MAX_AWAITED_CLIENTS;
use crate::room::connection::Activity;
use crate::room::job::EncodedSnapshot;
use crate::room::output::{ConnectionId, Output};
use crate::room::simulation::Simulation;

/// A client that has dropped, and the baselines that it may come back with.
struct Awaited {
    viewer: Viewer,
    states: Vec<StateId>,
    since: Instant,
}

pub(super) struct StateSync {
    /// States each second, and no more than ticks.
    send_rate: u64,
    history: Duration,
    views: Views,
    events: Events,
    clients: BTreeMap<ConnectionId, Client>,
    awaited: VecDeque<Awaited>,
    /// A view has one snapshot in the works at most. Those who come meanwhile share the next.
    encoding: BTreeMap<ViewKey, Tick>,
}

impl<G: Game> Replication<G> for StateSync {
    fn admit(&mut self, cx: &mut Context<G>, joiner: Joiner) -> Admission {
        self.events.admit(cx, &joiner);
        let Joiner { connection, player, hello, have } = joiner;
        let viewer = Viewer { player, session: hello.attempt.session };
        let awaited = self.awaited.iter().filter(|it| it.viewer == viewer);
        let connected = self.clients.values().filter(|it| it.viewer == viewer);
        let baseline = (awaited.flat_map(|it| it.states.iter().copied()))
            .chain(connected.flat_map(Client::states))
            .find(|id| Some(id.tick) == have);
        let (start, stage) = match baseline {
            Some(id) => (Start::Resume, Stage::Following(Window::new(G::TICK_RATE, id))),
            None => (Start::Snapshot(cx.tick()), Stage::NeedsSnapshot),
        };
        let stride = hello.send_rate.map_or(1, |most| self.send_rate.div_ceil(most.get().into()));
        self.clients.insert(connection, Client::new(viewer, stage, stride, G::TICK_RATE));
        Admission { start, spacing: spacing::<G>(self.send_rate, stride) as u16 }
    }

    fn remove(&mut self, now: Instant, connection: ConnectionId, may_return: bool) {
        self.events.remove(connection);
        let Some(client) = self.clients.remove(&connection).filter(|_| may_return) else { return };
        if let Some(window) = client.stage.following() {
            self.awaited.retain(|it| it.viewer != client.viewer);
            if self.awaited.len() == MAX_AWAITED_CLIENTS {
                self.awaited.pop_front();
            }
            let (viewer, states) = (client.viewer, window.states().collect());
            let since = window.waiting_since().unwrap_or(now);
            self.awaited.push_back(Awaited { viewer, states, since });
        }
    }

    fn acknowledge(&mut self, cx: &mut Context<G>, from: ConnectionId, datagram: &ClientDatagram) {
        if let Some(client) = self.clients.get_mut(&from) {
            client.acknowledge(cx.now, cx.tick(), datagram);
        }
    }

    fn handle_desync(
        &mut self,
        _: &mut Context<G>,
        from: ConnectionId,
        _: Tick,
    ) -> Result<bool, Reason> {
        let client = self.clients.get_mut(&from).filter(|it| it.stage.following().is_some());
        Ok(client.map(|it| it.stage = Stage::NeedsSnapshot).is_some())
    }

    fn handle_encoded(&mut self, cx: &mut Context<G>, result: EncodedSnapshot) {
        let view = result.extra.and_then(|extra| extra.downcast::<Prepared>().ok());
        let (Some(view), Some(bytes)) = (view, result.bytes) else { return };
        let id = view.id;
        self.encoding.remove(&id.view);
        self.views.finish_job(*view);
        for (&to, client) in self.clients.iter_mut().filter(|(_, it)| it.stage.awaits(id)) {
            client.stage.start_loading(id, bytes.len(), cx.now);
            cx.outputs.push_back(Output::Snapshot(to, bytes.clone()));
        }
    }

    fn check_timeouts(
        &mut self,
        cx: &mut Context<G>,
        connection: ConnectionId,
        activity: Activity,
    ) -> Result<(), Reason> {
        let Some(client) = self.clients.get_mut(&connection) else { return Ok(()) };
        client.stage.check_timeouts(cx.now, activity, cx.config)?;
        client.check_stall(cx.now, activity, cx.config)
    }

    fn send_tick(&mut self, cx: &mut Context<G>, _frame: &Bytes, deadline: Instant) {
        let tick = cx.tick();
        let (now, clients) = (cx.now, &self.clients);
        self.events.share(cx, |id| clients.get(&id).is_some_and(|it| it.is_keeping_up(now)));
        // Ticks are picked by their number, so that clients with one view tend to share a baseline.
        let [last, number] = [tick.back(1), tick]
            .map(|tick| tick.get() * self.send_rate / u64::from(G::TICK_RATE.get()));
        if number != last {
            let memory_is_short = self.views.is_over_budget();
            self.send_deltas(cx, number, memory_is_short);
            self.start_snapshots(cx, memory_is_short);
            let is_recent =
                |it: &Awaited| cx.now.saturating_duration_since(it.since) < self.history;
            self.awaited.retain(|it| is_recent(it) && !memory_is_short);
            let awaited = self.awaited.iter().flat_map(|it| it.states.iter().copied());
            let mut needed = BTreeSet::new();
            needed.extend(self.clients.values().flat_map(Client::states).chain(awaited));
            self.views.retain(&needed);
        }
        for (&to, client) in &mut self.clients {
            let send = |bytes| cx.outputs.push_back(Output::Datagram(to, bytes));
            client.send_datagrams(&cx.simulation.frame, deadline, send);
        }
    }

    fn send_heartbeats(&mut self, cx: &mut Context<G>) {
        for (&to, client) in &self.clients {
            cx.outputs.push_back(Output::Datagram(to, client.heartbeat(&cx.simulation.frame)));
        }
    }

    fn flush(&mut self, cx: &mut Context<G>, to: ConnectionId) {
        self.start_snapshots(cx, self.views.is_over_budget());
        let Some(client) = self.clients.get_mut(&to) else { return };
        let (tick, now, Simulation { game, world, .. }) = (cx.tick(), cx.now, &*cx.simulation);
        let mut send = |bytes| cx.outputs.push_back(Output::Message(to, bytes));
        client.has_news |= self.events.flush(to, &mut send);
        let Some(window) = client.stage.following_mut() else { return };
        if window.states().all(|id| id.tick < tick) {
            let mut sight = game.sight(world, client.viewer.player);
            let id = StateId { tick, view: ViewKey::of(&sight, client.viewer.player) };
            self.views.capture(id, &mut sight, world);
            window.send_reliably_through(tick);
            match self.views.delta(window.baseline(), id) {
                delta if delta.len() > MAX_DELTA_BYTES => client.stage = Stage::NeedsSnapshot,
                delta => client.send_delta(now, id, &delta, send),
            }
        }
    }

    fn lag(&self, cx: &Context<G>, connection: ConnectionId) -> u64 {
        let window = self.clients.get(&connection).and_then(|it| it.stage.following());
        window.map_or(0, |it| G::TICK_RATE.ticks(it.waited(cx.now).saturating_sub(HEALTHY_LAG)))
    }
}

impl StateSync {
    pub(super) fn new<G: Game>(config: &RoomConfig) -> Self {
        let send_rate = config.send_rate.get().min(G::TICK_RATE.get()).into();
        let (views, events, clients, awaited, encoding) = Default::default();
        Self { send_rate, history: config.history, views, events, clients, awaited, encoding }
    }

    fn send_deltas<G: Game>(&mut self, cx: &mut Context<G>, number: u64, memory_is_short: bool) {
        let (tick, now, out) = (cx.tick(), cx.now, &mut *cx.outputs);
        let Simulation { game, world, .. } = &*cx.simulation;
        let stride_at_rest = self.send_rate * PULSE_INTERVAL.as_millis() as u64 / 1000;
        for (&to, client) in &mut self.clients {
            let mut send = |bytes| out.push_back(Output::Message(to, bytes));
            client.has_news |= self.events.flush(to, &mut send);
            let Stage::Following(window) = &mut client.stage else { continue };
            let stride =
                client.stride * window.pace(tick, spacing::<G>(self.send_rate, client.stride));
            if !number.is_multiple_of(stride) || !window.make_room(memory_is_short) {
                continue;
            }
            let mut sight = game.sight(world, client.viewer.player);
            let id = StateId { tick, view: ViewKey::of(&sight, client.viewer.player) };
            self.views.capture(id, &mut sight, world);
            let rests = window.states().all(|sent| sent.view == id.view)
                && self.views.rests_since(window.acknowledged());
            let is_pulse = (number / stride).is_multiple_of((stride_at_rest / stride).max(1));
            if rests && !is_pulse && !client.has_news {
                continue;
            }
            match self.views.delta(window.baseline(), id) {
                delta if delta.len() > MAX_DELTA_BYTES => client.stage = Stage::NeedsSnapshot,
                delta => client.send_delta(now, id, &delta, send),
            }
        }
    }

    fn start_snapshots<G: Game>(&mut self, cx: &mut Context<G>, memory_is_short: bool) {
        if memory_is_short && self.clients.values().any(|it| it.stage.snapshot().is_some()) {
            return;
        }
        let (tick, now) = (cx.tick(), cx.now);
        for client in self.clients.values_mut().filter(|it| it.awaits_snapshot(now)) {
            let (player, Simulation { game, world, .. }) = (client.viewer.player, &*cx.simulation);
            let id = StateId { tick, view: ViewKey::of(&game.sight(world, player), player) };
            let encoding = self.encoding.entry(id.view).or_insert_with(|| {
                let job = self.views.start_job(id, player, cx.simulation);
                cx.start_job(move |game| {
                    let (bytes, view) = job.run(game);
                    EncodedSnapshot { tick, bytes: Some(bytes), extra: Some(Box::new(view)) }
                });
                tick
            });
            if *encoding == tick {
                client.start_snapshot(now, id);
            }
        }
    }
}

/// The most ticks between two states for a client that takes one in `stride`.
fn spacing<G: Game>(send_rate: u64, stride: u64) -> u64 {
    (u64::from(G::TICK_RATE.get()) * stride).div_ceil(send_rate)
}
