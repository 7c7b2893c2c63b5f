//! Sends each client the events that its sight lets through, and keeps the reliable ones for a
//! client that reconnects.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use sync_protocol::limits::MAX_FRAME_BYTES;
use sync_protocol::wire::{Emitted, EventLog, Protocol, ServerMessage, encode_event};
use sync_protocol::{Game, PlayerId, SeatChange, Tick};

use crate::RoomEvent;
use crate::limits::MAX_RELIABLE_EVENT_BYTES;
use crate::room::output::{ConnectionId, Output};
use crate::room::replication::{Context, Joiner};
use crate::room::simulation::Simulation;

/// What an event costs beyond its bytes, in a log or in a message, at most.
const EVENT_OVERHEAD: usize = 64;

#[derive(Default)]
pub(super) struct Events {
    listeners: BTreeMap<ConnectionId, Listener>,
    /// A log for each player, and one for all spectators, who share a sight.
    logs: BTreeMap<Option<PlayerId>, Log>,
}

struct Listener {
    player: Option<PlayerId>,
    protocol: Protocol,
    waiting: Vec<Waiting>,
    ordinary: Ordinary,
}

/// Whether a client gets the ordinary events.
#[derive(Clone, Copy, PartialEq)]
enum Ordinary {
    /// It is still joining, and expects none.
    NotYet,
    Sent,
    /// Some were left out, and it has not been told yet.
    Skipped,
}

struct Waiting {
    tick: Tick,
    bytes: Bytes,
    /// A reliable event's number in its log.
    number: Option<u64>,
}

/// The latest reliable events for one sight. Each log counts its own, since a gap in shared numbers
/// would give hidden events away.
struct Log {
    opened: Tick,
    /// The last tick at which somebody listened.
    heard: Tick,
    /// The number of the first of `events`.
    first: u64,
    events: VecDeque<(Tick, Bytes)>,
    bytes: usize,
}

impl Events {
    /// Takes on a client. One that reconnects gets its log again, and skips what it already has.
    pub(super) fn admit<G: Game>(&mut self, cx: &mut Context<G>, joiner: &Joiner) {
        let (player, protocol, tick) = (joiner.player, joiner.hello.protocol(), cx.tick());
        let mut waiting = Vec::new();
        if protocol >= Protocol::V2 {
            let log = self.logs.entry(player).or_insert_with(|| Log::new(tick));
            let (opened, next) = (log.opened, log.next());
            let first = if joiner.hello.attempt.number == 0 { next } else { log.first };
            let header = ServerMessage::EventLog(EventLog { opened, first, next });
            cx.outputs.push_back(Output::Message(joiner.connection, header.encode()));
            let kept = (log.first..).zip(log.events.iter().cloned());
            let resent = kept.filter(|(number, _)| *number >= first);
            waiting.extend(resent.map(|(number, (tick, bytes))| Waiting {
                tick,
                bytes,
                number: Some(number),
            }));
        }
        let listener = Listener { player, protocol, waiting, ordinary: Ordinary::NotYet };
        self.listeners.insert(joiner.connection, listener);
    }

    pub(super) fn remove(&mut self, connection: ConnectionId) {
        self.listeners.remove(&connection);
    }

