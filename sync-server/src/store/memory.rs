//! The tables in this process's memory, for one node.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use sync_protocol::{Name, Tick};

use super::tables::{
    Claim, Entries, Handover, Letter, Listed, Mail, Nodes, Release, Rooms, Survey, Tables, Tenure,
    Write,
};
use crate::journal::{Entry, Stored};
use crate::limits::MAX_LETTERS_AT_ONCE;
use crate::store_error::StoreError;

#[derive(Default)]
pub(super) struct Memory {
    rooms: BTreeMap<Name, Room>,
    mail: Letters,
    host_mail: Letters,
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
struct Letters {
    last_number: i64,
    waiting: BTreeMap<i64, Letter>,
    set_aside: BTreeMap<i64, Letter>,
}

impl Letters {
    fn push(&mut self, room: &Name, command: &Bytes) {
        self.last_number += 1;
        let (number, room, command) = (self.last_number, room.clone(), command.clone());
        self.waiting.insert(number, Letter { number, room, command });
    }

    fn oldest(&self, wanted: impl Fn(&Letter) -> bool) -> Vec<Letter> {
        let letters = self.waiting.values().filter(|letter| wanted(letter));
        letters.take(MAX_LETTERS_AT_ONCE as usize).cloned().collect()
    }

    fn set_aside(&mut self, number: i64) {
        self.set_aside.extend(self.waiting.remove_entry(&number));
    }

    fn retain(&mut self, keep: impl Fn(&Letter) -> bool) {
        self.waiting.retain(|_, letter| keep(letter));
        self.set_aside.retain(|_, letter| keep(letter));
    }
}

impl Memory {
    fn held(&mut self, tenure: &Tenure) -> Option<&mut Room> {
        self.rooms.get_mut(&tenure.room).filter(|room| room.owned && room.fence == tenure.fence)
    }

    fn add_entry(&mut self, tenure: &Tenure, entry: &Entry) {
        let Some(room) = self.held(tenure).filter(|room| entry.sequence > room.sequence) else {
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
                Some(to) => self.mail.push(to, &post.command),
                None => self.host_mail.push(&tenure.room, &post.command),
            }
        }
        for number in &entry.taken {
            self.mail.waiting.remove(number);
            self.mail.set_aside.remove(number);
        }
    }
}

impl Tables for Memory {}

impl Rooms for Memory {
    fn claim(&mut self, name: &Name, create: Option<(&str, u64)>) -> Result<Claim, StoreError> {
        // A room without a first checkpoint never was.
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
        let tenure = Tenure { room: name.clone(), fence: room.fence };
        Ok(Claim::Granted { tenure, options: room.options.clone(), stored: self.read(name)? })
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

    fn release(&mut self, tenure: &Tenure, release: &Release) -> Result<(), StoreError> {
        if let Some(room) = self.held(tenure) {
            (room.owned, room.awake) = (false, release.awake);
            room.problem = release.problem.clone();
        }
        Ok(())
    }

    fn delete(&mut self, name: &Name, fence: Option<u64>) -> Result<bool, StoreError> {
        let found = self.rooms.get(name).is_some_and(|it| fence.is_none_or(|own| own == it.fence));
        if found {
            self.rooms.remove(name);
            self.mail.retain(|letter| fence.is_some() || letter.room != *name);
        }
        Ok(found)
    }

    fn retry(&mut self) -> Result<(), StoreError> {
        for room in self.rooms.values_mut() {
            room.awake |= room.problem.take().is_some();
        }
        for letters in [&mut self.mail, &mut self.host_mail] {
            letters.waiting.append(&mut letters.set_aside);
        }
        Ok(())
    }

    fn list(&mut self) -> Result<Vec<Listed>, StoreError> {
        let listed = |(name, room): (&Name, &Room)| Listed {
            name: name.clone(),
            tick: room.tick,
            elsewhere: None,
            problem: room.problem.clone(),
        };
        Ok(self.rooms.iter().map(listed).collect())
    }
}

impl Entries for Memory {
    fn write(&mut self, writes: &[Write]) -> Result<Vec<Result<(), StoreError>>, StoreError> {
        let write = |write: &Write| {
            if write.entries.iter().any(|(tenure, _)| self.held(tenure).is_none()) {
                return Err(StoreError::Fenced);
            }
            write.entries.iter().for_each(|(tenure, entry)| self.add_entry(tenure, entry));
            write.posts.iter().for_each(|(to, command)| self.mail.push(to, command));
            Ok(())
        };
        Ok(writes.iter().map(write).collect())
    }
}

impl Mail for Memory {
    fn letters(&mut self, room: &Name) -> Result<Vec<Letter>, StoreError> {
        Ok(self.mail.oldest(|letter| letter.room == *room))
    }

    fn set_aside(&mut self, letter: i64) -> Result<(), StoreError> {
        self.mail.set_aside(letter);
        Ok(())
    }

    fn host_letters(&mut self) -> Result<Vec<Letter>, StoreError> {
        Ok(self.host_mail.oldest(|_| true))
    }

    fn settle_host_letters(&mut self, letters: &[(i64, bool)]) -> Result<(), StoreError> {
        for &(number, taken) in letters {
            self.host_mail.set_aside(number);
            if taken {
                self.host_mail.set_aside.remove(&number);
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

    fn resign(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    fn survey(&mut self) -> Result<Survey, StoreError> {
        let awake = self.rooms.iter().filter(|(_, room)| room.awake);
        let awake =
            awake.map(|(name, it)| (Tenure { room: name.clone(), fence: it.fence }, it.owned));
        let has_failed =
            |name| self.rooms.get(name).is_some_and(|room: &Room| room.problem.is_some());
        let addressees = self.mail.waiting.values().map(|letter| &letter.room);
        let addressees = std::collections::BTreeSet::from_iter(addressees);
        let mail = addressees.into_iter().filter(|name| !has_failed(*name)).cloned().collect();
        Ok(Survey { peers: Vec::new(), awake: awake.collect(), mail })
    }

    fn handovers(&mut self, rooms: &[Tenure]) -> Result<Vec<Handover>, StoreError> {
        Ok(vec![Handover::Refused; rooms.len()])
    }

    fn recall(&mut self, _: &Tenure) -> Result<bool, StoreError> {
        Ok(true)
    }
}
