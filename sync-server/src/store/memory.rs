//! The tables in this process's memory, for one node.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use sync_protocol::{Name, Tick};

use super::tables::{
    Claim, Entries, Handover, Listed, Member, Nodes, Ownership, Posts, QueuedPost, Release, Rooms,
    Scan, Tables, Write,
};
use crate::journal::{EncodedCommand, Entry, Recipient, Stored};
use crate::limits::MAX_POSTS_AT_ONCE;
use crate::store_error::StoreError;

#[derive(Default)]
pub(super) struct Memory {
    rooms: BTreeMap<Name, Room>,
    posts: Queue,
    host_posts: Queue,
}

#[derive(Default)]
struct Room {
    fence: u64,
    owned: bool,
    awake: bool,
    options: String,
    problem: Option<String>,
    sequence: u64,
    tick: Tick,
    state: Bytes,
    world: Bytes,
    /// The records since the checkpoint, by the sequence of their entry.
    log: BTreeMap<u64, Bytes>,
}

#[derive(Default)]
struct Queue {
    last_number: i64,
    waiting: BTreeMap<i64, QueuedPost>,
    set_aside: BTreeMap<i64, QueuedPost>,
}

impl Queue {
    fn push(&mut self, room: &Name, command: &EncodedCommand) {
        self.last_number += 1;
        let (number, room, command) = (self.last_number, room.clone(), command.clone());
        self.waiting.insert(number, QueuedPost { number, room, command });
    }

    fn oldest(&self, wanted: impl Fn(&QueuedPost) -> bool) -> Vec<QueuedPost> {
        let posts = self.waiting.values().filter(|post| wanted(post));
        posts.take(MAX_POSTS_AT_ONCE as usize).cloned().collect()
    }

    fn set_aside(&mut self, number: i64) {
        self.set_aside.extend(self.waiting.remove_entry(&number));
    }

    fn retain(&mut self, keep: impl Fn(&QueuedPost) -> bool) {
        self.waiting.retain(|_, post| keep(post));
        self.set_aside.retain(|_, post| keep(post));
    }
}

impl Memory {
    fn held(&mut self, ownership: &Ownership) -> Option<&mut Room> {
        self.rooms
            .get_mut(&ownership.room)
            .filter(|room| room.owned && room.fence == ownership.fence)
    }

    fn add_entry(&mut self, ownership: &Ownership, entry: &Entry) {
        let Some(room) = self.held(ownership).filter(|room| entry.sequence > room.sequence) else {
            return;
        };
        (room.sequence, room.tick) = (entry.sequence, entry.tick);
        room.log.extend(entry.record.clone().map(|record| (entry.sequence, record)));
        if let Some(checkpoint) = &entry.checkpoint {
            room.log.retain(|&sequence, _| sequence > checkpoint.through);
            room.state = checkpoint.state.clone();
            room.world = checkpoint.world.as_ref().unwrap_or(&room.world).clone();
        }
        for post in &entry.posts {
            match &post.to {
                Recipient::Room(to) => self.posts.push(to, &post.command),
                Recipient::Sender => self.posts.push(&ownership.room, &post.command),
                Recipient::Host => self.host_posts.push(&ownership.room, &post.command),
            }
        }
        for number in &entry.taken {
            self.posts.waiting.remove(number);
            self.posts.set_aside.remove(number);
        }
    }
}

impl Tables for Memory {}

impl Rooms for Memory {
    fn claim(&mut self, name: &Name, create: Option<(&str, u64)>) -> Result<Claim, StoreError> {
        // A room that was given up before its first checkpoint is created afresh.
        if self.rooms.get(name).is_some_and(|room| room.sequence == 0 && room.problem.is_none()) {
            self.rooms.remove(name);
        }
        let count = self.rooms.len() as u64;
        let room = match (self.rooms.get_mut(name), create) {
            (Some(Room { problem: Some(problem), .. }), _) => {
                return Ok(Claim::Failed(problem.clone()));
            }
            (Some(room), _) => room,
            (None, None) => return Ok(Claim::Missing),
            (None, Some((_, limit))) if count >= limit => return Ok(Claim::Full),
            (None, Some((options, _))) => (self.rooms.entry(name.clone()))
                .or_insert(Room { options: options.to_owned(), ..Room::default() }),
        };
        (room.fence, room.owned, room.awake) = (room.fence + 1, true, true);
        let Queue { waiting, set_aside, .. } = &mut self.posts;
        waiting.extend(set_aside.extract_if(.., |_, post| post.room == *name));
        let ownership = Ownership { room: name.clone(), fence: room.fence };
        Ok(Claim::Granted { ownership, options: room.options.clone(), stored: self.read(name)? })
    }