    /// Queues the events of the tick that has just run. A client that is not `keeping_up` gets only
    /// the reliable ones, so that the rest do not pile up for one that is stuck.
    pub(super) fn share<G: Game>(
        &mut self,
        cx: &mut Context<G>,
        keeping_up: impl Fn(ConnectionId) -> bool,
    ) {
        self.expire(cx);
        let (tick, Simulation { game, world, events, .. }) = (cx.tick(), &*cx.simulation);
        let mut encoded = Vec::new();
        for emitted in events {
            match encode_event(&emitted.event) {
                Ok(bytes) => encoded.push((emitted, bytes)),
                Err(error) => {
                    cx.outputs.push_back(Output::Event(RoomEvent::EventDropped { tick, error }));
                }
            }
        }
        for (&connection, listener) in &mut self.listeners {
            let is_keeping_up = keeping_up(connection);
            if is_keeping_up && listener.resume() {
                let notice = ServerMessage::EventsSkipped.encode();
                cx.outputs.push_back(Output::Message(connection, notice));
            }
            if encoded.is_empty() {
                continue;
            }
            let mut sight = game.sight(world, listener.player);
            let log = self.logs.get(&listener.player).filter(|_| listener.protocol >= Protocol::V2);
            let mut numbers = log.map(|log| log.next()..);
            for (emitted, bytes) in encoded.iter().filter(|(it, _)| sight.hears(&it.event)) {
                let number = numbers.as_mut().filter(|_| emitted.reliable).and_then(Iterator::next);
                if number.is_some() || is_keeping_up {
                    listener.waiting.push(Waiting { tick, bytes: bytes.clone(), number });
                } else if listener.ordinary == Ordinary::Sent {
                    listener.ordinary = Ordinary::Skipped;
                }
            }
        }
        encoded.retain(|(Emitted { reliable, .. }, _)| *reliable);
        for (&player, log) in self.logs.iter_mut().filter(|_| !encoded.is_empty()) {
            let mut sight = game.sight(world, player);
            let heard = encoded.iter().filter(|(it, _)| sight.hears(&it.event));
            heard.for_each(|(_, bytes)| log.push(tick, bytes.clone()));
        }
    }

    /// Passes on messages with a client's events so far, in order. Returns whether there were any.
    pub(super) fn flush(&mut self, connection: ConnectionId, mut send: impl FnMut(Bytes)) -> bool {
        let Some(listener) = self.listeners.get_mut(&connection) else { return false };
        let had_events = !listener.waiting.is_empty();
        let mut waiting = listener.waiting.drain(..).peekable();
        while let Some(&Waiting { number: first, .. }) = waiting.peek() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            let is_same_kind = |event: &Waiting| event.number.is_some() == first.is_some();
            while let Some(event) =
                waiting.next_if(|it| bytes < MAX_FRAME_BYTES && is_same_kind(it))
            {
                bytes += event.bytes.len() + EVENT_OVERHEAD;
                batch.push((event.tick, event.bytes));
            }
            send(match first {
                Some(first) => ServerMessage::ReliableEvents(first, batch).encode(),
                None => ServerMessage::Events(batch).encode(),
            });
        }
        had_events
    }

    /// Forgets what is older than the room's history, and the logs that nobody will come back for.
    fn expire<G: Game>(&mut self, cx: &Context<G>) {
        for change in &cx.simulation.frame.changes {
            if let &SeatChange::Left(player) = change {
                self.logs.remove(&Some(player));
            }
        }
        let (tick, kept) = (cx.tick(), G::TICK_RATE.ticks(cx.config.history));
        for listener in self.listeners.values() {
            self.logs.entry(listener.player).and_modify(|log| log.heard = tick);
        }
        self.logs.retain(|_, log| {
            log.forget_while(|log| tick.since(log.events[0].0) > kept);
            tick.since(log.heard) <= kept
        });
    }
}

impl Listener {
    /// Notes that the client keeps up. Returns whether to tell it that it has missed events.
    fn resume(&mut self) -> bool {
        let before = std::mem::replace(&mut self.ordinary, Ordinary::Sent);
        before == Ordinary::Skipped && self.protocol >= Protocol::V2
    }
}

impl Log {
    fn new(tick: Tick) -> Self {
        Self { opened: tick, heard: tick, first: 0, events: VecDeque::new(), bytes: 0 }
    }

    fn next(&self) -> u64 {
        self.first + self.events.len() as u64
    }

    fn push(&mut self, tick: Tick, event: Bytes) {
        self.bytes += event.len() + EVENT_OVERHEAD;
        self.events.push_back((tick, event));
        self.forget_while(|log| log.bytes > MAX_RELIABLE_EVENT_BYTES);
    }

    fn forget_while(&mut self, must_go: impl Fn(&Self) -> bool) {
        while !self.events.is_empty() && must_go(self) {
            self.bytes -= self.events.pop_front().map_or(0, |it| it.1.len() + EVENT_OVERHEAD);
            self.first += 1;
        }
    }
}
