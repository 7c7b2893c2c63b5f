//! `BitSet` against `BTreeSet`.

use std::collections::BTreeSet;

use snapshot_core::{BitSet, Snapshot, World};

use crate::against_model;
use crate::support::below;

#[derive(Snapshot, Default)]
struct Bits([BitSet; 2]);

#[test]
fn a_bit_set_behaves_as_a_set_of_numbers() {
    against_model((6, 600), |Bits(sets), models: &mut [BTreeSet<u32>; 2], heap, rng| {
        sets.reverse();
        models.reverse();
        let ([a, b], [x, y], number) = (sets, models, below(8 << below(8, rng), rng) as u32);
        match below(40, rng) {
            0 => (a.union_with(b, heap), *x = &*x | y).0,
            1 => (a.intersect_with(b, heap), *x = &*x & y).0,
            2 => (a.difference_with(b, heap), *x = &*x - y).0,
            3 => (a.symmetric_difference_with(b, heap), *x = &*x ^ y).0,
            4 => (a.copy_from(b, heap), x.clone_from(y)).0,
            5 => (a.clear(heap), x.clear()).0,
            6 => (a.extend(number..number + 70, heap), x.extend(number..number + 70)).0,
            7..20 => assert_eq!(a.remove(number, heap), x.remove(&number)),
            _ => assert_eq!(a.insert(number, heap), x.insert(number)),
        }
        assert!(a.iter(heap).eq(x.iter().copied()));
        assert_eq!((a.len(heap), a.is_empty(heap)), (x.len(), x.is_empty()));
        assert_eq!(a.contains(number + 1, heap), x.contains(&(number + 1)));
        assert_eq!(
            (a.is_superset(b, heap), a.is_disjoint(b, heap)),
            (x.is_superset(y), x.is_disjoint(y))
        );
    });
}

#[test]
fn a_number_that_is_too_large_for_the_world_changes_nothing() {
    let (world, mut set) = (&mut World::new(), BitSet::new());
    assert!(set.try_insert(u32::MAX, world).is_err());
    assert!(!set.remove(u32::MAX, world) && !set.contains(u32::MAX, world));
    assert_eq!(world.packed_size(), 0);
}
