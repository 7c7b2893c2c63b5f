//! Lockstep: every client gets the whole world once, and then each tick's frame to run itself.

mod client;
mod downlink;
mod history;
mod snapshots;

use std::collections::BTreeMap;
use std::time::Instant;

use bytes::Bytes;
use sync_protocol::wire::{ClientDatagram, ServerMessage, Start};
use sync_protocol::{Game, Reason, Tick};

use self::client::{Client, Desync, Simulating};
use self::downlink::fits_datagram;
use self::history::History;
use self::snapshots::Snapshots;
use super::join::Stage;
use super::{Admission, Context, HEALTHY_LAG, Joiner, Replication};
use crate::room::connection::Activity;
use crate::room::job::EncodedSnapshot;
use crate::room::output::{ConnectionId, Output};

pub(super) struct Lockstep {
    clients: BTreeMap<ConnectionId, Client>,
    history: History,
    snapshots: Snapshots,
}

impl Lockstep {
    pub(super) fn new(tick: Tick) -> Self {
        Self {
            clients: BTreeMap::new(),
            history: History::new(tick),
            snapshots: Snapshots::default(),
        }
    }

    /// Arranges a snapshot for each desynced client whose turn it is.
    fn heal<G: Game>(&mut self, cx: &mut Context<G>) {
        let Self { clients, history, snapshots } = self;
        for client in clients.values_mut() {
            let Some(Desync { tick, exact }) = client.take_desync(cx.now) else { continue };
            client.stage = match exact && snapshots.request_exact(cx, tick, history) {
                true => Stage::Encoding(tick),
                false => Stage::Encoding(snapshots.request_recent(cx, tick, history)),
            };
        }
        self.send_encoded_snapshots(cx);
    }

    fn send_encoded_snapshots<G: Game>(&mut self, cx: &mut Context<G>) {
        for (&connection, client) in &mut self.clients {
            if let Stage::Encoding(tick) = client.stage
                && let Some(bytes) = self.snapshots.encoded(tick)
            {
                cx.outputs.push_back(Output::Snapshot(connection, bytes.clone()));
                client.stage.start_loading(tick, bytes.len(), cx.now);
            }
        }
    }
}

impl<G: Game> Replication<G> for Lockstep {
    fn admit(&mut self, cx: &mut Context<G>, joiner: Joiner) -> Admission {
        let (start, mut client) = match joiner.have.filter(|&tick| self.history.reaches(tick)) {
            Some(tick) => {
                (Start::Resume, Client::new(tick, Stage::Following(Simulating::at(tick))))
            }
            None => {
                let tick = self.snapshots.request_recent(cx, Tick::ZERO, &self.history);
                (Start::Snapshot(tick), Client::new(tick, Stage::Encoding(tick)))
            }
        };
        let backlog = client.downlink.backlog(&self.history);
        cx.outputs.extend(backlog.into_iter().map(|it| Output::Message(joiner.connection, it)));
        self.clients.insert(joiner.connection, client);
        self.send_encoded_snapshots(cx);
        Admission { start, spacing: 1 }
    }

    fn remove(&mut self, _: Instant, connection: ConnectionId, _may_return: bool) {
        self.clients.remove(&connection);
    }

    fn acknowledge(&mut self, cx: &mut Context<G>, from: ConnectionId, datagram: &ClientDatagram) {
        if let Some(client) = self.clients.get_mut(&from) {
            client.acknowledge(cx.now, datagram);
        }
    }

    fn handle_desync(
        &mut self,
        cx: &mut Context<G>,
        from: ConnectionId,
        tick: Tick,
    ) -> Result<bool, Reason> {
        let Some(client) = self.clients.get_mut(&from) else { return Ok(false) };
        client.note_desync(cx.now, tick).map(|()| true)
    }

    fn handle_encoded(&mut self, cx: &mut Context<G>, result: EncodedSnapshot) {
        let EncodedSnapshot { tick, bytes, .. } = result;
        self.snapshots.finish(tick, bytes.as_ref());
        if bytes.is_none() {
            for client in self.clients.values_mut().filter(|client| client.stage.awaits(tick)) {
                let later = self.snapshots.request_recent(cx, tick, &self.history);
                client.stage = Stage::Encoding(later);
            }
        }
        self.send_encoded_snapshots(cx);
    }

    fn check_timeouts(
        &mut self,
        cx: &mut Context<G>,
        connection: ConnectionId,
        activity: Activity,
    ) -> Result<(), Reason> {
        let Some(client) = self.clients.get_mut(&connection) else { return Ok(()) };
        client.stage.check_timeouts(cx.now, activity, cx.config)?;
        if matches!(activity, Activity::Irregular | Activity::Announced) {
            client.forgive_lag();
        }
        client.check_lag(cx.now, cx.tick(), G::TICK_RATE, cx.config)
    }

    fn send_tick(&mut self, cx: &mut Context<G>, frame: &Bytes, deadline: Instant) {
        let (history, images) = (&mut self.history, cx.simulation.images());
        history.push(frame.clone());
        self.snapshots.forget_before(images.oldest().tick());
        // A joiner always needs the frames that follow the newest image.
        let kept_ticks = G::TICK_RATE.ticks(cx.config.history);
        let next_base = history.base_within(kept_ticks).min(images.newest().tick());
        let large = (!fits_datagram(frame))
            .then(|| ServerMessage::Frames(cx.tick(), vec![frame.clone()]).encode());
        for (&to, client) in &mut self.clients {
            let messages = match client.downlink.needs_backlog(history, next_base) {
                true => client.downlink.backlog(history),
                false => large.iter().cloned().collect(),
            };
            cx.outputs.extend(messages.into_iter().map(|message| Output::Message(to, message)));
            let datagram = client.downlink.datagram(history, Some(deadline));
            cx.outputs.push_back(Output::Datagram(to, datagram));
        }
        history.forget_through(next_base);
        self.heal(cx);
    }

    /// Each repeats the frames that its client has not acknowledged, so it repairs a loss too.
    fn send_heartbeats(&mut self, cx: &mut Context<G>) {
        for (&to, client) in &self.clients {
            cx.outputs
                .push_back(Output::Datagram(to, client.downlink.datagram(&self.history, None)));
        }
        self.heal(cx);
    }

    fn flush(&mut self, cx: &mut Context<G>, connection: ConnectionId) {
        let Some(client) = self.clients.get_mut(&connection) else { return };
        let backlog = client.downlink.backlog(&self.history);
        cx.outputs.extend(backlog.into_iter().map(|it| Output::Message(connection, it)));
    }

    fn lag(&self, cx: &Context<G>, connection: ConnectionId) -> u64 {
        let following = self.clients.get(&connection).and_then(|it| it.stage.following());
        let behind = following.map_or(0, |client| cx.tick().since(client.tick));
        behind.saturating_sub(G::TICK_RATE.ticks(HEALTHY_LAG))
    }
}
