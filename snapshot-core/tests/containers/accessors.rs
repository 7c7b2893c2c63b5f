//! The small ways to reach one element.

use snapshot_core::{Grid, List, Map, Snapshot, SortedMap, World};

#[derive(Snapshot, Default)]
struct Shelves(List<u8>, Map<u8, u8>, SortedMap<u8, u8>);

#[test]
fn lists_and_maps_lend_the_element_that_was_asked_for() {
    let (heap, Shelves(mut list, mut map, mut sorted)) = (&mut World::new(), Shelves::default());
    assert_eq!(list.first_mut(heap), None);
    list.extend([1, 2], heap);
    *list.first_mut(heap).unwrap() = 9;
    assert_eq!(list.as_slice(heap), [9, 2]);

    map.extend([(5, 50), (3, 30)], heap);
    let (key, value) = map.get_index_mut(1, heap).unwrap();
    *value += key;
    assert_eq!(map.get_index_mut(2, heap), None);
    assert_eq!([3, 4].map(|key| map.get_key_value(&key, heap)), [Some((&3, &33)), None]);
    assert_eq!([3, 4].map(|key| map.entry(key, heap).is_vacant()), [false, true]);

    sorted.extend([(5, 50), (3, 30)], heap);
    assert_eq!([3, 4].map(|key| sorted.get_key_value(&key, heap)), [Some((&3, &30)), None]);
    assert_eq!([3, 4].map(|key| sorted.entry(key, heap).is_vacant()), [false, true]);
    assert_eq!((map.len(heap), sorted.len(heap)), (2, 2));
}

#[test]
fn a_grid_lends_its_rows_and_its_cells_beside_another_grid() {
    let heap = &mut World::new();
    let source = Grid::from_fn(2, 2, heap, |(x, y), _| (10 * y + x) as u8);
    let rows = [-1, 0, 1, 2].map(|y| source.view(heap).row(y));
    assert_eq!(rows, [None, Some(&[0, 1][..]), Some(&[10, 11][..]), None]);
    let mut turned = Grid::filled(2, 2, 0_u8, heap);
    turned.with_view(heap, |view, heap| {
        source.iter(heap).for_each(|((x, y), cell)| view[(y, x)] = *cell);
    });
    assert_eq!(turned.as_slice(heap), [0, 10, 1, 11]);
}
