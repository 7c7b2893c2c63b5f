//! From a host name to a QUIC connection.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use quinn::{Connection, ConnectionError, Endpoint, EndpointConfig};
use quinn_proto::RandomConnectionIdGenerator;
use sync_protocol::{Cause, Reason, quic};
use tokio::task::JoinSet;

use super::trust::Trust;
use crate::config::ClientConfig;
use crate::limits::{MAX_ADDRESSES, RECEIVE_WINDOW_BYTES};
use crate::transport::address::{Addresses, Node};
use crate::transport::nodes::Nodes;

/// The head start of each of a host's addresses over the next.
const ADDRESS_STAGGER: Duration = Duration::from_millis(100);

/// A server, and how to talk to it.
pub(crate) struct Remote {
    nodes: Mutex<Nodes>,
    config: quinn::ClientConfig,
    handshake_timeout: Duration,
}

impl Remote {
    /// Nothing unless `addresses` are hosts and ports with commas between them.
    pub(crate) fn new(addresses: &str, trust: Trust, client: &ClientConfig) -> Option<Self> {
        let nodes = Mutex::new(Nodes::new(Addresses::parse(addresses)?.nodes)?);
        // QUIC goes by the shorter of the two ends' idle timeouts, so ours leaves room for the server's.
        let mut transport = quic::transport(client.timeouts_with(Duration::MAX));
        transport
            .max_concurrent_bidi_streams(1_u8.into())
            .max_concurrent_uni_streams(2_u8.into())
            .stream_receive_window(RECEIVE_WINDOW_BYTES.into());
        let mut config = quinn::ClientConfig::new(trust.0);
        config.transport_config(Arc::new(transport));
        Some(Self { nodes, config, handshake_timeout: client.timeouts.longest_silence() })
    }

    pub(super) fn nodes(&self) -> MutexGuard<'_, Nodes> {
        self.nodes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Races the nodes, so that a dead one costs only its head start.
    pub(super) async fn dial(self: &Arc<Self>) -> Result<Connection, Reason> {
        let mut attempts = JoinSet::new();
        for (wait, node) in self.nodes().schedule() {
            let remote = self.clone();
            attempts.spawn(async move {
                tokio::time::sleep(wait).await;
                remote.dial_node(&node).await.map(|connection| (node, connection))
            });
        }
        let mut failure = Reason::from(Cause::Unreachable);
        while let Some(Ok(result)) = attempts.join_next().await {
            match result {
                Ok((node, connection)) => {
                    self.nodes().prefer(node);
                    return Ok(connection);
                }
                Err(reason) if failure.cause() == Cause::Unreachable => failure = reason,
                Err(_) => {}
            }
        }
        Err(failure)
    }

    /// Looks the host up afresh and races its addresses, since IPv6 or IPv4 may lead nowhere.
    async fn dial_node(self: Arc<Self>, Node { host, port }: &Node) -> Result<Connection, Reason> {
        let unknown = |error| Reason::new(Cause::Unreachable, format!("{host}: {error}"));
        let found = tokio::net::lookup_host((host.as_str(), *port)).await.map_err(unknown)?;
        let mut attempts = JoinSet::new();
        for (turn, address) in (0..).zip(found.take(MAX_ADDRESSES)) {
            let (remote, host) = (self.clone(), host.clone());
            attempts.spawn(async move {
                tokio::time::sleep(ADDRESS_STAGGER * turn).await;
                remote.connect(&host, address).await
            });
        }
        let mut failure = Cause::Unreachable.into();
        while let Some(Ok(result)) = attempts.join_next().await {
            match result {
                Err(reason) if reason.cause() == Cause::Unreachable => failure = reason,
                answer => return answer,
            }
        }
        Err(failure)
    }

    async fn connect(&self, host: &str, address: SocketAddr) -> Result<Connection, Reason> {
        let failed = |error: &dyn std::fmt::Display| {
            Reason::new(Cause::Unreachable, format!("{address}: {error}"))
        };
        // A socket has only this connection, which therefore needs no ID in the server's packets.
        let mut config = EndpointConfig::default();
        config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(0)));
        let runtime = Arc::new(quinn::TokioRuntime);
        let endpoint = quic::bind_udp((local_ip(address.ip()), 0).into())
            .and_then(quic::wrap_socket)
            .and_then(|socket| Endpoint::new_with_abstract_socket(config, None, socket, runtime))
            .map_err(|error| failed(&error))?;
        let connecting = endpoint.connect_with(self.config.clone(), address, host);
        let connecting = connecting.map_err(|error| failed(&error))?;
        match tokio::time::timeout(self.handshake_timeout, connecting).await {
            Err(_) | Ok(Err(ConnectionError::TimedOut)) => Err(failed(&"no answer")),
            Ok(answer) => answer.map_err(|error| quic::reason(&error)),
        }
    }
}

/// A local game opens no port to the network, and so raises no firewall's question.
fn local_ip(server: IpAddr) -> IpAddr {
    match (server, server.is_loopback()) {
        (IpAddr::V4(_), true) => Ipv4Addr::LOCALHOST.into(),
        (IpAddr::V4(_), false) => Ipv4Addr::UNSPECIFIED.into(),
        (IpAddr::V6(_), true) => Ipv6Addr::LOCALHOST.into(),
        (IpAddr::V6(_), false) => Ipv6Addr::UNSPECIFIED.into(),
    }
}
