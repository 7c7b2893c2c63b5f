//! Storing entries, each under its fence.

use std::time::Instant;

use sync_protocol::Name;

use super::Sql;
use crate::journal::{EncodedCommand, Entry, Recipient};
use crate::limits::MAX_SPLITTING_TIME;
use crate::store::database::{Row, Statement, StoreError, sql};
use crate::store::tables::{Entries, NodeId, Ownership, Write};

macro_rules! owned_sequence {
    () => {
        "SELECT sequence FROM sync_rooms WHERE name = $1 AND fence = $2 AND owner = $3"
    };
}

/// Why a transaction has failed.
enum Failure {
    /// Nothing was stored, and some of its writes might succeed without the others.
    Divisible(StoreError),
    /// The database is out of reach, or has perhaps stored what must not be stored twice.
    Whole(StoreError),
}

impl Entries for Sql {
    /// A transaction that fails is tried again in halves, until the writes at fault are alone.
    fn write(&mut self, writes: &[Write]) -> Result<Vec<Result<(), StoreError>>, StoreError> {
        let (mut results, mut parts, mut first_failure) = (Vec::new(), vec![writes], None);
        while let Some(part) = parts.pop() {
            match self.transact(part) {
                Ok(stored) => results.extend(stored),
                Err(Failure::Divisible(error)) if part.len() == 1 => results.push(Err(error)),
                Err(Failure::Divisible(_))
                    if first_failure.get_or_insert_with(Instant::now).elapsed()
                        < MAX_SPLITTING_TIME =>
                {
                    let (earlier, later) = part.split_at(part.len() / 2);
                    parts.extend([later, earlier]);
                }
                Err(Failure::Divisible(error) | Failure::Whole(error)) => {
                    results.resize(writes.len(), Err(error));
                    break;
                }
            }
        }
        Ok(results)
    }
}

impl Sql {
    fn transact(&mut self, writes: &[Write]) -> Result<Vec<Result<(), StoreError>>, Failure> {
        let mut sequences = self.lock_rooms(writes).map_err(Failure::Whole)?.into_iter();
        let (mut statements, mut results) = (Vec::new(), Vec::new());
        for write in writes {
            let stored: Vec<_> = sequences.by_ref().take(write.entries.len()).collect();
            results.push(Result::<Vec<_>, _>::from_iter(stored).map(|stored| {
                // An entry comes twice when the answer to its commit was lost.
                let entries = write.entries.iter().zip(stored);
                for ((owned, entry), _) in entries.filter(|((_, new), old)| new.sequence > *old) {
                    add_entry(&mut statements, self.node, &owned.room, entry);
                }
                statements.extend(write.posts.iter().map(|(to, it)| post(to, it)));
            }));
        }
        // The commit is sent only once all of these are known to have reached the database.
        self.database.run(&statements).map_err(Failure::Divisible)?;
        // A commit that fails may have happened, and the host's posts have no sequence to show it.
        let repeatable = writes.iter().all(|write| write.posts.is_empty());
        let failure = if repeatable { Failure::Divisible } else { Failure::Whole };
        self.database.query(sql!("COMMIT")).map_err(failure)?;
        Ok(results)
    }

    /// Begins a transaction. For each entry, returns its room's stored sequence if that is locked.
    fn lock_rooms(&mut self, writes: &[Write]) -> Result<Vec<Result<u64, StoreError>>, StoreError> {
        let rooms = writes.iter().flat_map(|write| &write.entries).map(|(owned, _)| owned);
        let node = self.node.0;
        let select = |sql, it: &Ownership| sql!(sql, it.room.as_str(), it.fence, node);
        let locks = rooms.clone().map(|owned| select(concat!(owned_sequence!(), " {lock}"), owned));
        let locks = Vec::from_iter([sql!("{begin}")].into_iter().chain(locks));
        let locked = self.database.run(&locks)?;
        let sequence = |(owned, rows): (&Ownership, &Vec<Row>)| match rows.first() {
            Some(row) => Ok(row.count(0)),
            None => Ok(Err(match self.database.query(select(owned_sequence!(), owned))?[..] {
                [] => StoreError::Fenced,
                _ => StoreError::Database("another transaction has locked the room".to_owned()),
            })),
        };
        rooms.zip(locked.iter().skip(1)).map(sequence).collect()
    }
}

fn post(to: &Name, command: &EncodedCommand) -> Statement {
    sql!(
        "INSERT INTO sync_mail (room, unreadable, command, version, variant)
         VALUES ($1, 0, $2, $3, $4)",
        to.as_str(),
        &command.bytes,
        command.version.as_deref(),
        command.variant.as_deref(),
    )
}

fn add_entry(statements: &mut Vec<Statement>, node: NodeId, name: &Name, entry: &Entry) {
    const APPEND: &str = "INSERT INTO sync_log VALUES ($1, $2, $3, $4)";
    let room = name.as_str();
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
        Recipient::Room(to) => post(to, &each.command),
        Recipient::Sender => post(name, &each.command),
        Recipient::Host => sql!(
            "INSERT INTO sync_host_mail (node, room, unreadable, command, version, variant)
             VALUES ($1, $2, 0, $3, $4, $5)",
            node.0,
            room,
            &each.command.bytes,
            each.command.version.as_deref(),
            each.command.variant.as_deref(),
        ),
    }));
    statements
        .extend(entry.taken.iter().map(|&id| sql!("DELETE FROM sync_mail WHERE id = $1", id)));
}
