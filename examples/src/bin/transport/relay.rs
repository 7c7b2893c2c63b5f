//! The network: queues in memory. A platform's relay, WebRTC or TCP would take their place.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use sync_protocol::{Cause, Reason};
use tokio::sync::mpsc::{Receiver, Sender, channel};

/// How many packets may wait in one direction, and how many clients for the server.
const MAX_QUEUED: usize = 4096;

/// All that a transport must carry.
pub enum Packet {
    /// Must arrive, in order.
    Message(Bytes),
    /// May be lost, repeated or overtaken.
    Datagram(Bytes),
    /// Must arrive. It can be large, so a real transport gives it a lane of its own.
    Snapshot(Bytes),
    /// Why the connection ends.
    Close(Reason),
}

/// One end of a connection.
pub struct Socket {
    pub outgoing: Sender<Packet>,
    pub incoming: Receiver<Packet>,
}

/// Connects clients with whichever server listens at the time.
#[derive(Clone, Default)]
pub struct Relay(Arc<Mutex<Option<Sender<Socket>>>>);

impl Relay {
    /// Returns where the server's end of each new connection arrives.
    pub fn listen(&self) -> Receiver<Socket> {
        let (server, arrivals) = channel(MAX_QUEUED);
        *self.0.lock().unwrap() = Some(server);
        arrivals
    }

    /// Returns the client's end of a new connection.
    pub fn dial(&self) -> Result<Socket, Reason> {
        let (up, down) = (channel(MAX_QUEUED), channel(MAX_QUEUED));
        let server = self.0.lock().unwrap().clone().ok_or(Cause::Unreachable)?;
        let theirs = Socket { outgoing: down.0, incoming: up.1 };
        server.try_send(theirs).map_err(|_| Cause::Unreachable)?;
        Ok(Socket { outgoing: up.0, incoming: down.1 })
    }
}
