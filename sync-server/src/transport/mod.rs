//! How clients reach a server.
//!
//! A transport carries three things for each client: ordered messages both ways, datagrams both
//! ways, and snapshots to the client. QUIC is built in, and so are WebTransport and WebSocket with
//! the `web` feature. Implement [`Transport`] for another, such as
//! Steam's sockets or a relay, and pass it to [`Server::with_transport`](crate::Server::with_transport)
//! or [`ServerBuilder::transport`](crate::ServerBuilder::transport). Its clients then get all that
//! QUIC's do: the join hook, limits, stored rooms and reconnects. `sync_client::transport` has the
//! other end, and the `transport` example has both.

pub(crate) mod certificate;
mod pacer;
#[cfg(feature = "web")]
pub(crate) mod web;

pub(crate) mod quic;
#[cfg(feature = "web")]
pub(crate) mod websocket;

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU64;

pub use bytes::Bytes;
use sync_protocol::{NodeAddress, Reason};

/// Where a server's connections come from. Its futures run on the server's Tokio runtime, so they
/// must not block.
#[doc(alias = "socket", alias = "listener")]
pub trait Transport: Send + 'static {
    /// One client's connection.
    type Connection: Connection;

    /// Waits for the next client. The server drops the future only as it stops.
    ///
    /// Leave a handshake to the connection's first [`receive`](Connection::receive), where the
    /// server limits how many there are and how long each takes.
    ///
    /// # Errors
    ///
    /// An error means that no client can arrive any more. The server then stops in order, and
    /// [`Server::wait`](crate::Server::wait) reports it.
    fn accept(&mut self) -> impl Future<Output = io::Result<Self::Connection>> + Send;

    /// Waits until the clients have heard that their connections are closed. The server calls it
    /// last, and gives it [`SHUTDOWN_TIMEOUT`](crate::limits::SHUTDOWN_TIMEOUT).
    fn finish(&mut self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// The server's end of one client's connection. All but [`receive`](Self::receive) are called
/// between a room's ticks, and must return at once.
pub trait Connection: Send + Sync + 'static {
    /// Where the client is, for the join hook and the log. A transport without IP addresses gives
    /// `0.0.0.0:0`.
    fn address(&self) -> SocketAddr;

    /// Waits for the next message or datagram. The first message is the client's hello. The server
    /// makes one call at a time, and drops the future only if it makes no other.
    ///
    /// It refuses a message of more than `limit` bytes, so there is no need to buffer one.
    ///
    /// # Errors
    ///
    /// The connection has ended, and this is why: the client's own reason if it gave one.
    fn receive(&self, limit: usize) -> impl Future<Output = Result<Received, Reason>> + Send
    where
        Self: Sized;

    /// Sends this reliably, after the messages before it.
    ///
    /// # Errors
    ///
    /// Return [`Cause::Backlogged`](sync_protocol::Cause::Backlogged) rather than queue without
    /// bound for a client that does not read. The server then closes the connection.
    fn send_message(&self, message: Bytes) -> Result<(), Reason>;

    /// Sends this once. It may be lost, repeated or overtaken, and is better dropped than queued.
    fn send_datagram(&self, datagram: Bytes);

    /// Sends a whole world reliably. It may be large, so send it no faster than this, and let
    /// messages and datagrams overtake it. It supersedes one that is still on its way.
    fn send_snapshot(&self, snapshot: Bytes, bytes_per_second: NonZeroU64);

    /// Tells the client of the other nodes of a cluster, which it tries if this one dies. By default
    /// it is not told, and keeps trying the address that it was given.
    fn send_nodes(&self, nodes: &[NodeAddress]) {
        let _ = nodes;
    }

    /// Ends the connection and tells the client why, since the reason decides whether and where it
    /// reconnects. Only the first call counts.
    fn close(&self, reason: &Reason);
}

/// What a client has sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Received {
    /// The next of its ordered messages, whole.
    Message(Bytes),
    /// A datagram.
    Datagram(Bytes),
}

/// How the built-in transports list nodes: one to a line.
fn node_lines(nodes: &[NodeAddress]) -> Bytes {
    nodes.iter().flat_map(|node| [node.as_str(), "\n"]).collect::<String>().into()
}
