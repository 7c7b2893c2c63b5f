//! A server's addresses, as a game writes them.

use std::fmt;
use std::net::SocketAddr;

use rustls_pki_types::ServerName;

/// Where QUIC and WebTransport listen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Node {
    pub(super) host: String,
    pub(super) port: u16,
}

impl Node {
    /// Nothing unless `address` is a host name or an IP address, a colon and a port.
    pub(super) fn parse(address: &str) -> Option<Self> {
        let (host, port) = match address.parse::<SocketAddr>() {
            Ok(address) => (address.ip().to_string(), address.port()),
            Err(_) => {
                let (host, port) =
                    address.rsplit_once(':').filter(|(host, _)| !host.contains(':'))?;
                (host.to_owned(), port.parse().ok()?)
            }
        };
        ServerName::try_from(host.as_str()).ok().filter(|_| port != 0)?;
        Some(Self { host, port })
    }
}

/// Where a WebSocket listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Socket {
    pub(super) is_secure: bool,
    pub(super) node: Node,
    pub(super) path: String,
}

impl Socket {
    fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let (is_secure, usual_port) = match scheme.to_ascii_lowercase().as_str() {
            "ws" => (false, 80),
            "wss" => (true, 443),
            _ => return None,
        };
        let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let node = Node::parse(host).or_else(|| Node::parse(&format!("{host}:{usual_port}")))?;
        Some(Self { is_secure, node, path: path.to_owned() })
    }
}

#[derive(Default)]
pub(super) struct Addresses {
    pub(super) nodes: Vec<Node>,
    pub(super) sockets: Vec<Socket>,
}

impl Addresses {
    /// Nothing unless the list has only nodes and WebSockets, with commas between them.
    pub(super) fn parse(list: &str) -> Option<Self> {
        let mut all = Self::default();
        for address in list.split(',').map(str::trim) {
            match Socket::parse(address) {
                Some(socket) => all.sockets.push(socket),
                None => all.nodes.push(Node::parse(address)?),
            }
        }
        Some(all)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

impl fmt::Display for Socket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", if self.is_secure { "wss" } else { "ws" }, self.node, self.path)
    }
}
