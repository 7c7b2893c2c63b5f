//! Drives a `Room` over pipes.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use snapshot_core::Checksum;
use sync_protocol::{Epoch, Game, Name, Tick};
use sync_server::RoomConfig;
use sync_server::room::{ConnectionId, Gate, Origin, Output, Room};

use crate::pipe::{Packet, Pipe};

pub struct Host<G: Game> {
    gate: Gate,
    room: Room<G>,
    connections: BTreeMap<ConnectionId, Connection>,
    accepted: u64,
}

struct Connection {
    pipe: Pipe,
    /// Whether its first message has passed the gate.
    greeted: bool,
}

impl<G: Game> Host<G> {
    /// `epoch` must differ from that of any earlier room with this name.
    pub fn new(game: G, room: &Name, epoch: Epoch) -> Self {
        let (gate, origin) = (Gate::new(&game), Origin::new(game.create(room), epoch));
        let room = Room::new(Arc::new(game), origin, RoomConfig::default());
        Self { gate, room, connections: BTreeMap::new(), accepted: 0 }
    }

    /// Returns the client's end of a new connection.
    pub fn accept(&mut self) -> Pipe {
        let (pipe, theirs) = Pipe::pair();
        self.accepted += 1;
        self.connections.insert(ConnectionId(self.accepted), Connection { pipe, greeted: false });
        theirs
    }

    /// Call it when packets arrive and at `Room::poll_timeout`. Returns the ticks that it confirmed.
    pub fn poll(&mut self, now: Instant) -> Vec<(Tick, Checksum)> {
        self.receive(now);
        self.room.handle_timeout(now);
        let mut confirmed = Vec::new();
        while let Some(output) = self.room.poll_output() {
            match output {
                Output::Message(to, bytes) => self.send(to, Packet::Message(bytes)),
                Output::Datagram(to, bytes) => self.send(to, Packet::Datagram(bytes)),
                Output::Snapshot(to, bytes) => self.send(to, Packet::Snapshot(bytes)),
                Output::Close(to, reason) => {
                    self.send(to, Packet::Close(reason));
                    self.connections.remove(&to);
                }
                // For a large world, run the job on another thread.
                Output::Encode(job) => self.room.handle_encoded(now, job.run()),
                Output::Confirmed(tick, _, checksum) => confirmed.push((tick, checksum)),
                _ => {}
            }
        }
        confirmed
    }

    fn receive(&mut self, now: Instant) {
        // Only a join hook looks at the address, and a pipe has none.
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        self.connections.retain(|&from, Connection { pipe, greeted }| {
            while let Some(packet) = pipe.receive() {
                match packet {
                    Packet::Message(hello) if !*greeted => match self.gate.check(hello, address) {
                        Ok(request) => {
                            *greeted = true;
                            self.room.handle_join(now, from, request);
                        }
                        Err(reason) => {
                            pipe.send(Packet::Close(reason));
                            return false;
                        }
                    },
                    Packet::Message(bytes) => self.room.handle_message(now, from, bytes),
                    Packet::Datagram(bytes) => self.room.handle_datagram(now, from, bytes),
                    // A server takes no world from a client.
                    Packet::Snapshot(_) => {}
                    Packet::Close(reason) => {
                        self.room.disconnect(now, from, reason);
                        return false;
                    }
                }
            }
            true
        });
    }

    fn send(&mut self, to: ConnectionId, packet: Packet) {
        if let Some(connection) = self.connections.get_mut(&to) {
            connection.pipe.send(packet);
        }
    }
}
