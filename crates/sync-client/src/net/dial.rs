//! From a host name to a QUIC connection.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use quinn::{Connection, ConnectionError, Endpoint, EndpointConfig};
use quinn_proto::RandomConnectionIdGenerator;
use rustls::pki_types::ServerName;
use sync_protocol::{Cause, Reason, Timeouts, quic};
use tokio::task::JoinSet;

use super::trust::Trust;
use crate::limits::{MAX_ADDRESSES, RECEIVE_WINDOW_BYTES};

/// The head start of each of a host's addresses over the next.
const ADDRESS_STAGGER: Duration = Duration::from_millis(100);

/// A server, and how to talk to it.
pub(super) struct Remote {
    host: String,
    port: u16,
    config: quinn::ClientConfig,
}

impl Remote {
    /// Nothing unless `address` is a host name or an IP address, a colon and a port.
    pub(super) fn new(address: &str, trust: Trust, timeouts: Timeouts) -> Option<Self> {
        let (host, port) = match address.parse::<SocketAddr>() {
            Ok(address) => (address.ip().to_string(), address.port()),
            Err(_) => {
                let (host, port) =
                    address.rsplit_once(':').filter(|(host, _)| !host.contains(':'))?;
                (host.to_owned(), port.parse().ok()?)
            }
        };
        ServerName::try_from(host.as_str()).ok().filter(|_| port != 0)?;
        let mut transport = quic::transport(timeouts);
        transport
            .max_concurrent_uni_streams(2_u8.into())
            .stream_receive_window(RECEIVE_WINDOW_BYTES.into());
        let mut config = quinn::ClientConfig::new(trust.0);
        config.transport_config(Arc::new(transport));
        Some(Self { host, port, config })
    }

    /// Looks the host up afresh and races its addresses, since IPv6 or IPv4 may lead nowhere.
    pub(super) async fn dial(self: Arc<Self>) -> Result<Connection, Reason> {
        let unknown = |error| Reason::new(Cause::Unreachable, format!("{}: {error}", self.host));
        let found =
            tokio::net::lookup_host((self.host.as_str(), self.port)).await.map_err(unknown)?;
        let mut attempts = JoinSet::new();
        for (turn, address) in (0..).zip(found.take(MAX_ADDRESSES)) {
            let remote = self.clone();
            attempts.spawn(async move {
                tokio::time::sleep(ADDRESS_STAGGER * turn).await;
                remote.connect(address).await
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

    async fn connect(&self, address: SocketAddr) -> Result<Connection, Reason> {
        let failed = |error: &dyn std::fmt::Display| {
            Reason::new(Cause::Unreachable, format!("{address}: {error}"))
        };
        // A socket has only this connection, which therefore needs no ID in the server's packets.
        let mut config = EndpointConfig::default();
        config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(0)));
        let endpoint = UdpSocket::bind((local_ip(address.ip()), 0))
            .and_then(|socket| Endpoint::new(config, None, socket, Arc::new(quinn::TokioRuntime)))
            .map_err(|error| failed(&error))?;
        let connecting = endpoint.connect_with(self.config.clone(), address, &self.host);
        connecting.map_err(|error| failed(&error))?.await.map_err(|error| match error {
            ConnectionError::TimedOut => failed(&"no answer"),
            other => quic::reason(&other),
        })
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
