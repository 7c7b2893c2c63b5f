//! The server's transport.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU64;

use sync_protocol::{Cause, Reason};
use sync_server::transport::{Bytes, Connection, Received, Transport};
use tokio::sync::Mutex;
use tokio::sync::mpsc::{Receiver, Sender};

use crate::relay::{Packet, Socket};

pub struct Listener(pub Receiver<Socket>);

pub struct Guest {
    outgoing: Sender<Packet>,
    incoming: Mutex<Receiver<Packet>>,
}

impl Transport for Listener {
    type Connection = Guest;

    async fn accept(&mut self) -> io::Result<Guest> {
        let gone = || io::Error::other("another server has taken the relay");
        let Socket { outgoing, incoming } = self.0.recv().await.ok_or_else(gone)?;
        Ok(Guest { outgoing, incoming: Mutex::new(incoming) })
    }
}

impl Connection for Guest {
    fn address(&self) -> SocketAddr {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    }

    async fn receive(&self, _limit: usize) -> Result<Received, Reason> {
        match self.incoming.lock().await.recv().await {
            Some(Packet::Message(bytes)) => Ok(Received::Message(bytes)),
            Some(Packet::Datagram(bytes)) => Ok(Received::Datagram(bytes)),
            Some(Packet::Snapshot(_)) => {
                Err(Reason::new(Cause::Violation, "a world from a client"))
            }
            Some(Packet::Close(reason)) => Err(reason),
            None => Err(Cause::Closed.into()),
        }
    }

    fn send_message(&self, message: Bytes) -> Result<(), Reason> {
        self.outgoing.try_send(Packet::Message(message)).map_err(|_| Cause::Backlogged.into())
    }

    fn send_datagram(&self, datagram: Bytes) {
        let _ = self.outgoing.try_send(Packet::Datagram(datagram));
    }

    /// If this is lost, the room sees that the client makes no progress, and it reconnects.
    fn send_snapshot(&self, snapshot: Bytes, _bytes_per_second: NonZeroU64) {
        let _ = self.outgoing.try_send(Packet::Snapshot(snapshot));
    }

    fn close(&self, reason: &Reason) {
        let _ = self.outgoing.try_send(Packet::Close(reason.clone()));
    }
}
