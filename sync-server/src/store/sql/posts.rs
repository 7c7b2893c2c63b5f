//! Reading what rooms have posted. A room removes its posts with the entry that takes them.

use sync_protocol::Name;

use super::{Sql, name};
use crate::limits::MAX_POSTS_AT_ONCE;
use crate::store::database::{Row, StoreError, sql};
use crate::store::tables::{Posts, QueuedPost};

impl Posts for Sql {
    fn posts(&mut self, room: &Name) -> Result<Vec<QueuedPost>, StoreError> {
        let rows = self.database.query(sql!(
            "SELECT room, id, command FROM sync_mail WHERE room = $1 AND unreadable = 0
             ORDER BY id LIMIT $2",
            room.as_str(),
            MAX_POSTS_AT_ONCE,
        ))?;
        rows.iter().map(post).collect()
    }

    fn set_aside(&mut self, post: i64) -> Result<(), StoreError> {
        let update = sql!("UPDATE sync_mail SET unreadable = 1 WHERE id = $1", post);
        self.database.query(update).map(drop)
    }

    fn host_posts(&mut self) -> Result<Vec<QueuedPost>, StoreError> {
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
                MAX_POSTS_AT_ONCE,
            ),
        ])?;
        found.pop().unwrap_or_default().iter().map(post).collect()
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

fn post(row: &Row) -> Result<QueuedPost, StoreError> {
    let room = name(row).ok_or_else(StoreError::damaged)?;
    Ok(QueuedPost { room, number: row.integer(1)?, command: row.blob(2)? })
}