    fn contains(&mut self, room: &Name) -> Result<bool, StoreError> {
        Ok(self.rooms.contains_key(room))
    }

    fn read(&mut self, room: &Name) -> Result<Option<Stored>, StoreError> {
        Ok(self.rooms.get(room).filter(|room| room.sequence > 0).map(|room| Stored {
            sequence: room.sequence,
            state: room.state.clone(),
            world: room.world.clone(),
            log: room.log.values().cloned().collect(),
        }))
    }

    fn owner(&mut self, _: &Name) -> Result<Option<String>, StoreError> {
        Ok(None)
    }

    fn release(&mut self, ownership: &Ownership, release: &Release) -> Result<(), StoreError> {
        if let Some(room) = self.held(ownership) {
            (room.owned, room.awake) = (false, release.awake);
            room.problem = release.problem.clone();
        }
        Ok(())
    }

    fn delete(&mut self, name: &Name, fence: Option<u64>) -> Result<bool, StoreError> {
        let found = self.rooms.get(name).is_some_and(|it| fence.is_none_or(|own| own == it.fence));
        if found {
            self.rooms.remove(name);
            self.posts.retain(|post| fence.is_some() || post.room != *name);
        }
        Ok(found)
    }

    fn retry(&mut self) -> Result<(), StoreError> {
        for room in self.rooms.values_mut() {
            room.awake |= room.problem.take().is_some();
        }
        for queue in [&mut self.posts, &mut self.host_posts] {
            queue.waiting.append(&mut queue.set_aside);
        }
        Ok(())
    }

    fn list(&mut self) -> Result<Vec<Listed>, StoreError> {
        let listed = |(name, room): (&Name, &Room)| Listed {
            name: name.clone(),
            tick: room.tick,
            elsewhere: None,
            problem: room.problem.clone(),
            set_aside: self.posts.set_aside.values().filter(|it| it.room == *name).count() as u64,
        };
        Ok(self.rooms.iter().map(listed).collect())
    }
}

impl Entries for Memory {
    fn write(&mut self, writes: &[Write]) -> Result<Vec<Result<(), StoreError>>, StoreError> {
        let write = |write: &Write| {
            if write.entries.iter().any(|(ownership, _)| self.held(ownership).is_none()) {
                return Err(StoreError::Fenced);
            }
            write.entries.iter().for_each(|(ownership, entry)| self.add_entry(ownership, entry));
            write.posts.iter().for_each(|(to, command)| self.posts.push(to, command));
            Ok(())
        };
        Ok(writes.iter().map(write).collect())
    }
}

impl Posts for Memory {
    fn posts(&mut self, room: &Name) -> Result<Vec<QueuedPost>, StoreError> {
        Ok(self.posts.oldest(|post| post.room == *room))
    }

    fn set_aside(&mut self, post: i64) -> Result<(), StoreError> {
        self.posts.set_aside(post);
        Ok(())
    }

    fn host_posts(&mut self) -> Result<Vec<QueuedPost>, StoreError> {
        Ok(self.host_posts.oldest(|_| true))
    }

    fn settle_host_posts(&mut self, posts: &[(i64, bool)]) -> Result<(), StoreError> {
        for &(number, taken) in posts {
            self.host_posts.set_aside(number);
            if taken {
                self.host_posts.set_aside.remove(&number);
            }
        }
        Ok(())
    }
}

/// No other node can reach this store, so there is no lease to keep and no room to hand over.
impl Nodes for Memory {
    fn renew(&mut self, _: &str, _: Duration, _: bool) -> Result<(), StoreError> {
        Ok(())
    }

    fn announce(&mut self, _: &str) -> Result<Vec<Member>, StoreError> {
        Ok(Vec::new())
    }

    fn end_lease(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    fn scan(&mut self) -> Result<Scan, StoreError> {
        let awake = self.rooms.iter().filter(|(_, room)| room.awake);
        let awake =
            awake.map(|(name, it)| (Ownership { room: name.clone(), fence: it.fence }, it.owned));
        let has_failed =
            |name| self.rooms.get(name).is_some_and(|room: &Room| room.problem.is_some());
        let addressees = self.posts.waiting.values().map(|post| &post.room);
        let addressees = std::collections::BTreeSet::from_iter(addressees);
        let posted_to = addressees.into_iter().filter(|name| !has_failed(*name)).cloned().collect();
        Ok(Scan { peers: Vec::new(), awake: awake.collect(), posted_to })
    }

    fn handovers(&mut self, rooms: &[Ownership]) -> Result<Vec<Handover>, StoreError> {
        Ok(vec![Handover::Refused; rooms.len()])
    }

    fn recall(&mut self, _: &Ownership) -> Result<bool, StoreError> {
        Ok(true)
    }
}
