//! What a client is told about a state beyond its contents. Since protocol 2, it may precede a delta.

use std::any::Any;

use bytes::Bytes;
use snapshot_core::Handle;

use super::codec::{Reader, put_number};
use crate::base::{Tick, WireError};

/// The first byte of notes. A delta starts with its format, which is never zero.
const MARKER: u8 = 0;

type Object = Handle<dyn Any>;

/// What happened between one state of a view and the one before. Each list is in order of handle.
///
/// A delta with notes, even empty ones, is of a view that objects can enter and leave. All that
/// appear or vanish without being listed have done that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateNotes {
    /// The tick of the state.
    pub tick: Tick,
    /// The objects that appeared because they were made.
    pub spawned: Vec<Object>,
    /// The objects that vanished because they were destroyed.
    pub destroyed: Vec<Object>,
    /// The slots of objects that a budget had deferred and that this state refreshes, each with
    /// the last tick at which its older value was right.
    overdue: Vec<(u32, Tick)>,
}

fn slot(object: Object) -> u32 {
    object.to_bits() as u32
}

impl StateNotes {
    /// No notes on the state of this tick.
    pub fn new(tick: Tick) -> Self {
        Self { tick, spawned: Vec::new(), destroyed: Vec::new(), overdue: Vec::new() }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.spawned.is_empty() && self.destroyed.is_empty() && self.overdue.is_empty()
    }

    /// The bytes that they take in memory.
    pub fn memory(&self) -> usize {
        let lists = size_of_val(&self.spawned[..]) + size_of_val(&self.destroyed[..]);
        size_of::<Self>() + lists + size_of_val(&self.overdue[..])
    }

    /// Notes that this state refreshes an object whose older value was right until this tick.
    pub fn note_overdue(&mut self, object: Object, valid_until: Tick) {
        self.overdue.push((slot(object), valid_until));
    }

    /// What [`note_overdue`](Self::note_overdue) said of an object.
    pub fn overdue_since(&self, object: Object) -> Option<Tick> {
        let index = self.overdue.binary_search_by_key(&slot(object), |&(slot, _)| slot).ok()?;
        Some(self.overdue[index].1)
    }

    /// Whether it said anything.
    pub fn has_overdue(&self) -> bool {
        !self.overdue.is_empty()
    }

    /// The bytes to put before the delta to `tick`: the notes of the states since its baseline.
    pub fn encode<'a>(tick: Tick, all: impl Iterator<Item = &'a Self>) -> Vec<u8> {
        let mut out = vec![MARKER];
        for notes in all {
            put_number(&mut out, tick.since(notes.tick) + 1);
            for objects in [&notes.spawned, &notes.destroyed] {
                put_list(&mut out, objects.iter().map(|&it| (slot(it), it.to_bits() >> 32)));
            }
            put_list(
                &mut out,
                notes.overdue.iter().map(|&(slot, old)| (slot, notes.tick.since(old))),
            );
        }
        out.push(0);
        out
    }

    /// Splits what a server sent for `tick` into its notes, if it has any, and the delta.
    pub fn split(tick: Tick, bytes: Bytes) -> Result<(Option<Vec<Self>>, Bytes), WireError> {
        if bytes.first() != Some(&MARKER) {
            return Ok((None, bytes));
        }
        let (mut reader, mut all) = (Reader(bytes.slice(1..)), Vec::<Self>::new());
        let object = |slot: u32, generation: u64| {
            Handle::from_bits(u64::from(u32::try_from(generation).ok()?) << 32 | u64::from(slot))
        };
        while let Some(age) = reader.number()?.checked_sub(1) {
            let tick = tick.back(age);
            if all.last().is_some_and(|last| last.tick >= tick) {
                return Err(WireError::Invalid("order of notes"));
            }
            let (spawned, destroyed) =
                (read_list(&mut reader, object)?, read_list(&mut reader, object)?);
            let overdue = read_list(&mut reader, |slot, age| Some((slot, tick.back(age))))?;
            all.push(Self { tick, spawned, destroyed, overdue });
        }
        Ok((Some(all), reader.0))
    }
}

/// The length, and then each slot as its distance from the one before, with its number.
fn put_list(out: &mut Vec<u8>, entries: impl ExactSizeIterator<Item = (u32, u64)>) {
    put_number(out, entries.len() as u64);
    let mut last = 0;
    for (slot, number) in entries {
        put_number(out, (slot - std::mem::replace(&mut last, slot)).into());
        put_number(out, number);
    }
}

fn read_list<T>(
    reader: &mut Reader,
    entry: impl Fn(u32, u64) -> Option<T>,
) -> Result<Vec<T>, WireError> {
    let (mut list, mut slot) = (Vec::new(), 0_u64);
    for _ in 0..reader.number()? {
        slot = slot.saturating_add(reader.number()?);
        let number = reader.number()?;
        let entry = u32::try_from(slot).ok().and_then(|slot| entry(slot, number));
        list.push(entry.ok_or(WireError::Invalid("object in notes"))?);
    }
    Ok(list)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_of_notes_are_pinned_and_no_cut_or_damage_panics() {
        let object =
            |slot: u64, generation: u64| Handle::from_bits(generation << 32 | slot).unwrap();
        let (tick, mut old) = (Tick::new(300), StateNotes::new(Tick::new(298)));
        old.spawned = vec![object(3, 1), object(200, 2)];
        let mut new = StateNotes { destroyed: vec![object(3, 1)], ..StateNotes::new(tick) };
        new.note_overdue(object(7, 9), Tick::new(270));
        let all = vec![old, new];
        let bytes = [&StateNotes::encode(tick, all.iter())[..], b"\x01delta"].concat();
        let pinned = b"\0\x03\x02\x03\x01\xc5\x01\x02\0\0\x01\0\x01\x03\x01\x01\x07\x1e\0\x01delta";
        assert_eq!(bytes, pinned);
        let delta = Bytes::from_static(b"\x01delta");
        assert_eq!(StateNotes::split(tick, bytes.clone().into()), Ok((Some(all), delta.clone())));
        assert_eq!(StateNotes::split(tick, delta.clone()), Ok((None, delta.clone())));
        for at in 1..bytes.len() - delta.len() {
            assert!(StateNotes::split(tick, bytes[..at].to_vec().into()).is_err());
            for byte in 0..=255 {
                let damaged = [&bytes[..at], &[byte], &bytes[at + 1..]].concat();
                let _ = StateNotes::split(tick, damaged.into());
            }
        }
    }
}
