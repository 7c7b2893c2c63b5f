//! Checks that the slots, pools and element pools of untrusted tables agree.

use super::{Directory, Packed, SlotCount, block_place, live};
use crate::arena::SlotRecord;
use crate::schema::{Shape, first};

/// What is wrong with bytes that have the right hash, as the end of a sentence.
#[derive(Debug)]
pub(crate) struct Damage(pub(crate) String);

impl Damage {
    #[cold]
    pub(crate) fn of<T>(cause: impl Into<String>) -> Result<T, Self> {
        Err(Self(cause.into()))
    }
}

const UNPLACED: (u32, u32) = (u32::MAX, 0);

impl Packed {
    /// `tables` must have the shapes that `directory` gives.
    pub(crate) fn new(directory: Directory, tables: Vec<Vec<u8>>) -> Result<Self, Damage> {
        let mut packed = Self { directory, tables, objects: Vec::new(), blocks: Vec::new() };
        let Directory { object_slots, block_slots, .. } = packed.directory;
        let live = check_slots("object", object_slots, |slot| packed.object_rows()[slot])?;
        check_slots("block", block_slots, |slot| first(&packed.block_rows()[slot]))?;
        packed.objects = packed.place_objects(live)?;
        packed.blocks = packed.place_blocks()?;
        packed.check_texts()?;
        Ok(packed)
    }

    fn place_objects(&self, live_slots: u64) -> Result<Vec<(u32, u32)>, Damage> {
        let members: u64 = self.directory.pools.iter().map(|&(_, len)| u64::from(len)).sum();
        if members != live_slots {
            return Damage::of(format!("it has {members} objects in {live_slots} live slots"));
        }
        let rows = self.object_rows();
        let mut places = vec![UNPLACED; rows.len()];
        for pool in 0..self.directory.pools.len() {
            for (place, slot) in (0..).zip(self.members(pool)) {
                if rows.get(slot as usize).and_then(|row| live(slot, *row)).is_none() {
                    return Damage::of(format!("an object is in slot {slot}, which is not live"));
                }
                if std::mem::replace(&mut places[slot as usize], (pool as u32, place)) != UNPLACED {
                    return Damage::of(format!("two objects are in slot {slot}"));
                }
            }
        }
        Ok(places)
    }

    fn place_blocks(&self) -> Result<Vec<u32>, Damage> {
        let element_pools = &self.directory.element_pools;
        let mut ends = vec![0_u32; element_pools.len()];
        let mut starts = vec![0; self.block_rows().len()];
        for ((slot, row), start) in (0..).zip(self.block_rows()).zip(&mut starts) {
            match (live(slot, first(row)), block_place(row)) {
                (None, (0, 0)) => {}
                (Some((_, false)), (len @ 1.., element_pool))
                    if element_pool < element_pools.len() =>
                {
                    *start = ends[element_pool];
                    let end =
                        start.checked_add(len).filter(|&end| end <= element_pools[element_pool].1);
                    let Some(end) = end else {
                        return Damage::of(format!(
                            "block {slot} has more elements than are stored"
                        ));
                    };
                    ends[element_pool] = end;
                }
                _ => return Damage::of(format!("block {slot} has an impossible length or type")),
            }
        }
        match ends.iter().eq(element_pools.iter().map(|(_, len)| len)) {
            true => Ok(starts),
            false => Damage::of("it has elements that belong to no block"),
        }
    }

    fn check_texts(&self) -> Result<(), Damage> {
        let is_text = |ty| matches!(self.schema()[ty].shape, Shape::Utf8);
        let mut element_pools = self.directory.element_pools.iter().enumerate();
        // ASCII is UTF-8 wherever it is cut.
        if element_pools.any(|(element_pool, &(ty, _))| {
            is_text(ty) && !self.element_pool(element_pool).is_ascii()
        }) {
            let mut texts = self.blocks().filter(|block| is_text(block.ty));
            if let Some(text) = texts.find(|text| str::from_utf8(text.bytes).is_err()) {
                return Damage::of(format!("the text in block {:?} is not UTF-8", text.id));
            }
        }
        Ok(())
    }
}

/// Checks each record and the free list, and counts the live slots.
fn check_slots(
    what: &str,
    count: SlotCount,
    row: impl Fn(usize) -> [u8; SlotRecord::WIDTH],
) -> Result<u64, Damage> {
    let (mut live, mut free) = (0, 0);
    for slot in 0..count.len as usize {
        match SlotRecord::unpack(row(slot)) {
            Some(SlotRecord::Live { .. }) => live += 1,
            Some(SlotRecord::Free { .. }) => free += 1,
            Some(SlotRecord::Retired) => {}
            None => return Damage::of(format!("{what} slot {slot} has an impossible state")),
        }
    }
    // A chain that ends after exactly this many steps has visited no slot twice.
    let next = |at: Option<u32>, _| match SlotRecord::unpack(row(at
        .filter(|&slot| slot < count.len)?
        as usize))?
    {
        SlotRecord::Free { next, .. } => Some(next),
        _ => None,
    };
    match (0..free).try_fold(count.first_free, next) {
        Some(None) => Ok(live),
        _ => Damage::of(format!("the list of free {what} slots is broken")),
    }
}
