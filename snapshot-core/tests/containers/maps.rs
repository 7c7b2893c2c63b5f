//! The entry, bulk and set methods of `Map` and `Set`, against vectors in the same order.

use std::collections::HashSet;

use rand::RngExt;
use snapshot_core::{Heap, Map, Set, Snapshot, Text};

use crate::support::below;
use crate::{against_model, consume, name};

#[derive(Snapshot, Default)]
struct Keyed {
    maps: [Map<Text, u32>; 2],
    sets: [Set<Text>; 2],
}

type Entries = Vec<(String, u32)>;

fn value_of<'a>(model: &'a mut Entries, key: &str) -> &'a mut u32 {
    if !model.iter().any(|it| it.0 == key) {
        model.push((key.to_owned(), 0));
    }
    &mut model.iter_mut().find(|it| it.0 == key).unwrap().1
}

fn consume_entries(entries: impl IntoIterator<Item = (Text, u32)>, heap: &mut Heap) -> Entries {
    entries.into_iter().map(|(key, value)| (consume(key, heap), value)).collect()
}

#[test]
fn a_map_keeps_its_order_and_its_index_through_every_method() {
    against_model((8, 500), |Keyed { maps, .. }, models: &mut [Entries; 2], heap, rng| {
        maps.reverse();
        models.reverse();
        let ([map, other], [model, other_model]) = (maps, models);
        let (key, value) = (name(below(60, rng)), rng.random_range(1..9));
        let place = model.iter().position(|it| it.0 == key);
        match below(70, rng) {
            0 => {
                map.merge(other, heap, |ours, theirs, _| *ours += theirs);
                other_model.drain(..).for_each(|(key, value)| *value_of(model, &key) += value);
            }
            1 => {
                map.append(other, heap);
                other_model.drain(..).for_each(|(key, value)| *value_of(model, &key) = value);
            }
            2 => (map.sort_keys(heap), model.sort()).0,
            3 => (map.sort_by(heap, |a, b, _| a.1.cmp(b.1)), model.sort_by_key(|it| it.1)).0,
            4 => {
                map.retain_mut(heap, |_, it, _| (*it += 1, *it % 7 != 0).1);
                model.retain_mut(|it| (it.1 += 1, it.1 % 7 != 0).1);
            }
            5 => {
                let ours = consume_entries(map.extract_if(heap, |_, it, _| *it == value), heap);
                assert!(model.extract_if(.., |it| it.1 == value).eq(ours));
            }
            6 => assert_eq!(consume_entries(map.pop(heap), heap).pop(), model.pop()),
            7..11 => {
                assert_eq!(map.shift_remove(key.as_str(), heap), place.map(|it| model.remove(it).1))
            }
            11..15 => {
                // The key lives on in the other map.
                let (ours, theirs) =
                    (map.remove_entry(key.as_str(), heap), place.map(|it| model.swap_remove(it)));
                other.extend(ours, heap);
                theirs.into_iter().for_each(|(key, value)| *value_of(other_model, &key) = value);
            }
            15..20 => assert_eq!(
                map.discard(key.as_str(), heap),
                place.map(|it| model.swap_remove(it)).is_some()
            ),
            20..40 => {
                map.entry(Text::new(&key, heap), heap)
                    .and_modify(|it| *it += value)
                    .or_insert(value);
                *value_of(model, &key) += value;
            }
            _ => {
                (*map.entry_str(&key, heap).or_default() += value, *value_of(model, &key) += value)
                    .0
            }
        }
        assert!(
            map.iter(heap)
                .map(|it| (it.0.as_str(heap), *it.1))
                .eq(model.iter().map(|it| (&*it.0, it.1)))
        );
        for key in (0..60).map(name) {
            assert_eq!(
                map.get_index_of(key.as_str(), heap),
                model.iter().position(|it| it.0 == key)
            );
        }
    });
}

#[test]
fn set_operations_agree_with_a_hash_set() {
    against_model((4, 400), |Keyed { sets, .. }, models: &mut [HashSet<String>; 2], heap, rng| {
        sets.reverse();
        models.reverse();
        let ([a, b], [x, y], key) = (sets, models, name(below(40, rng)));
        match below(40, rng) {
            0 => (a.union_with(b, heap), *x = &*x | y).0,
            1 => (a.intersect_with(b, heap), *x = &*x & y).0,
            2 => (a.difference_with(b, heap), *x = &*x - y).0,
            3 => (a.append(b, heap), x.extend(y.drain())).0,
            4 => assert!((a.sort(heap), a.iter(heap).is_sorted_by_key(|it| it.as_str(heap))).1),
            5..8 => assert_eq!(a.shift_remove(key.as_str(), heap), x.remove(&key)),
            8..11 => {
                assert_eq!(a.take(key.as_str(), heap).map(|it| consume(it, heap)), x.take(&key))
            }
            _ => assert_eq!(a.insert(Text::new(&key, heap), heap), x.insert(key)),
        }
        let heap = &*heap;
        let assert_same = |ours: Vec<&Text>, theirs: HashSet<String>| {
            assert_eq!(ours.len(), theirs.len());
            assert_eq!(
                HashSet::from_iter(ours.iter().map(|it| it.as_str(heap).to_owned())),
                theirs
            );
        };
        assert_same(a.union(b, heap).collect(), &*x | y);
        assert_same(a.intersection(b, heap).collect(), &*x & y);
        assert_same(a.difference(b, heap).collect(), &*x - y);
        assert_same(a.symmetric_difference(b, heap).collect(), &*x ^ y);
        assert_eq!(
            (a.is_superset(b, heap), a.is_disjoint(b, heap)),
            (x.is_superset(y), x.is_disjoint(y))
        );
    });
}
