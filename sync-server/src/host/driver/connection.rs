//! From a client's first message to its room's channel.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use bytes::Bytes;
use sync_protocol::limits::{
    MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES, MAX_HELLO_BYTES, MAX_KNOWN_NODES,
};
use sync_protocol::{Cause, Game, Reason};
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::time::timeout;

use super::channel::{Client, Request, RoomSender};
use super::directory::Directory;
use super::shared::{Shared, catch_async, catch_blocking};
use crate::host::error::RequestError;
use crate::host::meter::Sample;
use crate::host::settings::Settings;
use crate::limits::{GOODBYE_TIMEOUT, HANDSHAKE_TIMEOUT};
use crate::room::{ConnectionId, Gate};
use crate::transport::{Connection, Received};
use crate::{JoinRequest, RoomEvent};

/// Serves one client, and returns what to close its connection with.
pub(super) async fn serve<G: Game, C: Connection>(
    id: ConnectionId,
    connection: &Arc<C>,
    handshake: OwnedSemaphorePermit,
    gate: &Gate,
    directory: &Arc<Directory<G>>,
) -> Reason {
    let settings = &*directory.shared.settings;
    let admitted = timeout(HANDSHAKE_TIMEOUT, admit(&**connection, gate, &directory.shared)).await;
    drop(handshake);
    let too_slow = |_| Err(Reason::new(Cause::TimedOut, "the join took too long"));
    let (request, verdict) = match admitted.unwrap_or_else(too_slow) {
        Ok(admitted) => admitted,
        // Anybody can start a handshake and walk away, which is no news.
        Err(reason) if matches!(reason.cause(), Cause::TimedOut | Cause::Unreachable) => {
            tracing::debug!(address = %connection.address(), "gone before its join: {reason}");
            return reason;
        }
        Err(reason) => {
            settings.measure(Sample::Refused(&reason));
            tracing::info!(address = %connection.address(), "refused: {reason}");
            return reason;
        }
    };
    // Loading the room may take a while, and a client that gives up meanwhile must get no seat.
    let mut next = pin!(receive(&**connection, MAX_CLIENT_MESSAGE_BYTES));
    let (found, early) = {
        let mut found = pin!(async {
            verdict?;
            find(directory, &request).await
        });
        tokio::select! {
            found = &mut found => (found, None),
            early = &mut next => match early {
                Ok(early) => (found.await, Some(early)),
                Err(reason) => return reason,
            },
        }
    };
    let room = match found {
        Ok(room) => room,
        Err(reason) => {
            settings.report(request.room(), &RoomEvent::Refused { reason: reason.clone() });
            return reason;
        }
    };
    let (close_later, closing) = oneshot::channel();
    let client = Client { connection: connection.clone(), close_later };
    if room.requests.send(Request::Join(id, Box::new(request), client)).await.is_err() {
        return room.ended().await.reason();
    }
    let first = async { if let Some(early) = early { Ok(early) } else { next.await } };
    let mut relayed = pin!(relay(id, &**connection, first, settings, &room));
    let reason = tokio::select! {
        biased;
        Ok(reason) = closing => {
            let _ = timeout(GOODBYE_TIMEOUT, relayed).await;
            return reason;
        }
        Err(reason) = &mut relayed => reason,
        end = room.ended() => end.reason(),
        never = tell_of_nodes(&**connection, directory) => match never {},
    };
    let _ = room.requests.send(Request::Disconnected(id, reason.clone())).await;
    reason
}

/// The next thing from the client, held to the limits whatever the transport does.
async fn receive(connection: &impl Connection, limit: usize) -> Result<Received, Reason> {
    match connection.receive(limit).await? {
        Received::Message(bytes) if bytes.len() > limit => {
            let detail = format!("a message has {} bytes, and the limit is {limit}", bytes.len());
            Err(Reason::new(Cause::Violation, detail))
        }
        message @ Received::Message(_) => Ok(message),
        Received::Datagram(bytes) if bytes.len() > MAX_DATAGRAM_BYTES => {
            Err(Reason::new(Cause::Violation, "a datagram is too large"))
        }
        // A copy, so that a room's channel does not hold on to whole receive buffers.
        Received::Datagram(bytes) => Ok(Received::Datagram(Bytes::copy_from_slice(&bytes))),
    }
}

