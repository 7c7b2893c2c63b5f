//! Leases, and what a node learns of the others.

use std::time::Duration;

use super::{Lease, NodeId, Peer, Survey, Tables, name};
use crate::limits::MAX_NODES;
use crate::store::database::{Row, StoreError, sql};

impl Tables {
    /// Starts or extends this node's lease.
    pub(crate) fn renew(
        &mut self,
        address: &str,
        lease: Duration,
        accepting: bool,
    ) -> Result<(), StoreError> {
        let renew = sql!(
            "INSERT INTO sync_nodes VALUES ($1, $2, {now} + $3, $4) ON CONFLICT (id)
             DO UPDATE SET expires = excluded.expires, accepting = excluded.accepting",
            self.node.0,
            address,
            lease.as_millis() as u64,
            accepting,
        );
        self.database.query(renew).map(drop)
    }

    /// Forgets the nodes that are gone. One that had this node's address need not be waited for.
    pub(in crate::store) fn forget_nodes(&mut self, address: &str) -> Result<(), StoreError> {
        let forget = sql!("DELETE FROM sync_nodes WHERE expires < {now} OR address = $1", address);
        self.database.query(forget).map(drop)
    }

    /// Ends this node's lease.
    pub(crate) fn resign(&mut self) -> Result<(), StoreError> {
        self.database.query(sql!("DELETE FROM sync_nodes WHERE id = $1", self.node.0)).map(drop)
    }

    /// What this node has to do with the others and with rooms that wait.
    pub(crate) fn survey(&mut self) -> Result<Survey, StoreError> {
        let node = self.node.0;
        let found = self.database.run(&[
            sql!(
                "SELECT id, address FROM sync_nodes
                 WHERE id <> $1 AND accepting = 1 AND expires > {now} ORDER BY id LIMIT $2",
                node,
                MAX_NODES,
            ),
            sql!(
                concat!(
                    "SELECT name, fence, owner FROM sync_rooms WHERE awake = 1 AND ",
                    claimable!()
                ),
                node
            ),
            sql!(
                concat!(
                    "SELECT DISTINCT room FROM sync_mail LEFT JOIN sync_rooms ON name = room
                     WHERE unreadable = 0 AND problem IS NULL AND ",
                    claimable!()
                ),
                node,
            ),
        ])?;
        let [peers, awake, mail] = &found[..] else { return Err(StoreError::damaged()) };
        let peer = |row: &Row| {
            Some(Peer { id: NodeId(row.integer(0).ok()?), address: row.text(1)?.to_owned() })
        };
        let room = |row: &Row| {
            let lease = Lease { room: name(row)?, fence: row.count(1).ok()? };
            Some((lease, row.integer(2) == Ok(node)))
        };
        Ok(Survey {
            peers: peers.iter().filter_map(peer).collect(),
            awake: awake.iter().filter_map(room).collect(),
            mail: mail.iter().filter_map(name).collect(),
        })
    }
}
