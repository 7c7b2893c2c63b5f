//! Which of a server's nodes to dial next.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use rustls::pki_types::ServerName;
use sync_protocol::limits::MAX_KNOWN_NODES;
use sync_protocol::{Cause, NodeAddress};

/// The head start of each node over the next.
const STAGGER: Duration = Duration::from_millis(200);

/// The head start of the node that is said to have the room. A nearer one would only say so again.
const OWNER_HEAD_START: Duration = Duration::from_millis(800);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Node {
    pub(super) host: String,
    pub(super) port: u16,
}

impl Node {
    /// Nothing unless `address` is a host name or an IP address, a colon and a port.
    fn parse(address: &str) -> Option<Self> {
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

pub(super) struct Nodes {
    /// These are never forgotten.
    given: Vec<Node>,
    /// With those that nodes have named, the most promising first.
    known: VecDeque<Node>,
    is_first_the_owner: bool,
}

impl Nodes {
    /// From addresses with commas between them.
    pub(super) fn parse(list: &str) -> Option<Self> {
        let given: Vec<_> =
            list.split(',').map(|it| Node::parse(it.trim())).collect::<Option<_>>()?;
        Some(Self { known: given.clone().into(), given, is_first_the_owner: false })
    }

    /// Every node, and how long to wait before dialling it.
    pub(super) fn schedule(&mut self) -> Vec<(Duration, Node)> {
        let lead = OWNER_HEAD_START * u32::from(std::mem::take(&mut self.is_first_the_owner));
        let wait = |turn: u32| STAGGER * turn + lead * turn.min(1);
        (0..).map(wait).zip(self.known.iter().cloned()).collect()
    }

    pub(super) fn prefer(&mut self, node: Node) {
        self.known.retain(|known| *known != node);
        self.known.truncate(self.given.len() + MAX_KNOWN_NODES);
        self.known.push_front(node);
        self.add(self.given.clone());
    }

    /// Takes the connected node's word on the others, one to a line.
    pub(super) fn learn(&mut self, lines: &str) {
        self.known.truncate(1);
        self.add(lines.lines().filter_map(Node::parse).take(MAX_KNOWN_NODES).collect());
        self.add(self.given.clone());
    }

    /// Notes why the connection to the first node has ended.
    pub(super) fn note_end(&mut self, cause: Cause) {
        use Cause::{ServerFull, ShuttingDown, TimedOut, Unavailable};
        if matches!(cause, ServerFull | ShuttingDown | Unavailable | TimedOut) {
            self.known.rotate_left(1);
        }
    }

    /// Puts the node that has the room first.
    pub(super) fn redirect(&mut self, owner: &NodeAddress) {
        if let Some(owner) = Node::parse(owner.as_str()) {
            self.prefer(owner);
            self.is_first_the_owner = true;
        }
    }

    fn add(&mut self, nodes: Vec<Node>) {
        for node in nodes {
            if !self.known.contains(&node) {
                self.known.push_back(node);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_owner_comes_first_a_full_node_last_and_no_given_one_is_forgotten() {
        let hosts = |nodes: &mut Nodes| -> String {
            nodes.schedule().into_iter().map(|(_, node)| node.host).collect()
        };
        let mut nodes = Nodes::parse("a:1, b:1").unwrap();
        nodes.redirect(&NodeAddress::new("c:1"));
        assert_eq!(hosts(&mut nodes), "cab");
        nodes.learn("d:1\nnonsense\na:1\n");
        nodes.note_end(Cause::ServerFull);
        assert_eq!(hosts(&mut nodes), "dabc");
        for port in 1..1000 {
            nodes.redirect(&NodeAddress::new(format!("x:{port}")));
        }
        let hosts = hosts(&mut nodes);
        assert!(hosts.len() < 2 * MAX_KNOWN_NODES && hosts.contains('a') && hosts.contains('b'));
    }
}
