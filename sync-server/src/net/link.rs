//! A room's way to send on one connection. Nothing here blocks.

use std::time::Duration;

use bytes::Bytes;
use quinn::{Connection, SendStream};
use sync_protocol::Reason;
use sync_protocol::quic::{self, Outbox};
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

/// How much of a snapshot is handed to QUIC at a time.
const SNAPSHOT_CHUNK_BYTES: usize = 128 << 10;

pub(super) struct Link {
    connection: Connection,
    outbox: Outbox,
    network: Handle,
    snapshot: Option<AbortHandle>,
}

impl Link {
    /// Call this on the network's runtime.
    pub(super) fn new(connection: Connection, messages: SendStream) -> Self {
        let outbox = Outbox::spawn(messages);
        Self { connection, outbox, network: Handle::current(), snapshot: None }
    }

    /// Fails if the peer has stopped reading.
    pub(super) fn send_message(&self, message: Bytes) -> Result<(), Reason> {
        self.outbox.send(message)
    }

    pub(super) fn send_datagram(&self, datagram: Bytes) {
        // One that cannot be sent is as good as lost, which the protocol expects.
        let _ = self.connection.send_datagram(datagram);
    }

    pub(super) fn send_snapshot(&mut self, snapshot: Bytes, bytes_per_second: u64) {
        let task = self.network.spawn(stream(self.connection.clone(), snapshot, bytes_per_second));
        if let Some(superseded) = self.snapshot.replace(task.abort_handle()) {
            superseded.abort();
        }
    }

    pub(super) fn close(&self, reason: &Reason) {
        quic::close(&self.connection, reason);
    }
}

/// Datagrams and messages share the congestion window with a snapshot, so it yields to them and
/// is paced. A failure needs no report: the room watches the client's progress.
async fn stream(connection: Connection, mut snapshot: Bytes, bytes_per_second: u64) -> Option<()> {
    let mut stream = connection.open_uni().await.ok()?;
    stream.set_priority(-1).ok()?;
    stream.write_all(&(snapshot.len() as u64).to_le_bytes()).await.ok()?;
    let chunk_bytes = SNAPSHOT_CHUNK_BYTES.min(bytes_per_second.div_ceil(10) as usize);
    while !snapshot.is_empty() {
        let chunk = snapshot.split_to(snapshot.len().min(chunk_bytes));
        let share = Duration::from_secs_f64(chunk.len() as f64 / bytes_per_second as f64);
        let next = Instant::now() + share;
        stream.write_chunk(chunk).await.ok()?;
        sleep_until(next).await;
    }
    stream.finish().ok()
}
