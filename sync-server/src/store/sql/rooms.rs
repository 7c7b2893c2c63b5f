//! Claiming rooms, reading them and giving them up.

use sync_protocol::{Name, Tick};

use super::{Sql, name};
use crate::journal::Stored;
use crate::store::database::{Row, StoreError, sql};
use crate::store::tables::{Claim, Listed, Ownership, Release, Rooms};

/// A claim tries again when another node creates or gives up the room in the same instant.
const CLAIM_ATTEMPTS: usize = 3;

impl Sql {
    fn create(
        &mut self,
        room: &Name,
        options: &str,
        limit: u64,
    ) -> Result<Option<Claim>, StoreError> {
        let rooms = self.database.query(sql!("SELECT count(*) FROM sync_rooms"))?;
        if rooms.first().ok_or_else(StoreError::damaged)?.count(0)? >= limit {
            return Ok(Some(Claim::Full));
        }
        let created = self.database.query(sql!(
            "INSERT INTO sync_rooms VALUES ($1, $2, 1, 1, 0, 0, $3, NULL)
             ON CONFLICT (name) DO NOTHING RETURNING fence",
            room.as_str(),
            self.node.0,
            options,
        ))?;
        let (ownership, options) = (Ownership { room: room.clone(), fence: 1 }, options.to_owned());
        (!created.is_empty()).then(|| self.grant(ownership, options)).transpose()
    }

    fn grant(&mut self, ownership: Ownership, options: String) -> Result<Claim, StoreError> {
        let offer = "UPDATE sync_mail SET unreadable = 0 WHERE room = $1 AND unreadable = 1";
        self.database.query(sql!(offer, ownership.room.as_str()))?;
        Ok(Claim::Granted { stored: self.read(&ownership.room)?, ownership, options })
    }
}

impl Rooms for Sql {
    fn claim(&mut self, room: &Name, create: Option<(&str, u64)>) -> Result<Claim, StoreError> {
        let (node, name) = (self.node.0, room.as_str());
        for _ in 0..CLAIM_ATTEMPTS {
            let mut found = self.database.run(&[
                // A room whose creator died before its first checkpoint is created afresh.
                sql!(
                    concat!(
                        "DELETE FROM sync_rooms
                         WHERE name = $2 AND sequence = 0 AND problem IS NULL AND ",
                        claimable!()
                    ),
                    node,
                    name,
                ),
                sql!(
                    concat!(
                        "UPDATE sync_rooms SET owner = $1, fence = fence + 1, awake = 1
                         WHERE name = $2 AND problem IS NULL AND ",
                        claimable!(),
                        " RETURNING fence, options"
                    ),
                    node,
                    name,
                ),
            ])?;
            if let Some(row) = found.pop().unwrap_or_default().first() {
                let ownership = Ownership { room: room.clone(), fence: row.count(0)? };
                let options = row.text(1).ok_or_else(StoreError::damaged)?.to_owned();
                return self.grant(ownership, options);
            }
            let found = self.database.query(sql!(
                "SELECT address, problem FROM sync_rooms LEFT JOIN sync_nodes ON id = owner
                 WHERE name = $1",
                name,
            ))?;
            match (found.first().map(|row| (row.text(0), row.text(1))), create) {
                (Some((_, Some(problem))), _) => return Ok(Claim::Failed(problem.to_owned())),
                (Some((Some(address), _)), _) => return Ok(Claim::Elsewhere(address.to_owned())),
                (Some((None, None)), _) => {}
                (None, None) => return Ok(Claim::Missing),
                (None, Some((options, limit))) => {
                    if let Some(claim) = self.create(room, options, limit)? {
                        return Ok(claim);
                    }
                }
            }
        }
        Err(StoreError::Database("other nodes keep claiming and releasing the room".to_owned()))
    }

    fn contains(&mut self, room: &Name) -> Result<bool, StoreError> {
        let select = sql!("SELECT fence FROM sync_rooms WHERE name = $1", room.as_str());
        Ok(!self.database.query(select)?.is_empty())
    }

