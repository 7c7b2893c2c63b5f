//! A room and two players, with no delay between them. An input tampers with one player's traffic.

mod game;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use snapshot_core::World;
use sync_client::session::{self, Session};
use sync_client::{ClientConfig, Notice};
use sync_protocol::{Cause, Epoch, Mode, Name, ReplayHeader, ReplayWriter, ResumeToken};
use sync_server::RoomConfig;
use sync_server::room::{self, ConnectionId, Gate, Origin, Room};

pub use game::Tally;

const HONEST: usize = 0;
const SUSPECT: usize = 1;
const MAX_ACTIONS: usize = 24;

/// Which end gets the bytes that were tampered with.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Victim {
    Server,
    Client,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A hello for the server, or a snapshot for a client.
    Opening,
    Message,
    Datagram,
}

struct Table {
    victim: Victim,
    now: Instant,
    gate: Gate,
    room: Room<Tally>,
    sessions: [Session<Tally>; 2],
    connections: [ConnectionId; 2],
    /// What to lay over the next packet of each kind.
    masks: [Vec<u8>; 3],
    replay: ReplayWriter<Vec<u8>>,
}

/// The first byte chooses the mode. Then each action has a code, a length and that many bytes.
pub fn tamper(victim: Victim, data: &[u8]) {
    let Some((&mode, mut data)) = data.split_first() else { return };
    let mut table = Table::new(victim, [Mode::Lockstep, Mode::State][usize::from(mode & 1)]);
    for _ in 0..MAX_ACTIONS {
        let Some((&[code, len], rest)) = data.split_first_chunk() else { break };
        let bytes;
        (bytes, data) = rest.split_at(rest.len().min(len.into()));
        table.act(code, bytes);
    }
    (0..4).for_each(|_| table.tick());
}

