//! Reading what has been posted. A room removes its posts with the entry that takes them.

use sync_protocol::Name;

use super::{Sql, name};
use crate::journal::EncodedCommand;
use crate::limits::MAX_POSTS_AT_ONCE;
use crate::store::database::{Row, StoreError, sql};
use crate::store::tables::{Posts, QueuedPost};

impl Posts for Sql {
    fn posts(&mut self, room: &Name) -> Result<Vec<QueuedPost>, StoreError> {
        let rows = self.database.query(sql!(
            "SELECT room, id, command, version, variant FROM sync_mail
             WHERE room = $1 AND unreadable = 0 ORDER BY id LIMIT $2",
            room.as_str(),
            MAX_POSTS_AT_ONCE,
        ))?;
        Ok(rows.iter().filter_map(post).collect())
    }

    fn set_aside(&mut self, post: i64) -> Result<(), StoreError> {
        let update = sql!("UPDATE sync_mail SET unreadable = 1 WHERE id = $1", post);
        self.database.query(update).map(drop)
    }

    fn host_posts(&mut self) -> Result<Vec<QueuedPost>, StoreError> {
        // What a node that is gone has set aside, this build may be able to read.
        let adopt = concat!(
            "UPDATE sync_host_mail SET node = $1, unreadable = 0 WHERE node <> $1 AND node NOT IN ",
            live_nodes!()
        );
        let mut found = self.database.run(&[
            sql!(adopt, self.node.0),
            sql!(
                "SELECT room, id, command, version, variant FROM sync_host_mail
                 WHERE node = $1 AND unreadable = 0 ORDER BY id LIMIT $2",
                self.node.0,
                MAX_POSTS_AT_ONCE,
            ),
        ])?;
        Ok(found.pop().unwrap_or_default().iter().filter_map(post).collect())
    }

    fn settle_host_posts(&mut self, posts: &[(i64, bool)]) -> Result<(), StoreError> {
        let settle = |&(number, taken): &(i64, bool)| match taken {
            true => sql!("DELETE FROM sync_host_mail WHERE id = $1", number),
            false => sql!("UPDATE sync_host_mail SET unreadable = 1 WHERE id = $1", number),
        };
        let statements = [sql!("{begin}")].into_iter().chain(posts.iter().map(settle));
        self.database.run(&Vec::from_iter(statements))?;
        self.database.query(sql!("COMMIT")).map(drop)
    }
}

/// Nothing for a row that has been edited beyond reading, so that it does not hold up the others.
fn post(row: &Row) -> Option<QueuedPost> {
    let [version, variant] = [3, 4].map(|column| row.text(column).map(str::to_owned));
    let command = EncodedCommand { bytes: row.blob(2).ok()?, version, variant };
    Some(QueuedPost { room: name(row)?, number: row.integer(1).ok()?, command })
}
