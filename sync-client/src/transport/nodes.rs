//! Which of a server's nodes to dial next.

use std::collections::VecDeque;
use std::time::Duration;

use sync_protocol::limits::MAX_KNOWN_NODES;
use sync_protocol::{Cause, NodeAddress};

use super::address::Node;

/// The head start of each node over the next.
const STAGGER: Duration = Duration::from_millis(200);

/// The head start of the node that is said to have the room. A nearer one would only say so again.
const OWNER_HEAD_START: Duration = Duration::from_millis(800);

pub(super) struct Nodes {
    /// These are never forgotten.
    given: Vec<Node>,
    /// With those that nodes have named, the most promising first.
    known: VecDeque<Node>,
    is_first_the_owner: bool,
}

impl Nodes {
    /// Nothing unless there is at least one.
    pub(super) fn new(given: Vec<Node>) -> Option<Self> {
        let known = VecDeque::from(given.clone());
        (!given.is_empty()).then_some(Self { known, given, is_first_the_owner: false })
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
        let mut nodes =
            Nodes::new(["a:1", "b:1"].map(|it| Node::parse(it).unwrap()).into()).unwrap();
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
