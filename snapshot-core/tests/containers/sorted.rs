//! `SortedMap` and `SortedSet` against `BTreeMap` and `BTreeSet`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, RangeBounds};

use rand::RngExt;
use snapshot_core::{Heap, HeapMut, List, Rng, Snapshot, SortedMap, SortedSet, Text, World};

use crate::support::{assert_reloads, below, each_seed};
use crate::{against_model, consume, consume_all, delta_size, name};

#[derive(Snapshot, Default)]
struct Sorted {
    numbers: SortedMap<u32, u32>,
    texts: [SortedMap<Text, List<u32>>; 2],
    sets: [SortedSet<Text>; 2],
}

fn bound(rng: &mut Rng) -> Bound<u32> {
    let key = rng.random_range(0..6_000);
    [Bound::Included(key), Bound::Excluded(key), Bound::Unbounded][below(5, rng) / 2]
}

/// Takes from both ends at random until they meet.
fn assert_same_walk<T: PartialEq + std::fmt::Debug>(
    mut ours: impl DoubleEndedIterator<Item = T>,
    mut theirs: impl DoubleEndedIterator<Item = T>,
    rng: &mut Rng,
) {
    let forwards = [0.0, 0.5, 1.0][below(3, rng)];
    loop {
        let (a, b) = match rng.random_bool(forwards) {
            true => (ours.next(), theirs.next()),
            false => (ours.next_back(), theirs.next_back()),
        };
        assert_eq!(a, b);
        if a.is_none() {
            return assert!(ours.next().is_none() && ours.next_back().is_none());
        }
    }
}

fn change_one(
    map: &mut SortedMap<u32, u32>,
    model: &mut BTreeMap<u32, u32>,
    choice: usize,
    heap: &mut Heap,
    rng: &mut Rng,
) {
    let (key, value) = (rng.random_range(0..6_000), rng.random_range(0..100));
    let near = model.range(key..).next().map_or(key, |it| *it.0);
    match choice {
        0..=2 => assert_eq!(map.insert(key, value, heap), model.insert(key, value)),
        3 => {
            let ours = *map.entry(key, heap).and_modify(|it| *it += 1).or_insert(value);
            assert_eq!(ours, *model.entry(key).and_modify(|it| *it += 1).or_insert(value));
        }
        4 => assert_eq!(map.remove(&near, heap), model.remove(&near)),
        5 => assert_eq!(map.remove_entry(&key, heap), model.remove_entry(&key)),
        6 => assert_eq!(map.pop_first(heap), model.pop_first()),
        7 => assert_eq!(map.pop_last(heap), model.pop_last()),
        _ => map
            .get_mut(&near, heap)
            .into_iter()
            .chain(model.get_mut(&near))
            .for_each(|it| *it = value),
    }
    assert_eq!((map.get(&key, heap), map.len(heap)), (model.get(&key), model.len()));
}

#[test]
fn a_sorted_map_behaves_as_a_btree_map() {
    against_model(
        (4, 70),
        |Sorted { numbers: map, .. }, model: &mut BTreeMap<u32, u32>, heap, rng| {
            let (choice, range) = (below(11, rng), (bound(rng), bound(rng)));
            match choice {
                9 => {
                    map.retain(heap, |key, value, _| (key + value) % 9 != 0);
                    model.retain(|key, value| (key + *value) % 9 != 0);
                }
                10 => {
                    let drained = model.extract_if(.., |key, _| range.contains(key));
                    assert_eq!(map.drain_range(range, heap), Vec::from_iter(drained));
                }
                _ => (0..below(900, rng)).for_each(|_| change_one(map, model, choice, heap, rng)),
            }
            assert_same_walk(map.iter(heap), model.iter(), rng);
            assert_same_walk(
                map.range(range, heap),
                model.iter().filter(|it| range.contains(it.0)),
                rng,
            );
            assert_eq!(map.first_key_value(heap), model.first_key_value());
            assert_eq!(map.last_key_value(heap), model.last_key_value());
        },
    );
}

#[test]
fn texts_are_in_order_of_bytes_and_what_entries_own_is_freed() {
    type Model = [BTreeMap<String, Vec<u32>>; 2];
    against_model((4, 500), |Sorted { texts, .. }, models: &mut Model, heap, rng| {
        if below(20, rng) == 0 {
            texts.reverse();
            models.reverse();
        }
        let ([map, other], [model, other_model]) = (texts, models);
        let (key, value) = (name(below(150, rng)), rng.random_range(0..100));
        match below(100, rng) {
            0 => {
                map.merge(other, heap, |ours, mut theirs, heap| ours.append(&mut theirs, heap));
                for (key, values) in std::mem::take(other_model) {
                    model.entry(key).or_default().extend(values);
                }
            }
            1 => (map.append(other, heap), model.append(other_model)).0,
            2 => {
                map.retain_mut(heap, |_, list, heap| list.pop(heap).is_some());
                model.retain(|_, list| list.pop().is_some());
            }
            3..20 => assert_eq!(map.discard(key.as_str(), heap), model.remove(&key).is_some()),
            20..30 => {
                map.set(Text::new(&key, heap), List::from_items([value], heap), heap);
                model.insert(key.clone(), vec![value]);
            }
            _ => {
                map.entry_str(&key, heap).with(|list, heap| list.push(value, heap));
                model.entry(key.clone()).or_default().push(value);
            }
        }
        let ours = map.iter(heap).map(|(key, list)| (key.as_str(heap), list.as_slice(heap)));
        assert!(ours.eq(model.iter().map(|(key, list)| (key.as_str(), list.as_slice()))));
        assert_eq!(map.range(key.as_str().., heap).count(), model.range(key..).count());
    });
}

