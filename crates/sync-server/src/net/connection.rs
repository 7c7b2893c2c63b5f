//! From a client's first packet to its room's mailbox.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream};
use sync_protocol::limits::{MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES, MAX_HELLO_BYTES};
use sync_protocol::{Cause, Game, Reason, quic};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::timeout_at;

use super::actor::Mail;
use super::directory::{Address, Directory};
use super::link::Link;
use crate::limits::{HANDSHAKE_TIMEOUT, MAX_HANDSHAKES, UNVALIDATED_HANDSHAKES};
use crate::room::{ConnectionId, Gate};
use crate::{JoinRequest, RoomEvent};

/// Accepts connections until the endpoint closes.
pub(super) async fn accept<G: Game>(endpoint: Endpoint, directory: Arc<Directory<G>>) {
    let gate = Arc::new(Gate::new(&*directory.settings.game));
    let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
    let connections = directory.settings.max_connections.min(Semaphore::MAX_PERMITS);
    let connections = Arc::new(Semaphore::new(connections));
    for id in (0..).map(ConnectionId) {
        let Some(incoming) = endpoint.accept().await else { break };
        let busy = MAX_HANDSHAKES - handshakes.available_permits() >= UNVALIDATED_HANDSHAKES;
        if busy && !incoming.remote_address_validated() {
            let _ = incoming.retry();
        } else if let Ok(handshake) = handshakes.clone().try_acquire_owned()
            && let Ok(place) = connections.clone().try_acquire_owned()
        {
            let (gate, directory) = (gate.clone(), directory.clone());
            tokio::spawn(async move {
                serve(id, incoming, handshake, &gate, &directory).await;
                drop(place);
            });
        } else {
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
    let deadline = (Instant::now() + HANDSHAKE_TIMEOUT).into();
    let Ok(Ok(connection)) = timeout_at(deadline, incoming).await else { return };
    let admitted = timeout_at(deadline, admit(&connection, gate, directory)).await;
    drop(handshake);
    let too_slow = |_| Err(Reason::new(Cause::TimedOut, "the join took too long"));
    let reason = match admitted.unwrap_or_else(too_slow) {
        Ok((room, request, send, receive)) => {
            let join = Mail::Join(id, Box::new(request), Link::new(connection.clone(), send));
            let reason = relay(id, &connection, &room, join, receive).await;
            let _ = room.mailbox.send(Mail::Disconnected(id, reason.clone())).await;
            reason
        }
        Err(reason) => {
            tracing::info!(address = %connection.remote_address(), "refused: {reason}");
            reason
        }
    };
    quic::close(&connection, &reason);
}

async fn admit<G: Game>(
    connection: &Connection,
    gate: &Gate,
    directory: &Directory<G>,
) -> Result<(Address, JoinRequest, SendStream, RecvStream), Reason> {
    let (send, mut receive) = connection.accept_bi().await.map_err(|error| quic::reason(&error))?;
    let hello = quic::read_message(&mut receive, MAX_HELLO_BYTES).await?;
    let mut request = gate.check(hello, connection.remote_address())?;
    let mut verdict = Ok(());
    if let Some(hook) = directory.settings.admit.clone() {
        let asked = spawn_blocking(move || (hook(&request), request)).await;
        (verdict, request) =
            asked.map_err(|_| Reason::new(Cause::Denied, "the join hook failed"))?;
    }
    let allowed = verdict.map_err(|why| Reason::new(Cause::Denied, why));
    let room = allowed.and_then(|()| directory.open(&request)).inspect_err(|reason| {
        directory.settings.report(request.room(), &RoomEvent::Refused { reason: reason.clone() });
    })?;
    Ok((room, request, send, receive))
}

/// Passes on what the client sends, until the connection or the room ends. Each connection waits
/// its turn at a full mailbox, so one that floods cannot crowd out the others.
async fn relay(
    id: ConnectionId,
    connection: &Connection,
    room: &Address,
    join: Mail,
    mut receive: RecvStream,
) -> Reason {
    if room.mailbox.send(join).await.is_err() {
        return room.ended().await;
    }
    let messages = async {
        loop {
            match quic::read_message(&mut receive, MAX_CLIENT_MESSAGE_BYTES).await {
                Ok(message) => drop(room.mailbox.send(Mail::Message(id, message)).await),
                Err(reason) => return reason,
            }
        }
    };
    let datagrams = async {
        loop {
            let datagram = match connection.read_datagram().await {
                // A copy, so that a mailbox does not hold on to whole receive buffers.
                Ok(bytes) if bytes.len() <= MAX_DATAGRAM_BYTES => Bytes::copy_from_slice(&bytes),
                Ok(_) => return Reason::new(Cause::Violation, "a datagram is too large"),
                Err(error) => return quic::reason(&error),
            };
            let _ = room.mailbox.send(Mail::Datagram(id, Instant::now(), datagram)).await;
        }
    };
    tokio::select! {
        reason = messages => reason,
        reason = datagrams => reason,
        reason = room.ended() => reason,
    }
}
