//! Reading what rooms have posted. A room removes its letters with the entry that takes them.

use sync_protocol::Name;

use super::{Sql, name};
use crate::limits::MAX_LETTERS_AT_ONCE;
use crate::store::database::{Row, StoreError, sql};
use crate::store::tables::{Letter, Mail};

impl Mail for Sql {
    fn letters(&mut self, room: &Name) -> Result<Vec<Letter>, StoreError> {
        let rows = self.database.query(sql!(
            "SELECT room, id, command FROM sync_mail WHERE room = $1 AND unreadable = 0
             ORDER BY id LIMIT $2",
            room.as_str(),
            MAX_LETTERS_AT_ONCE,
        ))?;
        rows.iter().map(letter).collect()
    }

    fn set_aside(&mut self, letter: i64) -> Result<(), StoreError> {
        let update = sql!("UPDATE sync_mail SET unreadable = 1 WHERE id = $1", letter);
        self.database.query(update).map(drop)
    }

    fn host_letters(&mut self) -> Result<Vec<Letter>, StoreError> {
        let adopt = concat!(
            "UPDATE sync_host_mail SET node = $1 WHERE node <> $1 AND node NOT IN ",
            live_nodes!()
        );
        let mut found = self.database.run(&[
            sql!(adopt, self.node.0),
            sql!(
                "SELECT room, id, command FROM sync_host_mail WHERE node = $1 AND unreadable = 0
                 ORDER BY id LIMIT $2",
                self.node.0,
                MAX_LETTERS_AT_ONCE,
            ),
        ])?;
        found.pop().unwrap_or_default().iter().map(letter).collect()
    }

    fn settle_host_letters(&mut self, letters: &[(i64, bool)]) -> Result<(), StoreError> {
        let settle = |&(number, taken): &(i64, bool)| match taken {
            true => sql!("DELETE FROM sync_host_mail WHERE id = $1", number),
            false => sql!("UPDATE sync_host_mail SET unreadable = 1 WHERE id = $1", number),
        };
        let statements = [sql!("{begin}")].into_iter().chain(letters.iter().map(settle));
        self.database.run(&Vec::from_iter(statements))?;
        self.database.query(sql!("COMMIT")).map(drop)
    }
}

fn letter(row: &Row) -> Result<Letter, StoreError> {
    let room = name(row).ok_or_else(StoreError::damaged)?;
    Ok(Letter { room, number: row.integer(1)?, command: row.blob(2)? })
}
