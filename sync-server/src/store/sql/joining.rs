//! What a node does as it joins the others.

#[cfg(feature = "postgres")]
use std::time::{Duration, Instant};

use super::Sql;
#[cfg(feature = "postgres")]
use crate::limits::{MAX_ADDRESS_WAIT, SCAN_INTERVAL};
use crate::store::database::{Row, StoreError, sql};
use crate::store::tables::Member;

/// The other nodes that have a lease, less those whose connections have all closed. A node of the
/// first release announces no certificate, and its connections cannot be told from others.
macro_rules! running_nodes {
    () => {
        "sync_nodes LEFT JOIN sync_certificates ON node = id
         WHERE id <> $1 AND expires > {now} AND (node IS NULL OR id IN {connected})"
    };
}

impl Sql {
    /// Starts this node's lease, unless a node that is alive has its address. If one may be, this
    /// waits to see whether it renews its lease.
    #[cfg(feature = "postgres")]
    pub(in crate::store) fn take_address(
        &mut self,
        address: &str,
        lease: Duration,
    ) -> Result<(), StoreError> {
        use crate::store::tables::Nodes;

        let holder =
            concat!("SELECT expires FROM ", running_nodes!(), " AND address = $2 ORDER BY id");
        let (started, mut first_seen) = (Instant::now(), None);
        loop {
            let look = [sql!("{begin}"), sql!("{exclusive}"), sql!(holder, self.node.0, address)];
            let found = self.database.run(&look)?.pop().unwrap_or_default();
            let Some(holder) = found.first().filter(|_| started.elapsed() < MAX_ADDRESS_WAIT)
            else {
                self.renew(address, lease, false)?;
                return self.database.query(sql!("COMMIT")).map(drop);
            };
            self.database.query(sql!("ROLLBACK"))?;
            let expires = holder.integer(0)?;
            match first_seen.replace(expires) {
                None => {
                    tracing::info!("waiting to see whether the last node at {address} is alive")
                }
                Some(before) if before == expires => {}
                Some(_) => return Err(StoreError::AddressInUse(address.to_owned())),
            }
            std::thread::sleep(SCAN_INTERVAL);
        }
    }

    /// Forgets the nodes that are gone, and the one that had this node's address before.
    pub(super) fn forget_nodes(&mut self, address: &str) -> Result<(), StoreError> {
        let forget = [
            sql!(
                "DELETE FROM sync_nodes WHERE id <> $1 AND (expires < {now} OR address = $2)",
                self.node.0,
                address,
            ),
            sql!("DELETE FROM sync_certificates WHERE node NOT IN (SELECT id FROM sync_nodes)"),
        ];
        self.database.run(&forget).map(drop)
    }

    pub(super) fn exchange_certificates(&mut self, own: &str) -> Result<Vec<Member>, StoreError> {
        let mut found = self.database.run(&[
            sql!(
                "INSERT INTO sync_certificates VALUES ($1, $2)
                 ON CONFLICT (node) DO UPDATE SET fingerprint = excluded.fingerprint",
                self.node.0,
                own,
            ),
            sql!(concat!("SELECT address, fingerprint FROM ", running_nodes!()), self.node.0),
        ])?;
        let member = |row: &Row| {
            let [address, fingerprint] = [0, 1].map(|it| row.text(it).map(str::to_owned));
            Some(Member { address: address?, fingerprint })
        };
        Ok(found.pop().unwrap_or_default().iter().filter_map(member).collect())
    }
}