#[test]
fn a_sorted_set_behaves_as_a_btree_set() {
    against_model(
        (4, 400),
        |Sorted { sets, .. }, models: &mut [BTreeSet<String>; 2], heap, rng| {
            sets.reverse();
            models.reverse();
            let ([a, b], [x, y], key) = (sets, models, name(below(120, rng)));
            match below(80, rng) {
                0 => (a.union_with(b, heap), x.extend(y.iter().cloned())).0,
                1 => (a.intersect_with(b, heap), x.retain(|key| y.contains(key))).0,
                2 => (a.difference_with(b, heap), x.retain(|key| !y.contains(key))).0,
                3 => (a.append(b, heap), x.append(y)).0,
                4 => assert_eq!(a.pop_first(heap).map(|it| consume(it, heap)), x.pop_first()),
                5 => assert_eq!(a.pop_last(heap).map(|it| consume(it, heap)), x.pop_last()),
                6 => assert_eq!(
                    consume_all(a.drain_range(key.as_str().., heap), heap),
                    Vec::from_iter(x.split_off(&key))
                ),
                7..15 => assert_eq!(a.remove(key.as_str(), heap), x.remove(&key)),
                _ => assert_eq!(a.insert(Text::new(&key, heap), heap), x.insert(key)),
            }
            let heap = &*heap;
            assert!(a.union(b, heap).map(|it| it.as_str(heap)).eq(x.union(y)));
            assert!(a.intersection(b, heap).map(|it| it.as_str(heap)).eq(x.intersection(y)));
            assert!(a.difference(b, heap).map(|it| it.as_str(heap)).eq(x.difference(y)));
            assert!(
                a.symmetric_difference(b, heap)
                    .map(|it| it.as_str(heap))
                    .eq(x.symmetric_difference(y))
            );
            assert_eq!(
                (a.is_subset(b, heap), a.is_disjoint(b, heap)),
                (x.is_subset(y), x.is_disjoint(y))
            );
            assert_eq!(a.last(heap).map(|it| it.as_str(heap)), x.last().map(String::as_str));
        },
    );
}

fn scattered(count: u32, world: &mut World) -> snapshot_core::Handle<Sorted> {
    let entries = (0..count).map(|it| (it.wrapping_mul(0x9e37_79b1), it));
    let numbers = SortedMap::from_items(entries, world);
    world.spawn(Sorted { numbers, ..Sorted::default() })
}

#[test]
fn a_change_to_a_large_map_stays_small_and_its_history_is_fixed() {
    let mut world = World::new();
    let sorted = scattered(20_000, &mut world);
    for key in (0..30_u32).map(|it| it.wrapping_mul(0x9e37_79b1)) {
        let size = delta_size(&mut world, |world| {
            world.with(sorted, |it, heap| {
                (it.numbers.discard(&key, heap), it.numbers.insert(!key, 0, heap))
            });
        });
        assert!(size < 1_000, "{size}");
    }
    world.with(sorted, |it, heap| it.numbers.retain(heap, |_, value, _| value % 4 == 0));
    assert_eq!(world.checksum().to_string(), "9c7a153788a14f69");
}

#[test]
fn at_the_size_limit_an_insert_changes_nothing_and_removal_still_works() {
    let mut world = World::new();
    let sorted = scattered(2_000, &mut world);
    world.set_size_limit(world.packed_size() + 300);
    let mut refused = 0;
    for key in 0..100 {
        let before = world.checksum();
        if world.with(sorted, |it, heap| it.numbers.try_insert(key, 0, heap)).unwrap().is_err() {
            assert_eq!(world.checksum(), before);
            refused += 1;
        }
        assert!(world.packed_size() <= world.size_limit());
    }
    assert!(refused > 0);
    world.set_size_limit(0);
    let popped =
        world.with(sorted, |it, heap| std::iter::from_fn(|| it.numbers.pop_first(heap)).count());
    assert_eq!(popped, Some(2_000 + 99 - refused));
}

#[test]
fn maps_that_share_or_have_lost_their_nodes_never_panic_or_hang() {
    each_seed(6, |rng| {
        let mut world = World::new();
        let first = scattered(1_500, &mut world);
        let twin = world.clone().take(first).unwrap();
        let both = [first, world.spawn(twin)];
        for _ in 0..3_000 {
            world.with(both[below(2, rng)], |Sorted { numbers: map, .. }, heap| {
                match below(200, rng) {
                    0 => _ = (map.iter(heap).count(), map.iter(heap).rev().count()),
                    1 => map.for_each_mut(heap, |_, value, _| *value = 0),
                    2..90 => _ = map.insert(rng.random(), 0, heap),
                    90..150 => _ = map.pop_first(heap),
                    _ => _ = map.pop_last(heap),
                }
            });
        }
        assert_reloads(&mut world);
        let mut lost = world.take(first).unwrap().numbers;
        let twin = world.take(both[1]);
        world.discard(twin);
        world.collect_now();
        assert_eq!((lost.len(&world), lost.iter(&world).count()), (0, 0));
        lost.insert(1, 1, &mut world);
        assert_eq!(lost.len(&world), 1);
    });
}
