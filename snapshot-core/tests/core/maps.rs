//! `Map` and `Set` against a `Vec` of entries for their order, and std's maps for their content.

use std::collections::{HashMap, HashSet};

use snapshot_core::{InlineText, Key, List, Map, Set, Snapshot, Text, World};

use crate::support::{assert_no_garbage, below, each_seed, reloaded, relocate};

#[derive(Snapshot, Key, Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Place {
    Nowhere,
    Tile(i8, Option<u16>),
    Room { floors: [u8; 2] },
}

#[derive(Snapshot, Default)]
struct Maps {
    map: Map<Text, List<u32>>,
    set: Set<Place>,
    counts: Map<InlineText<8>, u8>,
}

#[test]
fn a_map_behaves_as_a_hash_map_in_order_of_insertion() {
    each_seed(10, |rng| {
        let (mut world, mut spare) = (World::new(), World::new());
        let holder = world.spawn(Maps::default());
        let (mut model, mut order) = (HashMap::<String, Vec<u32>>::new(), Vec::<String>::new());
        let keys = [4, 16, 200][below(3, rng)];
        for value in 0..600 {
            let (objects, heap) = world.split();
            let (map, number) = (&mut objects[holder].map, below(keys, rng));
            let key = format!("{number:0$}", number % 30);
            let place = order.iter().position(|other| *other == key);
            match below(12, rng) {
                0..=3 => {
                    let old =
                        map.insert(Text::new(&key, heap), List::from_items([value], heap), heap);
                    let old = old.map(|mut old| old.drain(.., heap));
                    assert_eq!(old, model.insert(key.clone(), vec![value]));
                    order.extend(place.is_none().then(|| key.clone()));
                }
                4 | 5 => {
                    map.get_or_insert(Text::new(&key, heap), List::from_items([value], heap), heap);
                    model.entry(key.clone()).or_insert(vec![value]);
                    order.extend(place.is_none().then(|| key.clone()));
                }
                6..=8 => {
                    let old = map.remove(key.as_str(), heap).map(|mut old| old.drain(.., heap));
                    assert_eq!(old, model.remove(&key));
                    place.into_iter().for_each(|place| _ = order.swap_remove(place));
                }
                9 if value % 8 == 0 => {
                    map.retain(heap, |key, _, heap| key.len(heap) % 7 != number % 7);
                    order.retain(|key| key.len() % 7 != number % 7);
                    model.retain(|key, _| key.len() % 7 != number % 7);
                }
                10 if value % 50 == 0 => (map.clear(heap), model.clear(), order.clear()).0,
                _ => {
                    let found = map.with(key.as_str(), heap, |list, heap| list.push(value, heap));
                    assert_eq!(found, model.get_mut(&key).map(|list| list.push(value)));
                }
            }
            assert_eq!(map.contains_key(key.as_str(), heap), model.contains_key(&key));
            assert_eq!(map.len(heap), model.len());
            assert!(map.keys(heap).map(|key| key.as_str(heap)).eq(order.iter()));
            for (key, values) in &model {
                assert_eq!(map.get(key.as_str(), heap).unwrap().as_slice(heap), values);
            }
            relocate(&mut world, &mut spare, rng);
        }
        assert_no_garbage(&world);
    });
}

#[test]
fn a_set_of_derived_keys_behaves_as_a_hash_set() {
    each_seed(5, |rng| {
        let (mut world, mut spare, mut model) = (World::new(), World::new(), HashSet::new());
        let holder = world.spawn(Maps::default());
        let range = [2, 30][below(2, rng)];
        for _ in 0..1_500 {
            let (objects, heap) = world.split();
            let (set, a, b) = (&mut objects[holder].set, below(range, rng), below(range, rng));
            let key = match below(20, rng) {
                0 => Place::Nowhere,
                1..10 => Place::Tile(a as i8, (b as u16).checked_sub(1)),
                _ => Place::Room { floors: [a as u8, b as u8] },
            };
            assert_eq!(set.contains(&key, heap), model.contains(&key));
            match below(400, rng) {
                0 => {
                    set.retain(heap, |key, _| matches!(key, Place::Tile(..)));
                    model.retain(|key| matches!(key, Place::Tile(..)));
                }
                1..150 => assert_eq!(set.remove(&key, heap), model.remove(&key)),
                _ => assert_eq!(set.insert(key, heap), model.insert(key)),
            }
            assert_eq!(set.len(heap), model.len());
            relocate(&mut world, &mut spare, rng);
        }
        assert_eq!(HashSet::from_iter(world[holder].set.iter(&world).copied()), model);
    });
}

#[test]
fn values_change_in_place_and_inline_keys_are_found_by_str() {
    let mut world = World::new();
    let entries = (0..20).map(|number| (InlineText::new(&format!("k{}", number % 12)), number));
    let mut counts = Map::from_items(entries, &mut world);
    *counts.get_mut("k3", &mut world).unwrap() = 100;
    counts.values_mut(&mut world).for_each(|count| *count += 1);
    world.spawn(Maps { counts, ..Maps::default() });

    let world = reloaded(&world);
    let counts = &world.single::<Maps>().unwrap().counts;
    assert!(counts.values(&world).eq(&[13, 14, 15, 101, 17, 18, 19, 20, 9, 10, 11, 12]));
    assert_eq!(counts.get_index(3, &world), Some((&InlineText::new("k3"), &101)));
    assert_eq!((counts.get("k11", &world), counts.get("k12", &world)), (Some(&12), None));
}
