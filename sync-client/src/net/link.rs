//! One connection, as the game's thread sees it. Only a goodbye blocks that thread.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use quinn::{Connection, ReadError, RecvStream};
use sync_protocol::limits::{MAX_DATAGRAM_BYTES, MAX_SERVER_MESSAGE_BYTES};
use sync_protocol::quic::{self, Outbox};
use sync_protocol::{Cause, Game, Reason};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio::task::AbortHandle;

use super::dial::Remote;
use crate::limits::{GOODBYE_TIMEOUT, MAX_WAITING_DATAGRAMS, MAX_WAITING_MESSAGES};
use crate::session::Session;

pub(super) struct Link {
    open: Arc<OnceLock<(Connection, Outbox)>>,
    /// Ends with the reason why the connection did.
    messages: mpsc::Receiver<Result<Bytes, Reason>>,
    datagrams: mpsc::Receiver<(Instant, Bytes)>,
    snapshots: mpsc::Receiver<Bytes>,
    progress: watch::Receiver<(u64, u64)>,
    task: AbortHandle,
}

/// The other ends of those channels, on the network's thread.
struct Pump {
    open: Arc<OnceLock<(Connection, Outbox)>>,
    messages: mpsc::Sender<Result<Bytes, Reason>>,
    datagrams: mpsc::Sender<(Instant, Bytes)>,
    snapshots: mpsc::Sender<Bytes>,
    progress: watch::Sender<(u64, u64)>,
    max_snapshot_bytes: u64,
}

impl Link {
    pub(super) fn open(
        runtime: &Handle,
        remote: Arc<Remote>,
        hello: Bytes,
        max_snapshot_bytes: u64,
    ) -> Self {
        let open = Arc::new(OnceLock::new());
        let messages = mpsc::channel(MAX_WAITING_MESSAGES);
        let datagrams = mpsc::channel(MAX_WAITING_DATAGRAMS);
        let (snapshots, progress) = (mpsc::channel(1), watch::channel((0, 0)));
        let pump = Pump {
            open: open.clone(),
            messages: messages.0,
            datagrams: datagrams.0,
            snapshots: snapshots.0,
            progress: progress.0,
            max_snapshot_bytes,
        };
        let task = runtime.spawn(async move {
            let Err(reason) = pump.run(&remote, hello).await;
            remote.nodes().note_end(&reason);
            let _ = pump.messages.send(Err(reason)).await;
        });
        Self {
            open,
            messages: messages.1,
            datagrams: datagrams.1,
            snapshots: snapshots.1,
            progress: progress.1,
            task: task.abort_handle(),
        }
    }

    /// Hands over what has arrived by now. What keeps arriving waits for the next poll.
    pub(super) fn deliver<G: Game>(&mut self, session: &mut Session<G>, now: Instant) {
        let mut ended = None;
        for _ in 0..self.messages.len() {
            match self.messages.try_recv() {
                Ok(Ok(message)) => session.handle_message(now, message),
                Ok(Err(reason)) => ended = Some(reason),
                Err(_) => break,
            }
        }
        for _ in 0..self.datagrams.len() {
            let Ok((arrived, datagram)) = self.datagrams.try_recv() else { break };
            session.handle_datagram(arrived, datagram);
        }
        let progress = self.progress.borrow_and_update();
        if progress.has_changed() {
            session.handle_snapshot_progress(progress.0, progress.1);
        }
        drop(progress);
        if let Ok(snapshot) = self.snapshots.try_recv() {
            session.handle_snapshot(now, snapshot);
        }
        if let Some(reason) = ended {
            session.disconnect(now, reason);
        }
    }

    /// Fails if the server has stopped reading.
    pub(super) fn send_message(&self, message: Bytes) -> Result<(), Reason> {
        self.open.get().map_or(Ok(()), |(_, outbox)| outbox.send(message))
    }

    pub(super) fn send_datagram(&self, datagram: Bytes) {
        if let Some((connection, _)) = self.open.get() {
            // One that cannot be sent is as good as lost, which the protocol expects.
            let _ = connection.send_datagram(datagram);
        }
    }

    /// Returns nothing if there was nobody left to tell.
    pub(super) fn close(self, reason: &Reason) -> Option<Goodbye> {
        self.task.abort();
        let (connection, _) = self.open.get()?;
        connection.close_reason().is_none().then(|| {
            quic::close(connection, reason);
            Goodbye {
                sent_before: connection.stats().udp_tx.datagrams,
                connection: connection.clone(),
            }
        })
    }
}

/// A closing packet that may not have left yet.
pub(super) struct Goodbye {
    connection: Connection,
    sent_before: u64,
}

impl Goodbye {
    /// For a process that may be about to end. Without the packet, the room would wait for a timeout.
    pub(super) fn see_off(self) {
        let deadline = Instant::now() + GOODBYE_TIMEOUT;
        while self.connection.stats().udp_tx.datagrams == self.sent_before
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

type Never = std::convert::Infallible;

impl Pump {
    async fn run(&self, remote: &Arc<Remote>, hello: Bytes) -> Result<Never, Reason> {
        let connection = remote.dial().await?;
        let (send, receive) = connection.open_bi().await.map_err(|error| quic::reason(&error))?;
        self.open.get_or_init(|| (connection.clone(), Outbox::spawn(send))).1.send(hello)?;
        tokio::select! {
            ended = self.read_messages(receive) => ended,
            ended = self.read_datagrams(&connection) => ended,
            ended = self.read_snapshots(&connection) => ended,
            ended = read_nodes(&connection, remote) => ended,
        }
    }

    async fn read_messages(&self, mut stream: RecvStream) -> Result<Never, Reason> {
        loop {
            let message = quic::read_message(&mut stream, MAX_SERVER_MESSAGE_BYTES).await?;
            self.messages.send(Ok(message)).await.map_err(|_| Cause::Closed)?;
        }
    }

    async fn read_datagrams(&self, connection: &Connection) -> Result<Never, Reason> {
        loop {
            let datagram =
                connection.read_datagram().await.map_err(|error| quic::reason(&error))?;
            if datagram.len() > MAX_DATAGRAM_BYTES {
                return Err(Reason::new(Cause::Violation, "a datagram is too large"));
            }
            // A copy, so that the queue does not hold on to whole receive buffers.
            let _ = self.datagrams.try_send((Instant::now(), Bytes::copy_from_slice(&datagram)));
        }
    }

    async fn read_snapshots(&self, connection: &Connection) -> Result<Never, Reason> {
        loop {
            let mut stream = connection.accept_uni().await.map_err(|error| quic::reason(&error))?;
            let mut length = [0; 8];
            length.copy_from_slice(&read(&mut stream, 8, |_| ()).await?);
            let (total, limit) = (u64::from_le_bytes(length), self.max_snapshot_bytes);
            if total > limit {
                let detail = format!("it has {total} bytes, and the size limit allows {limit}");
                return Err(Reason::new(Cause::BadSnapshot, detail));
            }
            let note = |received| _ = self.progress.send_replace((received, total));
            let snapshot = read(&mut stream, total, note).await?;
            self.snapshots.send(snapshot.into()).await.map_err(|_| Cause::Closed)?;
        }
    }
}

/// A node that shares its rooms with others says which those are.
async fn read_nodes(connection: &Connection, remote: &Remote) -> Result<Never, Reason> {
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
