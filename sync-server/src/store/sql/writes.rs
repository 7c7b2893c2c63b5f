//! Storing entries, each under its fence.

use bytes::Bytes;
use sync_protocol::Name;

use super::Sql;
use crate::journal::Entry;
use crate::store::database::{Row, Statement, StoreError, sql};
use crate::store::tables::{Entries, NodeId, Ownership, Write};

impl Entries for Sql {
    fn write(&mut self, writes: &[Write]) -> Result<Vec<Result<(), StoreError>>, StoreError> {
        let lock = |(ownership, _): &(Ownership, Entry)| {
            sql!(
                "SELECT sequence FROM sync_rooms WHERE name = $1 AND fence = $2 AND owner = $3 {lock}",
                ownership.room.as_str(),
                ownership.fence,
                self.node.0,
            )
        };
        let locks = writes.iter().flat_map(|write| &write.entries).map(lock);
        let locks: Vec<_> = [sql!("{begin}")].into_iter().chain(locks).collect();
        let mut locked = self.database.run(&locks)?.into_iter().skip(1);

        let (mut statements, mut verdicts) = (Vec::new(), Vec::new());
        for write in writes {
            let rows: Vec<_> = locked.by_ref().take(write.entries.len()).collect();
            let sequence = |rows: &Vec<Row>| rows.first().ok_or(StoreError::Fenced)?.count(0);
            let sequences = rows.iter().map(sequence).collect::<Result<Vec<_>, _>>();
            verdicts.push(sequences.map(|sequences| {
                // An entry comes twice when the answer to its commit was lost.
                let entries = write.entries.iter().zip(sequences);
                for ((ownership, entry), _) in entries.filter(|((_, new), old)| new.sequence > *old)
                {
                    add_entry(&mut statements, self.node, ownership.room.as_str(), entry);
                }
                statements.extend(write.posts.iter().map(|(to, it)| post(to, it)));
            }));
        }
        // Apart, because PostgreSQL goes on with a batch that the driver has cut short.
        self.database.run(&statements)?;
        self.database.query(sql!("COMMIT"))?;
        Ok(verdicts)
    }
}

fn post(to: &Name, command: &Bytes) -> Statement {
    sql!(
        "INSERT INTO sync_mail (room, unreadable, command) VALUES ($1, 0, $2)",
        to.as_str(),
        command
    )
}

fn add_entry(statements: &mut Vec<Statement>, node: NodeId, room: &str, entry: &Entry) {
    const APPEND: &str = "INSERT INTO sync_log VALUES ($1, $2, $3, $4)";
    statements.push(sql!(
        "UPDATE sync_rooms SET sequence = $2, tick = $3 WHERE name = $1",
        room,
        entry.sequence,
        entry.tick.get(),
    ));
    statements.extend(entry.record.iter().map(|it| sql!(APPEND, room, entry.sequence, false, it)));
    if let Some(checkpoint) = &entry.checkpoint {
        let through = checkpoint.through;
        statements.push(sql!(
            "DELETE FROM sync_log WHERE room = $1 AND sequence <= $2",
            room,
            through
        ));
        statements.push(sql!(APPEND, room, through, true, &checkpoint.state));
        statements.extend(checkpoint.world.iter().map(|save| {
            sql!(
                "INSERT INTO sync_worlds VALUES ($1, $2)
                 ON CONFLICT (room) DO UPDATE SET save = excluded.save",
                room,
                save,
            )
        }));
    }
    statements.extend(entry.posts.iter().map(|each| match &each.to {
        Some(to) => post(to, &each.command),
        None => sql!(
            "INSERT INTO sync_host_mail (node, room, unreadable, command) VALUES ($1, $2, 0, $3)",
            node.0,
            room,
            &each.command,
        ),
    }));
    statements
        .extend(entry.taken.iter().map(|&id| sql!("DELETE FROM sync_mail WHERE id = $1", id)));
}
