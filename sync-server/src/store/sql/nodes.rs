//! Leases, and what a node learns of the others.

use std::time::Duration;

use super::{Sql, name};
use crate::limits::MAX_NODES;
use crate::store::database::{Row, StoreError, sql};
use crate::store::tables::{Handover, Member, NodeId, Nodes, Ownership, Peer, Scan};

/// True of a room that should be running, and that no other live node has claimed since the fence
/// `$3`.
macro_rules! unclaimed {
    () => {
        concat!("awake = 1 AND (fence = $3 OR ", claimable!(), ")")
    };
}

impl Nodes for Sql {
    fn renew(&mut self, address: &str, lease: Duration, accepting: bool) -> Result<(), StoreError> {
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

    fn announce(&mut self, fingerprint: &str) -> Result<Vec<Member>, StoreError> {
        self.exchange_certificates(fingerprint)
    }

    fn end_lease(&mut self) -> Result<(), StoreError> {
        self.database.query(sql!("DELETE FROM sync_nodes WHERE id = $1", self.node.0)).map(drop)
    }

    fn scan(&mut self) -> Result<Scan, StoreError> {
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
        let [peers, awake, posted_to] = &found[..] else { return Err(StoreError::damaged()) };
        let peer = |row: &Row| {
            Some(Peer { id: NodeId(row.integer(0).ok()?), address: row.text(1)?.to_owned() })
        };
        let room = |row: &Row| {
            let ownership = Ownership { room: name(row)?, fence: row.count(1).ok()? };
            Some((ownership, row.integer(2) == Ok(node)))
        };
        Ok(Scan {
            peers: peers.iter().filter_map(peer).collect(),
            awake: awake.iter().filter_map(room).collect(),
            posted_to: posted_to.iter().filter_map(name).collect(),
        })
    }

    fn handovers(&mut self, rooms: &[Ownership]) -> Result<Vec<Handover>, StoreError> {
        let waiting = concat!(
            "SELECT CAST(CASE WHEN ",
            claimable!(),
            " THEN 1 ELSE 0 END AS BIGINT) FROM sync_rooms WHERE name = $2 AND ",
            unclaimed!()
        );
        let ask = |it: &Ownership| sql!(waiting, self.node.0, it.room.as_str(), it.fence);
        let found = self.database.run(&Vec::from_iter(rooms.iter().map(ask)))?;
        let handover = |rows: &Vec<Row>| match rows.first().map(|row| row.integer(0)).transpose()? {
            None => Ok(Handover::Taken),
            Some(0) => Ok(Handover::Pending),
            Some(_) => Ok(Handover::Refused),
        };
        found.iter().map(handover).collect()
    }

    fn recall(&mut self, ownership: &Ownership) -> Result<bool, StoreError> {
        let recall = concat!(
            "UPDATE sync_rooms SET owner = $1 WHERE name = $2 AND ",
            unclaimed!(),
            " RETURNING fence"
        );
        let recall = sql!(recall, self.node.0, ownership.room.as_str(), ownership.fence);
        Ok(!self.database.query(recall)?.is_empty())
    }
}
