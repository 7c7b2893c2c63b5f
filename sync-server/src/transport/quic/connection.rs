//! One client on QUIC.

use std::net::SocketAddr;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use quinn::{Incoming, RecvStream};
use sync_protocol::quic::{self, Outbox};
use sync_protocol::{Cause, NodeAddress, Reason};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::transport::pacer::SnapshotPacer;
use crate::transport::{Connection, Received};

type Reading = Pin<Box<dyn Future<Output = (RecvStream, Result<Bytes, Reason>)> + Send>>;

pub(crate) struct QuicConnection {
    first_address: SocketAddr,
    network: Handle,
    /// Until the handshake starts. The `Arc` counts it among the endpoint's handshakes.
    incoming: Mutex<Option<(Incoming, Arc<()>)>>,
    connection: OnceLock<quinn::Connection>,
    outbox: OnceLock<Outbox>,
    inbox: tokio::sync::Mutex<Inbox>,
    snapshot: Mutex<Option<AbortHandle>>,
    nodes: OnceLock<watch::Sender<Bytes>>,
}

/// The client's stream of messages, in one of the two places.
#[derive(Default)]
struct Inbox {
    stream: Option<RecvStream>,
    /// The read of a message goes on here while datagrams overtake it.
    reading: Option<Reading>,
}

impl QuicConnection {
    pub(super) fn new(incoming: Incoming, handshake: Arc<()>) -> Self {
        let (first_address, network) = (incoming.remote_address(), Handle::current());
        let incoming = Mutex::new(Some((incoming, handshake)));
        let (connection, outbox, inbox, snapshot, nodes) = Default::default();
        Self { first_address, network, incoming, connection, outbox, inbox, snapshot, nodes }
    }

    fn take_incoming(&self) -> Option<(Incoming, Arc<()>)> {
        self.incoming.lock().ok()?.take()
    }

    /// Makes the handshake, and returns the hello.
    async fn open(&self, limit: usize) -> Result<Bytes, Reason> {
        let (incoming, _handshake) = self.take_incoming().ok_or(Cause::Closed)?;
        let connection = incoming.await.map_err(|error| Reason::new(Cause::Unreachable, error))?;
        let connection = self.connection.get_or_init(|| connection);
        let (send, mut stream) = connection.accept_bi().await.map_err(|it| quic::reason(&it))?;
        self.outbox.get_or_init(|| Outbox::spawn(send));
        let hello = quic::read_message(&mut stream, limit).await;
        self.inbox.lock().await.stream = Some(stream);
        hello
    }
}

impl Connection for QuicConnection {
    fn address(&self) -> SocketAddr {
        self.connection.get().map_or(self.first_address, quinn::Connection::remote_address)
    }

    async fn receive(&self, limit: usize) -> Result<Received, Reason> {
        let Some(connection) = self.connection.get() else {
            // Boxed, so that a handshake's state does not weigh on every later call.
            return Box::pin(self.open(limit)).await.map(Received::Message);
        };
        let mut inbox = self.inbox.lock().await;
        if let Some(mut stream) = inbox.stream.take() {
            inbox.reading = Some(Box::pin(async move {
                let message = quic::read_message(&mut stream, limit).await;
                (stream, message)
            }));
        }
        let reading = inbox.reading.as_mut().ok_or(Cause::Closed)?;
        // Messages first: those that came before a close must not be lost to its error.
        tokio::select! {
            biased;
            (stream, message) = reading => {
                *inbox = Inbox { stream: Some(stream), reading: None };
                message.map(Received::Message)
            }
            datagram = connection.read_datagram() => {
                datagram.map(Received::Datagram).map_err(|error| quic::reason(&error))
            }
        }
    }

    fn send_message(&self, message: Bytes) -> Result<(), Reason> {
        self.outbox.get().ok_or(Cause::Closed)?.send(message)
    }

    fn send_datagram(&self, datagram: Bytes) {
        // One that cannot be sent is as good as lost, which the protocol expects.
        let _ = self.connection.get().map(|connection| connection.send_datagram(datagram));
    }

    fn send_snapshot(&self, snapshot: Bytes, bytes_per_second: NonZeroU64) {
        let (Some(connection), Ok(mut current)) = (self.connection.get(), self.snapshot.lock())
        else {
            return;
        };
        let task = self.network.spawn(stream(connection.clone(), snapshot, bytes_per_second));
        if let Some(superseded) = current.replace(task.abort_handle()) {
            superseded.abort();
        }
    }

    fn send_nodes(&self, nodes: &[NodeAddress]) {
        let Some(connection) = self.connection.get() else { return };
        let lines: String = nodes.iter().flat_map(|node| [node.as_str(), "\n"]).collect();
        let sender = self.nodes.get_or_init(|| {
            let (sender, lists) = watch::channel(Bytes::new());
            self.network.spawn(stream_nodes(connection.clone(), lists));
            sender
        });
        sender.send_replace(lines.into());
    }

    fn close(&self, reason: &Reason) {
        match (self.take_incoming(), self.connection.get()) {
            // Before a handshake, QUIC has one refusal, which clients read as a full server.
            (Some((incoming, _)), _) if reason.cause() == Cause::ServerFull => incoming.refuse(),
            (Some((incoming, _)), _) => incoming.ignore(),
            (None, Some(connection)) => quic::close(connection, reason),
            (None, None) => {}
        }
    }
}

/// Datagrams and messages share the congestion window with a snapshot, so it yields to them and
/// is paced. A failure needs no report: the room watches the client's progress.
async fn stream(
    connection: quinn::Connection,
    snapshot: Bytes,
    bytes_per_second: NonZeroU64,
) -> Option<()> {
    let mut stream = connection.open_uni().await.ok()?;
    stream.set_priority(-1).ok()?;
    stream.write_all(&(snapshot.len() as u64).to_le_bytes()).await.ok()?;
    let mut pacer = SnapshotPacer::new(snapshot, bytes_per_second);
    while let Some(chunk) = pacer.next().await {
        stream.write_chunk(chunk).await.ok()?;
    }
    stream.finish().ok()
}

async fn stream_nodes(
    connection: quinn::Connection,
    mut lists: watch::Receiver<Bytes>,
) -> Option<()> {
    let outbox = Outbox::spawn(connection.open_bi().await.ok()?.0);
    loop {
        lists.changed().await.ok()?;
        outbox.send(lists.borrow_and_update().clone()).ok()?;
    }
}