/// The replay of a short game.
pub fn replay() -> Vec<u8> {
    let mut table = Table::new(Victim::Server, Mode::Lockstep);
    for code in [6, 7, 8, 7] {
        table.act(code + 30, b"\x03abc");
        table.keyframe();
    }
    table.replay.into_inner()
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn session(index: usize, now: Instant) -> Session<Tally> {
    let token = ResumeToken::from_bytes([(index as u8 + 1) * 59; 16]);
    let config = ClientConfig::player(name("room"), name("Ada")).token(token);
    Session::new(Arc::new(Tally), config.size_limit(crate::LIMIT), now)
}

impl Table {
    fn new(victim: Victim, mode: Mode) -> Self {
        let (now, header) = (Instant::now(), ReplayHeader::new(&Tally, name("room")));
        let (origin, config) = (Origin::new(World::new(), Epoch(1)), RoomConfig::default());
        let mut table = Self {
            victim,
            now,
            gate: Gate::new(&Tally),
            room: Room::new(Arc::new(Tally), origin, config.mode(mode)),
            sessions: [HONEST, SUSPECT].map(|index| session(index, now)),
            connections: [0, 1].map(ConnectionId),
            masks: Default::default(),
            replay: ReplayWriter::new(Vec::new(), &header).unwrap(),
        };
        table.keyframe();
        table
    }

    fn keyframe(&mut self) {
        self.replay.keyframe(self.room.tick(), &self.room.still().encode()).unwrap();
    }

    fn act(&mut self, code: u8, bytes: &[u8]) {
        let kind = [Kind::Opening, Kind::Message, Kind::Datagram][usize::from(code % 10 % 3)];
        match (code % 10, self.victim) {
            (0..3, Victim::Server) => self.reach_server(SUSPECT, kind, bytes.to_vec().into()),
            (0..3, Victim::Client) => self.reach_client(SUSPECT, kind, bytes.to_vec().into()),
            (3..6, _) => self.masks[kind as usize] = bytes.to_vec(),
            (6, _) => (0..8).for_each(|_| self.tick()),
            (7, _) => _ = self.sessions[SUSPECT].command(&("é".into(), bytes.repeat(12))),
            (8, _) => self.sessions[SUSPECT].disconnect(self.now, Cause::Moved.into()),
            _ => self.sessions[SUSPECT] = session(SUSPECT, self.now),
        }
        (0..code / 10 % 4).for_each(|_| self.tick());
    }

    fn tick(&mut self) {
        self.now += Duration::from_micros(16_667);
        self.room.handle_timeout(self.now);
        self.flush_room();
        for index in [HONEST, SUSPECT] {
            let session = &mut self.sessions[index];
            session.send_input(self.now, |tick| (tick.get() as u16 / 3).checked_sub(2));
            let mut budget = 0..20;
            let notices = session.simulate(self.now, || budget.next().is_some());
            _ = session.take_changes();
            if index == HONEST {
                let harmed = |it: &_| matches!(it, Notice::Reconnecting { .. } | Notice::Desync(_));
                assert!(!notices.unwrap().iter().any(harmed), "the other player was affected");
            }
            self.flush_session(index);
        }
        self.flush_room();
    }

    /// The mask's first byte says where it starts, and whether the packet ends with it.
    fn mask(&mut self, victim: Victim, index: usize, kind: Kind, bytes: Bytes) -> Bytes {
        if (victim, index) != (self.victim, SUSPECT) {
            return bytes;
        }
        let mask = std::mem::take(&mut self.masks[kind as usize]);
        let Some((&place, mask)) = mask.split_first() else { return bytes };
        let (start, mut bytes) = (usize::from(place & 127), Vec::from(bytes));
        bytes.resize((start + mask.len()).max(if place < 128 { bytes.len() } else { 0 }), 0);
        bytes[start..].iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
        bytes.into()
    }

    fn reach_server(&mut self, index: usize, kind: Kind, bytes: Bytes) {
        let (bytes, from) =
            (self.mask(Victim::Server, index, kind, bytes), &mut self.connections[index]);
        match kind {
            Kind::Opening => {
                from.0 += 2;
                match self.gate.check(bytes, SocketAddr::from((Ipv4Addr::LOCALHOST, 0))) {
                    Ok(request) => self.room.handle_join(self.now, *from, request),
                    Err(reason) => self.sessions[index].disconnect(self.now, reason),
                }
            }
            Kind::Message => self.room.handle_message(self.now, *from, bytes),
            Kind::Datagram => self.room.handle_datagram(self.now, *from, bytes),
        }
    }

    fn reach_client(&mut self, index: usize, kind: Kind, bytes: Bytes) {
        let (bytes, to) =
            (self.mask(Victim::Client, index, kind, bytes), &mut self.sessions[index]);
        match kind {
            Kind::Opening => to.handle_snapshot(self.now, bytes),
            Kind::Message => to.handle_message(self.now, bytes),
            Kind::Datagram => to.handle_datagram(self.now, bytes),
        }
    }

    fn flush_room(&mut self) {
        let connections = self.connections;
        let index = |id| connections.iter().position(|&each| each == id);
        while let Some(output) = self.room.poll_output() {
            let mut send = |to, kind, bytes| index(to).map(|to| self.reach_client(to, kind, bytes));
            match output {
                room::Output::Snapshot(to, bytes) => _ = send(to, Kind::Opening, bytes),
                room::Output::Message(to, bytes) => _ = send(to, Kind::Message, bytes),
                room::Output::Datagram(to, bytes) => _ = send(to, Kind::Datagram, bytes),
                room::Output::Close(to, reason) => {
                    _ = index(to).map(|to| self.sessions[to].disconnect(self.now, reason));
                }
                room::Output::Encode(job) => self.room.handle_encoded(self.now, job.run()),
                room::Output::Confirmed(_, frame, sum) => self.replay.frame(&frame, sum).unwrap(),
                _ => {}
            }
        }
    }

    fn flush_session(&mut self, index: usize) {
        while let Some(output) = self.sessions[index].poll_output() {
            match output {
                session::Output::Connect(bytes) => self.reach_server(index, Kind::Opening, bytes),
                session::Output::Message(bytes) => self.reach_server(index, Kind::Message, bytes),
                session::Output::Datagram(bytes) => self.reach_server(index, Kind::Datagram, bytes),
                session::Output::Close(why) => {
                    self.room.disconnect(self.now, self.connections[index], why);
                }
                session::Output::Load(job) => {
                    self.sessions[index].handle_loaded(self.now, job.run())
                }
            }
        }
    }
}

/// Inputs that play for a while in each mode, and then take one action.
pub fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let seed = |number: u8| vec![number, 6, 0, 37, 1, 9, 30 + number / 2, 3, 2, 1, 1, 6, 0];
    (0..20).map(seed)
}
