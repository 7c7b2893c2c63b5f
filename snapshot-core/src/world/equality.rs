//! Whether two worlds are equal, from their stamps and without a checksum.

use std::ops::Range;

use super::World;
use crate::arena::Slots;
use crate::schema::AnySlice;
use crate::store::Differences;

/// Values are compared this many at a time, so that the first difference ends the search.
const BATCH: usize = 64;

impl World {
    /// Whether both have the same packed form. Between a world and an earlier copy of it, the cost
    /// follows what was written.
    pub(crate) fn equals(&self, other: &Self) -> bool {
        let counters = |world: &Self| (world.packed_size(), world.heap.limit, world.heap.trace_at);
        let differences = &mut Differences::default();
        counters(self) == counters(other)
            && same_slots(&self.objects.slots, &other.objects.slots)
            && same_slots(self.heap.blocks.slots(), other.heap.blocks.slots())
            && self.has_objects_of(other, differences)
            && self.has_blocks_of(other, differences)
            && self.attachments.checksum() == other.attachments.checksum()
    }

    fn has_objects_of(&self, other: &Self, differences: &mut Differences) -> bool {
        let (ours, theirs) = (self.objects.pools_by_name(), other.objects.pools_by_name());
        ours.len() == theirs.len()
            && ours.into_iter().zip(theirs).all(|(a, b)| {
                let both = [a, b].map(|pool| pool.values.values());
                a.kind() == b.kind()
                    && a.ids.len() == b.ids.len()
                    && a.ids.differing(&b.ids).flatten().all(|at| a.ids.get(at) == b.ids.get(at))
                    && a.values.differing(&b.values).all(|it| same_values(both, it, differences))
            })
    }

    fn has_blocks_of(&self, other: &Self, differences: &mut Differences) -> bool {
        let (ours, theirs) = (&self.heap.blocks, &other.heap.blocks);
        let written = ours.differing(theirs);
        ours.slots().table.differing(&theirs.slots().table).flatten().all(|slot| {
            let Some((a, b)) = ours.at(slot).zip(theirs.at(slot)) else { return true };
            let mut same = a.kind() == b.kind() && a.len() == b.len();
            written(slot, &mut |range| same = same && same_values([a, b], range, differences));
            same
        })
    }
}

fn same_slots<X: Copy + Default>(a: &Slots<X>, b: &Slots<X>) -> bool {
    let record = |slots: &Slots<X>, slot: usize| slots.table.get(slot).map(|it| it.0.record());
    a.first_free() == b.first_free()
        && a.table.differing(&b.table).flatten().all(|slot| record(a, slot) == record(b, slot))
}

fn same_values(
    both: [AnySlice<'_>; 2],
    range: Range<usize>,
    differences: &mut Differences,
) -> bool {
    range.clone().step_by(BATCH).all(|start| {
        let mut same = true;
        differences.each(both, start..range.end.min(start + BATCH), |_, _, _| same = false);
        same
    })
}
