//! The broad phase: which bodies are close enough to be worth an exact test.
//!
//! The plane is cut into horizontal bands, and each band is sorted and swept from left to right.
//! Bounds are integers, so that the order is total whatever floats a save holds.

use std::ops::RangeInclusive;

use bumpalo::Bump;
use bumpalo::collections::Vec as ScratchVec;

use crate::limits::MAX_PAIRS_PER_BODY;
use crate::math::Vec2;

const UNITS_PER_METRE: f32 = 1024.0;
/// A band is 16 m high. The first and the last go on for ever.
const BAND_SHIFT: u32 = 14;
const BANDS: i32 = u64::BITS as i32;
/// A column is 2 m wide. Columns repeat after 2 km, which costs only a few needless tests.
const COLUMN_SHIFT: u32 = 11;
const COLUMNS: usize = 1024;

/// Two places in a list of bounds.
pub(super) type Pair = [u32; 2];

/// An upright rectangle.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    left: i32,
    right: i32,
    bottom: i32,
    top: i32,
}

impl Bounds {
    pub fn around(centre: Vec2, extent: Vec2) -> Self {
        let (low, high) =
            ((centre - extent) * UNITS_PER_METRE, (centre + extent) * UNITS_PER_METRE);
        Self { left: low.x as i32, right: high.x as i32, bottom: low.y as i32, top: high.y as i32 }
    }

    fn bands(self) -> RangeInclusive<i32> {
        band(self.bottom)..=band(self.top)
    }

    fn band_bits(self) -> u64 {
        (u64::MAX << band(self.bottom)) & (u64::MAX >> (BANDS - 1 - band(self.top)))
    }

    fn columns(self) -> impl Iterator<Item = usize> {
        let columns = self.left >> COLUMN_SHIFT..(self.right >> COLUMN_SHIFT) + 1;
        columns.take(COLUMNS).map(|column| column as usize % COLUMNS)
    }
}

fn band(height: i32) -> i32 {
    (height >> BAND_SHIFT).clamp(0, BANDS - 1)
}

/// Roughly where the awake bodies are: for each column, a bit for each band. Most sleeping bodies
/// miss it, and never enter the sweep.
pub(super) struct Activity<'s>(&'s [u64; COLUMNS]);

impl<'s> Activity<'s> {
    pub fn of(awake: &[Bounds], scratch: &'s Bump) -> Self {
        let columns = scratch.alloc([0; COLUMNS]);
        for bounds in awake {
            bounds.columns().for_each(|column| columns[column] |= bounds.band_bits());
        }
        Self(columns)
    }

    pub fn is_near(&self, bounds: Bounds) -> bool {
        bounds.columns().any(|column| self.0[column] & bounds.band_bits() != 0)
    }
}

/// The overlapping pairs that include one of the first `awake` bounds.
pub(super) fn pairs<'s>(all: &[Bounds], awake: usize, scratch: &'s Bump) -> ScratchVec<'s, Pair> {
    let mut entries = ScratchVec::with_capacity_in(all.len() * 5 / 4, scratch);
    for (index, bounds) in (0_u32..).zip(all) {
        let left = i64::from(bounds.left) - i64::from(i32::MIN);
        entries.extend(bounds.bands().map(|band| (i64::from(band) << 32 | left, index)));
    }
    entries.sort_unstable();
    let sorted = scratch.alloc_slice_fill_iter(entries.iter().map(|&(key, index)| {
        let band = (key >> 32) as i32;
        (band, all[index as usize], index)
    }));

    let mut pairs = ScratchVec::with_capacity_in(awake * 3, scratch);
    for row in sorted.chunk_by(|a, b| a.0 == b.0) {
        for (place, &(this_band, a, first)) in row.iter().enumerate() {
            for &(_, b, second) in row[place + 1..].iter().take_while(|it| it.1.left <= a.right) {
                let overlap = (a.bottom <= b.top) & (b.bottom <= a.top);
                // Two that share several bands are paired in the lowest.
                if overlap
                    && (first.min(second) as usize) < awake
                    && band(a.bottom.max(b.bottom)) == this_band
                {
                    pairs.push([first, second]);
                }
            }
            if pairs.len() > all.len() * MAX_PAIRS_PER_BODY {
                return pairs;
            }
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use snapshot_core::Rng;

    use super::*;
    use crate::math::Draw;

    #[test]
    fn finds_what_testing_every_pair_finds() {
        let (mut rng, scratch, awake) = (Rng::new(1), Bump::new(), 150);
        let mut point = |low, high| Vec2::new(rng.between(low, high), rng.between(low, high));
        let all: Vec<_> =
            (0..400).map(|_| Bounds::around(point(-40.0, 90.0), point(0.1, 9.0))).collect();
        let overlap = |a: Bounds, b: Bounds| {
            a.left <= b.right && b.left <= a.right && a.bottom <= b.top && b.bottom <= a.top
        };
        let every = (0..awake).flat_map(|a| (a + 1..400).map(move |b| [a, b]));
        let expected: Vec<Pair> =
            every.filter(|&[a, b]| overlap(all[a as usize], all[b as usize])).collect();

        let found = pairs(&all, awake as usize, &scratch);
        let mut found: Vec<_> = found.iter().map(|&[a, b]| [a.min(b), a.max(b)]).collect();
        found.sort_unstable();
        assert!(expected.len() > 500);
        assert_eq!(found, expected);

        let activity = Activity::of(&all[..awake as usize], &scratch);
        assert!(expected.iter().all(|&[_, b]| activity.is_near(all[b as usize])));
        assert!(!activity.is_near(Bounds::around(Vec2::new(500.0, 0.0), Vec2::new(1.0, 1.0))));
    }
}
