//! One client on QUIC: a native one, or a browser.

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

use super::link::{Handshake, Link};
use crate::transport::pacer::SnapshotPacer;
use crate::transport::{Connection, Received, node_lines};

type Reading = Pin<Box<dyn Future<Output = (RecvStream, Result<Bytes, Reason>)> + Send>>;

pub(crate) struct QuicConnection {
    first_address: SocketAddr,
    network: Handle,
    /// Until the handshake starts. The `Arc` counts it among the endpoint's handshakes.
    incoming: Mutex<Option<(Incoming, Arc<Handshake>)>>,
    link: OnceLock<Arc<Link>>,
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
    pub(super) fn new(incoming: Incoming, handshake: Arc<Handshake>) -> Self {
        let (first_address, network) = (incoming.remote_address(), Handle::current());
        let incoming = Mutex::new(Some((incoming, handshake)));
        let (link, outbox, inbox, snapshot, nodes) = Default::default();
        Self { first_address, network, incoming, link, outbox, inbox, snapshot, nodes }
    }

    fn take_incoming(&self) -> Option<(Incoming, Arc<Handshake>)> {
        self.incoming.lock().ok()?.take()
    }

    /// Makes the handshake, and returns the hello.
    async fn open(&self, limit: usize) -> Result<Bytes, Reason> {
        let (incoming, handshake) = self.take_incoming().ok_or(Cause::Closed)?;
        let link = handshake.run(incoming).await?;
        let (send, mut stream) = self.link.get_or_init(|| Arc::new(link)).accept_bi().await?;
        self.outbox.get_or_init(|| Outbox::spawn(send));
        let hello = quic::read_message(&mut stream, limit).await;
        self.inbox.lock().await.stream = Some(stream);
        hello
    }

    async fn read(&self, link: &Link, limit: usize) -> Result<Received, Reason> {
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
            datagram = link.read_datagram() => datagram.map(Received::Datagram),
        }
    }
}

impl Connection for QuicConnection {
    fn address(&self) -> SocketAddr {
        self.link.get().map_or(self.first_address, |link| link.connection.remote_address())
    }

    async fn receive(&self, limit: usize) -> Result<Received, Reason> {
        let received = match self.link.get() {
            Some(link) => self.read(link, limit).await,
            // Boxed, so that a handshake's state does not weigh on every later call.
            None => Box::pin(self.open(limit)).await.map(Received::Message),
        };
        match (received, self.link.get()) {
            (Err(error), Some(link)) => Err(link.explain(error).await),
            (received, _) => received,
        }
    }

    fn send_message(&self, message: Bytes) -> Result<(), Reason> {
        self.outbox.get().ok_or(Cause::Closed)?.send(message)
    }

    fn send_datagram(&self, datagram: Bytes) {
        self.link.get().inspect(|link| link.send_datagram(datagram));
    }

    fn send_snapshot(&self, snapshot: Bytes, bytes_per_second: NonZeroU64) {
        let (Some(link), Ok(mut current)) = (self.link.get(), self.snapshot.lock()) else {
            return;
        };
        let task = self.network.spawn(stream(link.clone(), snapshot, bytes_per_second));
        if let Some(superseded) = current.replace(task.abort_handle()) {
            superseded.abort();
        }
    }

    fn send_nodes(&self, nodes: &[NodeAddress]) {
        let Some(link) = self.link.get() else { return };
        let sender = self.nodes.get_or_init(|| {
            let (sender, lists) = watch::channel(Bytes::new());
            self.network.spawn(stream_nodes(link.clone(), lists));
            sender
        });
        sender.send_replace(node_lines(nodes));
    }

    fn close(&self, reason: &Reason) {
        match (self.take_incoming(), self.link.get()) {
            // Before a handshake, QUIC has one refusal, which clients read as a full server.
            (Some((incoming, _)), _) if reason.cause() == Cause::ServerFull => incoming.refuse(),
            (Some((incoming, _)), _) => incoming.ignore(),
            (None, Some(link)) => link.close(reason),
            (None, None) => {}
        }
    }
}

/// Datagrams and messages share the congestion window with a snapshot, so it yields to them and
/// is paced. A failure needs no report: the room watches the client's progress.
async fn stream(link: Arc<Link>, snapshot: Bytes, bytes_per_second: NonZeroU64) -> Option<()> {
    let mut stream = link.open_uni().await?;
    stream.set_priority(-1).ok()?;
    stream.write_all(&(snapshot.len() as u64).to_le_bytes()).await.ok()?;
    let mut pacer = SnapshotPacer::new(snapshot, bytes_per_second);
    while let Some(chunk) = pacer.next().await {
        stream.write_chunk(chunk).await.ok()?;
    }
    stream.finish().ok()
}

async fn stream_nodes(link: Arc<Link>, mut lists: watch::Receiver<Bytes>) -> Option<()> {
    let outbox = Outbox::spawn(link.open_bi().await?);
    loop {
        lists.changed().await.ok()?;
        outbox.send(lists.borrow_and_update().clone()).ok()?;
    }
}
