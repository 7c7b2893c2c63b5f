//! Races a server's WebTransport and WebSocket addresses.

use std::cell::RefCell;
use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{Either, select, select_ok};
use gloo_timers::future::sleep;
use sync_protocol::wire::Packet;
use sync_protocol::{Cause, Reason};

use super::trust::Trust;
use super::websocket::WebSocket;
use super::webtransport::WebTransport;
use crate::TransportKind;
use crate::transport::route::{Plan, Route};

/// An open connection. Dropping it closes it.
pub(super) enum Link {
    WebTransport(WebTransport),
    WebSocket(WebSocket),
}

impl Link {
    pub(super) fn kind(&self) -> TransportKind {
        match self {
            Self::WebTransport(_) => TransportKind::WebTransport,
            Self::WebSocket(_) => TransportKind::WebSocket,
        }
    }

    pub(super) fn send_message(&self, message: Bytes) {
        match self {
            Self::WebTransport(link) => link.send_message(&message),
            Self::WebSocket(link) => link.send(&Packet::Message(message)),
        }
    }

    pub(super) fn send_datagram(&self, datagram: Bytes) {
        match self {
            Self::WebTransport(link) => link.send_datagram(&datagram),
            Self::WebSocket(link) => link.send(&Packet::Datagram(datagram)),
        }
    }

    pub(super) fn close(&self, reason: &Reason) {
        match self {
            Self::WebTransport(link) => link.close(reason),
            Self::WebSocket(link) => link.send(&Packet::Close(reason.clone())),
        }
    }

    /// Hands on all that arrives, until the connection ends.
    pub(super) async fn read(
        &self,
        take: &impl Fn(Packet) -> Result<(), Reason>,
    ) -> Result<Infallible, Reason> {
        match self {
            Self::WebTransport(link) => link.read(take).await,
            Self::WebSocket(link) => link.read(take).await,
        }
    }
}

/// Returns the first connection that opens. No hello has been sent on it, so the losers cost the
/// server only a handshake.
pub(super) async fn race(
    route: &RefCell<Route>,
    trust: &Trust,
    patience: Duration,
) -> Result<Link, Reason> {
    let Plan { nodes, sockets, first, head_start } = route.borrow_mut().plan();
    let webtransport = pin!(async {
        let hashes =
            if nodes.is_empty() { Vec::new() } else { within(patience, trust.fetch()).await? };
        let (node, link) =
            first_of(nodes, patience, async |node| WebTransport::open(node, &hashes).await).await?;
        route.borrow_mut().note_webtransport(node);
        Ok(Link::WebTransport(link))
    });
    let websocket = pin!(async {
        let (socket, link) = first_of(sockets, patience, WebSocket::open).await?;
        route.borrow_mut().note_websocket(socket);
        Ok(Link::WebSocket(link))
    });
    match first {
        TransportKind::WebSocket => or_else(websocket, head_start, webtransport).await,
        _ => or_else(webtransport, head_start, websocket).await,
    }
}

/// The first of the addresses to answer, each dialled after its wait.
async fn first_of<A: std::fmt::Display, L>(
    addresses: Vec<(Duration, A)>,
    patience: Duration,
    open: impl AsyncFn(&A) -> Result<L, Reason>,
) -> Result<(A, L), Reason> {
    if addresses.is_empty() {
        return Err(Cause::Unreachable.into());
    }
    let attempt = async |(wait, address): (Duration, A)| {
        // A hidden tab's timers take a second, even for no time.
        if !wait.is_zero() {
            sleep(wait).await;
        }
        match within(patience, open(&address)).await {
            Ok(link) => Ok((address, link)),
            Err(why) if why.cause() == Cause::Unreachable => {
                Err(Reason::new(Cause::Unreachable, format!("{address}: {}", why.detail())))
            }
            Err(refusal) => Err(refusal),
        }
    };
    select_ok(addresses.into_iter().map(|each| Box::pin(attempt(each)))).await.map(|(won, _)| won)
}

/// Starts the fallback when the preferred attempt has failed or has had its head start.
async fn or_else<T>(
    preferred: impl Future<Output = Result<T, Reason>> + Unpin,
    head_start: Duration,
    fallback: impl Future<Output = Result<T, Reason>> + Unpin,
) -> Result<T, Reason> {
    let (failure, last) = match select(preferred, pin!(allow(head_start))).await {
        Either::Left((Ok(link), _)) => return Ok(link),
        Either::Left((Err(failure), _)) => (failure, fallback.await),
        Either::Right(((), preferred)) => match select(preferred, fallback).await {
            Either::Left((Ok(link), _)) | Either::Right((Ok(link), _)) => return Ok(link),
            Either::Left((Err(failure), fallback)) => (failure, fallback.await),
            Either::Right((Err(failure), preferred)) => (failure, preferred.await),
        },
    };
    last.map_err(|last| match (failure.detail(), last.detail()) {
        // An answer says more than a silence.
        _ if failure.cause() != Cause::Unreachable => failure.clone(),
        _ if last.cause() != Cause::Unreachable => last.clone(),
        ("", _) => last.clone(),
        (_, "") => failure.clone(),
        (first, second) => Reason::new(Cause::Unreachable, format!("{first}; {second}")),
    })
}

async fn within<T>(
    patience: Duration,
    attempt: impl Future<Output = Result<T, Reason>>,
) -> Result<T, Reason> {
    match select(pin!(attempt), pin!(allow(patience))).await {
        Either::Left((answer, _)) => answer,
        Either::Right(_) => Err(Reason::new(Cause::Unreachable, "no answer")),
    }
}

/// Waits for this long, and for at least ten turns of the event loop. An attempt takes several, and
/// must not run out of time only because the page was busy, as it is while a game starts.
async fn allow(time: Duration) {
    const TURNS: u32 = 10;
    for _ in 0..TURNS {
        sleep((time / TURNS).min(Duration::from_millis(i32::MAX as u64))).await;
    }
}