    fn read(&mut self, room: &Name) -> Result<Option<Stored>, StoreError> {
        let name = room.as_str();
        let found = self.database.run(&[
            sql!("SELECT sequence FROM sync_rooms WHERE name = $1", name),
            sql!("SELECT save FROM sync_worlds WHERE room = $1", name),
            sql!(
                "SELECT is_checkpoint, bytes FROM sync_log WHERE room = $1 ORDER BY sequence",
                name
            ),
        ])?;
        let [rooms, worlds, log] = &found[..] else { return Err(StoreError::damaged()) };
        let Some(sequence @ 1..) = rooms.first().map(|row| row.count(0)).transpose()? else {
            return Ok(None);
        };
        // What is missing stays empty, and is reported as damage to this one room.
        let world = worlds.first().map(|row| row.blob(0)).transpose()?.unwrap_or_default();
        let mut stored = Stored { sequence, world, ..Stored::default() };
        for row in log {
            match row.integer(0)? {
                0 => stored.log.push(row.blob(1)?),
                _ => stored.state = row.blob(1)?,
            }
        }
        Ok(Some(stored))
    }

    fn owner(&mut self, room: &Name) -> Result<Option<String>, StoreError> {
        let found = self.database.query(sql!(
            "SELECT address FROM sync_rooms JOIN sync_nodes ON id = owner
             WHERE name = $2 AND id <> $1 AND expires > {now}",
            self.node.0,
            room.as_str(),
        ))?;
        Ok(found.first().and_then(|row| row.text(0)).map(str::to_owned))
    }

    fn release(&mut self, ownership: &Ownership, release: &Release) -> Result<(), StoreError> {
        let release = sql!(
            "UPDATE sync_rooms SET owner = $4, awake = $5, problem = $6
             WHERE name = $1 AND fence = $2 AND owner = $3",
            ownership.room.as_str(),
            ownership.fence,
            self.node.0,
            release.to.map(|node| node.0),
            release.awake,
            release.problem.as_deref(),
        );
        self.database.query(release).map(drop)
    }

    fn delete(&mut self, room: &Name, fence: Option<u64>) -> Result<bool, StoreError> {
        let name = room.as_str();
        let remove = concat!(
            "DELETE FROM sync_rooms WHERE name = $2 AND fence = coalesce($3, fence) AND ",
            claimable!(),
            " RETURNING fence"
        );
        let removed =
            self.database.run(&[sql!("{begin}"), sql!(remove, self.node.0, name, fence)])?;
        let found = removed.last().is_some_and(|rows| !rows.is_empty());
        let mut rest = Vec::new();
        if found {
            rest.push(sql!("DELETE FROM sync_worlds WHERE room = $1", name));
            rest.push(sql!("DELETE FROM sync_log WHERE room = $1", name));
            rest.extend(
                fence.is_none().then(|| sql!("DELETE FROM sync_mail WHERE room = $1", name)),
            );
        }
        self.database.run(&rest)?;
        self.database.query(sql!("COMMIT")).map(|_| found)
    }

    fn retry(&mut self) -> Result<(), StoreError> {
        let statements = [
            sql!("UPDATE sync_rooms SET problem = NULL, awake = 1 WHERE problem IS NOT NULL"),
            sql!("UPDATE sync_mail SET unreadable = 0 WHERE unreadable = 1"),
            sql!("UPDATE sync_host_mail SET unreadable = 0 WHERE unreadable = 1"),
        ];
        self.database.run(&statements).map(drop)
    }

    fn list(&mut self) -> Result<Vec<Listed>, StoreError> {
        let rows = self.database.query(sql!(
            "SELECT name, tick, address, problem,
                (SELECT count(*) FROM sync_mail WHERE room = name AND unreadable = 1)
             FROM sync_rooms
             LEFT JOIN sync_nodes ON id = owner AND id <> $1 AND expires > {now}",
            self.node.0,
        ))?;
        let listed = |row: &Row| {
            let text = |column| row.text(column).map(str::to_owned);
            let (tick, set_aside) = (Tick::new(row.count(1).ok()?), row.count(4).ok()?);
            Some(Listed { name: name(row)?, tick, elsewhere: text(2), problem: text(3), set_aside })
        };
        let mut rooms: Vec<_> = rows.iter().filter_map(listed).collect();
        rooms.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(rooms)
    }
}
