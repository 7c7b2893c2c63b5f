//! One QUIC connection: its handle for the game's thread, and the task that reads from it.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use quinn::{ReadError, RecvStream};
use sync_protocol::limits::MAX_SERVER_MESSAGE_BYTES;
use sync_protocol::quic::{self, Outbox};
use sync_protocol::{Cause, Reason};
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use super::dial::Remote;
use crate::limits::GOODBYE_TIMEOUT;
use crate::transport::arrivals::{Arrivals, check_snapshot};
use crate::transport::{Dial, Incoming};

pub(super) struct Connection {
    shared: Arc<Shared>,
    task: AbortHandle,
}

struct Shared {
    open: OnceLock<(quinn::Connection, Outbox)>,
    arrivals: Arrivals,
}

impl Connection {
    pub(super) fn open(runtime: &Handle, remote: Arc<Remote>, dial: Dial) -> Self {
        let shared = Arc::new(Shared { open: OnceLock::new(), arrivals: Arrivals::new() });
        let reader = shared.clone();
        let task = runtime.spawn(async move {
            let Err(reason) = reader.run(&remote, dial).await;
            reader.arrivals.end(reason);
        });
        Self { shared, task: task.abort_handle() }
    }

    pub(super) fn receive(&self) -> Option<Incoming> {
        self.shared.arrivals.pop()
    }

    /// Ends the connection if the server has stopped reading.
    pub(super) fn send_message(&self, message: Bytes) {
        if let Some(Err(reason)) = self.shared.open.get().map(|(_, outbox)| outbox.send(message)) {
            self.shared.arrivals.end(reason);
        }
    }

    pub(super) fn send_datagram(&self, datagram: Bytes) {
        if let Some((connection, _)) = self.shared.open.get() {
            // One that cannot be sent is as good as lost, which the protocol expects.
            let _ = connection.send_datagram(datagram);
        }
    }

    /// Returns nothing if there was nobody left to tell.
    pub(super) fn close(self, reason: &Reason) -> Option<ClosingPacket> {
        self.task.abort();
        let (connection, _) = self.shared.open.get()?;
        connection.close_reason().is_none().then(|| {
            quic::close(connection, reason);
            let sent_before = connection.stats().udp_tx.datagrams;
            ClosingPacket { sent_before, connection: connection.clone() }
        })
    }
}

/// A closing packet that may not have left yet.
pub(super) struct ClosingPacket {
    connection: quinn::Connection,
    sent_before: u64,
}

impl ClosingPacket {
    /// For a process that may be about to end. Without the packet, the room would wait for a timeout.
    pub(super) fn wait_until_sent(self) {
        let deadline = Instant::now() + GOODBYE_TIMEOUT;
        while self.connection.stats().udp_tx.datagrams == self.sent_before
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Shared {
    async fn run(&self, remote: &Arc<Remote>, dial: Dial) -> Result<Infallible, Reason> {
        let connection = remote.dial().await?;
        let (send, receive) = connection.open_bi().await.map_err(|error| quic::reason(&error))?;
        self.open.get_or_init(|| (connection.clone(), Outbox::spawn(send))).1.send(dial.hello)?;
        tokio::select! {
            // The messages that came before the end are read before it is reported.
            biased;
            ended = self.read_messages(receive) => ended,
            ended = self.read_datagrams(&connection) => ended,
            ended = self.read_snapshots(&connection, dial.max_snapshot_bytes) => ended,
            ended = read_nodes(&connection, remote) => ended,
        }
    }

    async fn read_messages(&self, mut stream: RecvStream) -> Result<Infallible, Reason> {
        loop {
            let message = quic::read_message(&mut stream, MAX_SERVER_MESSAGE_BYTES).await?;
            self.arrivals.push_message(message).await;
        }
    }

    async fn read_datagrams(&self, connection: &quinn::Connection) -> Result<Infallible, Reason> {
        loop {
            let datagram =
                connection.read_datagram().await.map_err(|error| quic::reason(&error))?;
            self.arrivals.push_datagram(&datagram)?;
        }
    }

    async fn read_snapshots(
        &self,
        connection: &quinn::Connection,
        limit: u64,
    ) -> Result<Infallible, Reason> {
        loop {
            let mut stream = connection.accept_uni().await.map_err(|error| quic::reason(&error))?;
            let mut length = [0; 8];
            length.copy_from_slice(&read(&mut stream, 8, |_| ()).await?);
            let total = u64::from_le_bytes(length);
            check_snapshot(total, limit)?;
            let note = |received| self.arrivals.note_progress(received, total);
            self.arrivals.push_snapshot(read(&mut stream, total, note).await?.into());
        }
    }
}

/// A node that shares its rooms with others says which those are.
async fn read_nodes(connection: &quinn::Connection, remote: &Remote) -> Result<Infallible, Reason> {
    let (_unused, mut stream) =
        connection.accept_bi().await.map_err(|error| quic::reason(&error))?;
    loop {
        let lines = quic::read_message(&mut stream, MAX_SERVER_MESSAGE_BYTES).await?;
        remote.nodes().learn(&String::from_utf8_lossy(&lines));
    }
}

/// Memory is taken as bytes arrive, not as they are announced.
async fn read(stream: &mut RecvStream, total: u64, note: impl Fn(u64)) -> Result<Vec<u8>, Reason> {
    let mut bytes = Vec::new();
    while let left @ 1.. = total - bytes.len() as u64 {
        match stream.read_chunk(left.try_into().unwrap_or(usize::MAX), true).await {
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk.bytes),
            Err(ReadError::ConnectionLost(error)) => return Err(quic::reason(&error)),
            Ok(None) | Err(_) => {
                return Err(Reason::new(Cause::BadSnapshot, format!("it ends {left} bytes early")));
            }
        }
        note(bytes.len() as u64);
    }
    Ok(bytes)
}
