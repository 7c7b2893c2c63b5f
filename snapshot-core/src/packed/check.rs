//! Checks that the slots, pools and element pools of untrusted tables agree.

use std::mem::replace;
use std::ops::Range;

use super::{Directory, Packed, SlotCount, block_place, live};
use crate::arena::SlotRecord;
use crate::schema::{Shape, first};
use crate::slices::{Meter, SLICE, VISIT};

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
    pub(crate) async fn new(
        directory: Directory,
        tables: Vec<Vec<u8>>,
        meter: &Meter,
    ) -> Result<Self, Damage> {
        let Directory { object_slots, block_slots, .. } = directory;
        let (objects, blocks, block_counts) = Default::default();
        let mut packed = Self { directory, tables, objects, blocks, block_counts };
        meter.begin_pass(
            VISIT as u64 * (3 * u64::from(object_slots.len) + 2 * u64::from(block_slots.len)),
        );
        let (object_rows, block_rows) = (packed.object_rows(), packed.block_rows());
        let live = check_slots("object", object_slots, |slot| object_rows[slot], meter).await?;
        check_slots("block", block_slots, |slot| first(&block_rows[slot]), meter).await?;
        packed.objects = packed.place_objects(live, meter).await?;
        (packed.blocks, packed.block_counts) = packed.place_blocks(meter).await?;
        packed.check_texts(meter).await?;
        Ok(packed)
    }

    async fn place_objects(
        &self,
        live_slots: u64,
        meter: &Meter,
    ) -> Result<Vec<(u32, u32)>, Damage> {
        let members: u64 = self.directory.pools.iter().map(|&(_, len)| u64::from(len)).sum();
        if members != live_slots {
            return Damage::of(format!("it has {members} objects in {live_slots} live slots"));
        }
        let rows = self.object_rows();
        let mut places = Vec::with_capacity(rows.len());
        meter.each(rows.len(), VISIT, |slots| places.resize(slots.end, UNPLACED)).await;
        for (pool, &(_, len)) in self.directory.pools.iter().enumerate() {
            let place = |batch: Range<usize>| {
                let places = places.as_mut_slice();
                for (place, slot) in (batch.start as u32..).zip(self.members_in(pool, batch)) {
                    if rows.get(slot as usize).and_then(|row| live(slot, *row)).is_none() {
                        return Damage::of(format!(
                            "an object is in slot {slot}, which is not live"
                        ));
                    }
                    if replace(&mut places[slot as usize], (pool as u32, place)) != UNPLACED {
                        return Damage::of(format!("two objects are in slot {slot}"));
                    }
                }
                Ok(())
            };
            meter.try_each(len as usize, VISIT, place).await?;
        }
        Ok(places)
    }

    /// Where each block starts, and how many each element pool has.
    async fn place_blocks(&self, meter: &Meter) -> Result<(Vec<u32>, Vec<u32>), Damage> {
        let (element_pools, rows) = (&self.directory.element_pools[..], self.block_rows());
        let mut filled = vec![(0_u32, 0); element_pools.len()];
        let mut starts = Vec::with_capacity(rows.len());
        let place = |slots: Range<usize>| {
            starts.resize(slots.end, 0);
            let (batch, filled) =
                (rows[slots.clone()].iter().zip(&mut starts[slots.start..]), &mut filled[..]);
            for (slot, (row, start)) in (slots.start as u32..).zip(batch) {
                let (len, element_pool) = match (live(slot, first(row)), block_place(row)) {
                    (None, (0, 0)) => continue,
                    (Some((_, false)), place @ (1.., _)) if place.1 < element_pools.len() => place,
                    _ => {
                        return Damage::of(format!(
                            "block {slot} has an impossible length or type"
                        ));
                    }
                };
                let ((end, count), stored) =
                    (&mut filled[element_pool], element_pools[element_pool].1);
                let Some(new_end) = end.checked_add(len).filter(|&end| end <= stored) else {
                    return Damage::of(format!("block {slot} has more elements than are stored"));
                };
                *start = replace(end, new_end);
                *count += 1;
            }
            Ok(())
        };
        meter.try_each(rows.len(), VISIT, place).await?;
        match filled.iter().map(|(end, _)| end).eq(element_pools.iter().map(|(_, len)| len)) {
            true => Ok((starts, filled.iter().map(|&(_, count)| count).collect())),
            false => Damage::of("it has elements that belong to no block"),
        }
    }

    async fn check_texts(&self, meter: &Meter) -> Result<(), Damage> {
        let is_text = |ty| matches!(self.schema()[ty].shape, Shape::Utf8);
        // ASCII is UTF-8 wherever it is cut.
        let mut is_ascii = true;
        for (element_pool, &(ty, _)) in self.directory.element_pools.iter().enumerate() {
            let bytes = if is_text(ty) { self.element_pool(element_pool) } else { &[] };
            meter
                .each(bytes.len(), 1, |batch| is_ascii = is_ascii && bytes[batch].is_ascii())
                .await;
        }
        if is_ascii {
            return Ok(());
        }
        for slot in 0..self.directory.block_slots.len {
            meter.spend(VISIT).await;
            let Some(text) = self.block_at(slot).filter(|block| is_text(block.ty)) else {
                continue;
            };
            let mut rest = text.bytes;
            while !rest.is_empty() {
                let Some(valid) = leading_utf8(rest) else {
                    return Damage::of(format!("the text in block {:?} is not UTF-8", text.id));
                };
                rest = &rest[valid..];
                meter.spend(valid).await;
            }
        }
        Ok(())
    }
}

/// The bytes of the whole characters in the first slice of a text, if it is UTF-8 so far.
#[inline]
fn leading_utf8(text: &[u8]) -> Option<usize> {
    match str::from_utf8(&text[..text.len().min(SLICE)]) {
        Ok(valid) => Some(valid.len()),
        Err(cut) if cut.error_len().is_none() && text.len() > SLICE => Some(cut.valid_up_to()),
        Err(_) => None,
    }
}

/// Checks each record and the free list, and counts the live slots.
async fn check_slots(
    what: &str,
    count: SlotCount,
    row: impl Fn(usize) -> [u8; SlotRecord::WIDTH],
    meter: &Meter,
) -> Result<u64, Damage> {
    let (mut live, mut free) = (0, 0);
    let check = |mut slots: Range<usize>| {
        (live, free) =
            slots.try_fold((live, free), |(live, free), slot| {
                match SlotRecord::unpack(row(slot)) {
                    Some(SlotRecord::Live { .. }) => Ok((live + 1, free)),
                    Some(SlotRecord::Free { .. }) => Ok((live, free + 1)),
                    Some(SlotRecord::Retired) => Ok((live, free)),
                    None => Damage::of(format!("{what} slot {slot} has an impossible state")),
                }
            })?;
        Ok(())
    };
    meter.try_each(count.len as usize, VISIT, check).await?;
    // A chain that ends after exactly this many steps has visited no slot twice.
    let next = |at: Option<u32>, _| {
        let slot = at.filter(|&slot| slot < count.len)?;
        match SlotRecord::unpack(row(slot as usize))? {
            SlotRecord::Free { next, .. } => Some(next),
            _ => None,
        }
    };
    let mut end = Some(count.first_free);
    meter.each(free, VISIT, |mut steps| end = end.and_then(|at| steps.try_fold(at, next))).await;
    match end {
        Some(None) => Ok(live),
        _ => Damage::of(format!("the list of free {what} slots is broken")),
    }
}
