//! The client's transport.

use sync_client::transport::{Bytes, Dial, Incoming, Instant, Transport};
use sync_protocol::{Cause, Reason};
use tokio::sync::mpsc::error::TryRecvError;

use crate::relay::{Packet, Relay, Socket};

pub struct Dialer {
    relay: Relay,
    /// The connection, or why there is none.
    socket: Result<Socket, Reason>,
}

impl Dialer {
    pub fn new(relay: Relay) -> Self {
        Self { relay, socket: Err(Cause::Closed.into()) }
    }

    /// A connection that has ended shows in `receive`.
    fn send(&self, packet: Packet) {
        if let Ok(socket) = &self.socket {
            let _ = socket.outgoing.try_send(packet);
        }
    }
}

impl Transport for Dialer {
    fn connect(&mut self, dial: Dial) {
        self.socket = self.relay.dial();
        self.send(Packet::Message(dial.hello));
    }

    fn send_message(&mut self, message: Bytes) {
        if self.socket.as_ref().is_ok_and(|socket| socket.outgoing.capacity() == 0) {
            self.socket = Err(Cause::Backlogged.into());
        }
        self.send(Packet::Message(message));
    }

    fn send_datagram(&mut self, datagram: Bytes) {
        self.send(Packet::Datagram(datagram));
    }

    fn close(&mut self, reason: &Reason) {
        self.send(Packet::Close(reason.clone()));
        self.socket = Err(reason.clone());
    }

    fn receive(&mut self) -> Option<Incoming> {
        let socket = match &mut self.socket {
            Ok(socket) => socket,
            Err(reason) => return Some(Incoming::Closed(reason.clone())),
        };
        Some(match socket.incoming.try_recv() {
            Ok(Packet::Message(bytes)) => Incoming::Message(bytes),
            Ok(Packet::Datagram(bytes)) => Incoming::Datagram(bytes, Instant::now()),
            Ok(Packet::Snapshot(bytes)) => Incoming::Snapshot(bytes),
            Ok(Packet::Close(reason)) => Incoming::Closed(reason),
            Err(TryRecvError::Disconnected) => Incoming::Closed(Cause::Closed.into()),
            Err(TryRecvError::Empty) => return None,
        })
    }
}
