//! From a client's first packet to its room's mailbox.

use std::future::pending;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream};
use sync_protocol::limits::{
    MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES, MAX_HELLO_BYTES, MAX_KNOWN_NODES,
};
use sync_protocol::quic::{self, Outbox};
use sync_protocol::{Cause, Game, Reason};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout_at;

use super::directory::Directory;
use super::error::RequestError;
use super::link::Link;
use super::mailbox::{Address, Mail};
use super::node::Node;
use super::panics::catch_blocking;
use crate::limits::{HANDSHAKE_TIMEOUT, UNVALIDATED_HANDSHAKES};
use crate::room::{ConnectionId, Gate};
use crate::{JoinRequest, RoomEvent};

/// Accepts connections until the endpoint closes.
pub(super) async fn accept<G: Game>(endpoint: Endpoint, directory: Arc<Directory<G>>) {
    let (settings, metrics) = (&directory.node.settings, &directory.node.metrics);
    let gate = Arc::new(Gate::new(&*settings.game));
    let [most_handshakes, most_connections] = [settings.max_handshakes, settings.max_connections]
        .map(|it| it.min(Semaphore::MAX_PERMITS));
    let handshakes = Arc::new(Semaphore::new(most_handshakes));
    let connections = Arc::new(Semaphore::new(most_connections));
    for id in (0..).map(ConnectionId) {
        let Some(incoming) = endpoint.accept().await else { break };
        let under_way = most_handshakes - handshakes.available_permits();
        let busy = under_way >= UNVALIDATED_HANDSHAKES.min(most_handshakes.div_ceil(2));
        if busy && !incoming.remote_address_validated() {
            let _ = incoming.retry();
        } else if let Ok(handshake) = handshakes.clone().try_acquire_owned()
            && let Ok(place) = connections.clone().try_acquire_owned()
        {
            let (gate, directory) = (gate.clone(), directory.clone());
            tokio::spawn(async move {
                directory.node.metrics.connections.inc();
                serve(id, incoming, handshake, &gate, &directory).await;
                directory.node.metrics.connections.dec();
                drop(place);
            });
        } else {
            metrics.count_refusal(&Cause::ServerFull.into());
            incoming.refuse();
        }
    }
}

async fn serve<G: Game>(
    id: ConnectionId,
    incoming: Incoming,
    handshake: OwnedSemaphorePermit,
    gate: &Gate,
    directory: &Directory<G>,
) {
    let (node, deadline) = (&*directory.node, (Instant::now() + HANDSHAKE_TIMEOUT).into());
    let Ok(Ok(connection)) = timeout_at(deadline, incoming).await else { return };
    let admitted = timeout_at(deadline, admit(&connection, gate, node)).await;
    drop(handshake);
    let too_slow = |_| Err(Reason::new(Cause::TimedOut, "the join took too long"));
    let (request, verdict, send, receive) = match admitted.unwrap_or_else(too_slow) {
        Ok(admitted) => admitted,
        Err(reason) => {
            node.metrics.count_refusal(&reason);
            tracing::info!(address = %connection.remote_address(), "refused: {reason}");
            return quic::close(&connection, &reason);
        }
    };
    let found = tokio::select! {
        found = async { verdict?; find(directory, &request).await } => found,
        _ = connection.closed() => return,
    };
    let reason = match found {
        Ok(room) => {
            let join = Mail::Join(id, Box::new(request), Link::new(connection.clone(), send));
            let reason = relay(id, &connection, node, &room, join, receive).await;
            let _ = room.mail.send(Mail::Disconnected(id, reason.clone())).await;
            reason
        }
        Err(reason) => {
            node.report(request.room(), &RoomEvent::Refused { reason: reason.clone() });
            reason
        }
    };
    quic::close(&connection, &reason);
}

/// Reads the request, and asks the host about it.
async fn admit<G: Game>(
    connection: &Connection,
    gate: &Gate,
    node: &Node<G>,
) -> Result<(JoinRequest, Result<(), Reason>, SendStream, RecvStream), Reason> {
    let (send, mut receive) = connection.accept_bi().await.map_err(|error| quic::reason(&error))?;
    let hello = quic::read_message(&mut receive, MAX_HELLO_BYTES).await?;
    let mut request = gate.check(hello, connection.remote_address())?;
    let mut verdict = Ok(());
    if let Some(hook) = node.settings.admit.clone() {
        let asked = catch_blocking(move || (hook(&request), request)).await;
        (verdict, request) =
            asked.map_err(|_| Reason::new(Cause::Denied, "the join hook failed"))?;
    }
    Ok((request, verdict.map_err(|why| Reason::new(Cause::Denied, why)), send, receive))
}

async fn find<G: Game>(
    directory: &Directory<G>,
    request: &JoinRequest,
) -> Result<Arc<Address<G>>, Reason> {
    let (settings, closed) = (&directory.node.settings, directory.node.condition().joins_closed);
    let allowed = settings.on_demand || settings.permanent.contains_key(request.room());
    let create = allowed && !closed && !request.is_resuming();
    directory.reach(request.room(), create).await.map_err(|error| match error {
        RequestError::Missing if request.is_resuming() => {
            Reason::new(Cause::UnknownToken, "the room is gone")
        }
        RequestError::Missing if closed => Cause::JoinsClosed.into(),
        RequestError::Missing => Reason::new(Cause::Denied, error),
        other => other.reason(),
    })
}

/// Passes on what the client sends, until the connection or the room ends. Each connection waits
/// its turn at a full mailbox, so one that floods cannot crowd out the others.
async fn relay<G: Game>(
    id: ConnectionId,
    connection: &Connection,
    node: &Node<G>,
    room: &Address<G>,
    join: Mail<G>,
    mut receive: RecvStream,
) -> Reason {
    if room.mail.send(join).await.is_err() {
        return room.ended().await.reason();
    }
    let count = |bytes: &Bytes| node.metrics.received_bytes.inc_by(bytes.len() as u64);
    let messages = async {
        loop {
            match quic::read_message(&mut receive, MAX_CLIENT_MESSAGE_BYTES).await.inspect(count) {
                Ok(message) => drop(room.mail.send(Mail::Message(id, message)).await),
                Err(reason) => return reason,
            }
        }
    };
    let datagrams = async {
        loop {
            let datagram = match connection.read_datagram().await.inspect(count) {
                // A copy, so that a mailbox does not hold on to whole receive buffers.
                Ok(bytes) if bytes.len() <= MAX_DATAGRAM_BYTES => Bytes::copy_from_slice(&bytes),
                Ok(_) => return Reason::new(Cause::Violation, "a datagram is too large"),
                Err(error) => return quic::reason(&error),
            };
            let _ = room.datagrams.send((id, Instant::now(), datagram)).await;
        }
    };
    tokio::select! {
        reason = messages => reason,
        reason = datagrams => reason,
        end = room.ended() => end.reason(),
        reason = async { tell_of_nodes(connection, node).await; pending().await } => reason,
    }
}

/// Keeps the client told of other nodes, which it tries if this one dies.
async fn tell_of_nodes<G: Game>(connection: &Connection, node: &Node<G>) -> Option<()> {
    node.settings.store.is_shared().then_some(())?;
    let outbox = Outbox::spawn(connection.open_bi().await.ok()?.0);
    let mut peers = node.peers.subscribe();
    loop {
        let lines: String = (peers.borrow_and_update().iter().take(MAX_KNOWN_NODES))
            .flat_map(|peer| [&peer.address, "\n"])
            .collect();
        outbox.send(lines.into()).ok()?;
        peers.changed().await.ok()?;
    }
}