/// Reads the request, and asks the host about it.
async fn admit<G: Game>(
    connection: &impl Connection,
    gate: &Gate,
    shared: &Shared<G>,
) -> Result<(JoinRequest, Result<(), Reason>), Reason> {
    let hello = loop {
        match receive(connection, MAX_HELLO_BYTES).await? {
            Received::Message(hello) => break hello,
            Received::Datagram(_) => tokio::task::yield_now().await,
        }
    };
    let mut request = gate.check(hello, connection.address())?;
    // The hooks must see the room that the client would enter, however it has spelt the name.
    let room = shared.store.resolve(request.room()).await;
    request.hello.room = room.map_err(|error| RequestError::Store(error).reason())?;
    if let Some(hook) = &shared.settings.authenticate {
        let failed = |_| Err(Reason::new(Cause::Denied, "the join hook failed"));
        match catch_async(async { hook(request.clone()).await }).await.unwrap_or_else(failed) {
            Ok(authenticated) => request = authenticated,
            Err(reason) => return Ok((request, Err(reason))),
        }
    }
    let mut verdict = Ok(());
    if let Some(hook) = shared.settings.admit.clone() {
        let asked = catch_blocking(move || (hook(&request), request)).await;
        (verdict, request) =
            asked.map_err(|_| Reason::new(Cause::Denied, "the join hook failed"))?;
    }
    Ok((request, verdict.map_err(|why| Reason::new(Cause::Denied, why))))
}

async fn find<G: Game>(
    directory: &Arc<Directory<G>>,
    request: &JoinRequest,
) -> Result<Arc<RoomSender<G>>, Reason> {
    let (shared, name) = (&directory.shared, request.room());
    let (settings, closed) = (&shared.settings, !shared.joins_open.load(Ordering::Relaxed));
    let allowed = settings.on_demand || settings.permanent.contains_key(name);
    let create = allowed && !closed && !request.is_reconnecting();
    Err(match directory.reach(name, create).await {
        Ok(room) => return Ok(room),
        Err(RequestError::Missing) if request.is_resuming() => {
            Reason::new(Cause::UnknownToken, "the room is gone")
        }
        Err(RequestError::Missing) if request.is_reconnecting() => {
            Reason::new(Cause::RoomClosed, "it is gone")
        }
        Err(RequestError::Missing) if closed => Cause::JoinsClosed.into(),
        Err(error @ RequestError::Missing) => Reason::new(Cause::Denied, error),
        // A node without space claims nothing, so it has not learnt whether the room runs elsewhere.
        Err(RequestError::Refused(full)) if full.cause() == Cause::ServerFull => {
            let name = name.clone();
            let owner = shared.store.call(move |tables| tables.owner(&name)).await;
            owner.ok().flatten().map_or(full, |node| RequestError::Elsewhere(node).reason())
        }
        Err(other) => other.reason(),
    })
}

/// Passes on what the client sends, until the connection ends. Each connection waits its turn at a
/// full channel, so one that floods cannot crowd out the others.
async fn relay<G: Game>(
    id: ConnectionId,
    connection: &impl Connection,
    first: impl Future<Output = Result<Received, Reason>>,
    settings: &Settings<G>,
    room: &RoomSender<G>,
) -> Result<Infallible, Reason> {
    let mut received = first.await?;
    loop {
        let (Received::Message(bytes) | Received::Datagram(bytes)) = &received;
        settings.measure(Sample::ReceivedBytes(bytes.len()));
        match received {
            Received::Message(it) => _ = room.requests.send(Request::Message(id, it)).await,
            Received::Datagram(it) => _ = room.datagrams.send((id, Instant::now(), it)).await,
        }
        received = receive(connection, MAX_CLIENT_MESSAGE_BYTES).await?;
    }
}

/// Keeps the client told of other nodes, which it tries if this one dies.
async fn tell_of_nodes<G: Game>(
    connection: &impl Connection,
    directory: &Directory<G>,
) -> Infallible {
    let mut peers = directory.peers.subscribe();
    peers.mark_changed();
    while directory.shared.settings.store.is_shared() && peers.changed().await.is_ok() {
        let nodes: Vec<_> =
            peers.borrow_and_update().iter().take(MAX_KNOWN_NODES).cloned().collect();
        connection.send_nodes(&nodes);
    }
    std::future::pending().await
}
