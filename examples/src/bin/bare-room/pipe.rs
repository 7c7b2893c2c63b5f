//! The transport: queues in memory. A platform's relay, WebRTC or TCP would take their place.

use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};

use bytes::Bytes;
use sync_protocol::{Cause, Reason};

/// How many packets may wait in one direction. An end that lets more pile up is disconnected.
const MAX_QUEUED_PACKETS: usize = 1024;
/// One datagram in this many is lost, to show that they may be.
const LOSS_INTERVAL: u32 = 10;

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
pub struct Pipe {
    out: Option<SyncSender<Packet>>,
    incoming: Receiver<Packet>,
    datagrams: u32,
}

impl Pipe {
    pub fn pair() -> (Self, Self) {
        let (up, down) = (sync_channel(MAX_QUEUED_PACKETS), sync_channel(MAX_QUEUED_PACKETS));
        let end = |out, incoming| Self { out: Some(out), incoming, datagrams: 0 };
        (end(up.0, down.1), end(down.0, up.1))
    }

    pub fn send(&mut self, packet: Packet) {
        if let Packet::Datagram(_) = packet {
            self.datagrams = (self.datagrams + 1) % LOSS_INTERVAL;
            if self.datagrams == 0 {
                return;
            }
        }
        self.out.take_if(move |out| out.try_send(packet).is_err());
    }

    /// The next packet. An end that has gone without a word reads as a timeout.
    pub fn receive(&mut self) -> Option<Packet> {
        match self.incoming.try_recv() {
            Ok(packet) => Some(packet),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => Some(Packet::Close(Cause::TimedOut.into())),
        }
    }
}
