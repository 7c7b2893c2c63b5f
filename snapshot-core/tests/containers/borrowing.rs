//! The forms that lend objects with the heap or the world, and end owned objects at once.

use snapshot_core::{
    Deque, Handle, InlineList, List, Map, Owned, Set, Snapshot, SortedMap, SortedSet, Timers, World,
};

use crate::support::{assert_no_garbage, panic_of};

#[derive(Snapshot)]
struct Hut(u32, List<u8>);

#[derive(Snapshot, Default)]
struct Town {
    list: List<Owned<Hut>>,
    deque: Deque<Owned<Hut>>,
    map: Map<u32, Owned<Hut>>,
    sorted: SortedMap<u32, Owned<Hut>>,
}

fn hut(number: u32, world: &mut World) -> Owned<Hut> {
    let stock = List::from_items([1], world);
    Owned::new(Hut(number, stock), world)
}

fn town(world: &mut World) -> Handle<Town> {
    let town = world.spawn(Town::default());
    world.with_field(
        town,
        |it| it,
        |town, world| {
            for number in 0..4 {
                town.list.push(hut(number, world), world);
                town.deque.push_back(hut(number, world), world);
                town.map.set(number, hut(number, world), world);
                town.sorted.set(number, hut(number, world), world);
            }
        },
    );
    town
}

#[test]
fn each_way_to_demolish_ends_the_object_at_once() {
    let ways: [fn(&mut Town, &mut World); 10] = [
        |it, world| it.list.discard(1, world),
        |it, world| it.list.swap_remove(1, world).despawn(world),
        |it, world| it.list.retain(world, |hut, world| world[hut.handle()].0 != 1),
        |it, world| it.list.retain_mut(world, |hut, world| world[hut.handle()].0 != 1),
        |it, world| it.list.dedup_by_key(world, |hut, world| world[hut.handle()].0.max(1)),
        |it, world| _ = it.deque.discard(1, world),
        |it, world| _ = it.map.discard(&1, world),
        |it, world| it.map.retain_mut(world, |key, _, _| *key != 1),
        |it, world| _ = it.sorted.discard(&1, world),
        |it, world| it.sorted.retain(world, |key, _, _| *key != 1),
    ];
    for way in ways {
        let mut world = World::new();
        let town = town(&mut world);
        world.with_field(town, |it| it, way);
        assert_eq!(world.count::<Hut>(), 15);
        assert_eq!(world.iter::<Hut>().filter(|(_, hut)| hut.0 == 1).count(), 3);
        assert_no_garbage(&world);
    }
}

#[test]
fn with_the_heap_alone_a_discarded_object_ends_at_the_next_collect() {
    let mut world = World::new();
    let town = town(&mut world);
    world.collect_now();
    world.with(town, |it, heap| it.list.discard(0, heap));
    world.collect();
    assert_eq!(world.count::<Hut>(), 15);
}

#[test]
fn a_field_is_put_back_after_a_panic_and_copies_own_their_objects() {
    let mut world = World::new();
    let (source, empty) = (town(&mut world), world.spawn(Town::default()));
    let list = world.take(source).unwrap().list;
    panic_of(|| {
        world.with_field(
            empty,
            |it| &mut it.list,
            |own, world| {
                own.copy_from(&list, world);
                panic!("after the copy")
            },
        )
    });
    world.collect_now();
    assert_eq!((world[empty].list.len(&world), world.count::<Hut>()), (4, 4));
    assert_eq!(world.with(source, |_, _| ()), None);
}

#[test]
fn objects_come_and_go_while_they_are_visited() {
    let mut world = World::new();
    let huts = [0, 1, 2, 3].map(|number| world.spawn(Hut(number, List::new())));
    let mut visited = Vec::new();
    world.for_each::<Hut>(|hut, world| {
        visited.push(world[hut].0);
        world.despawn(huts[2]);
        world.spawn(Hut(10, List::new()));
    });
    assert_eq!(visited, [0, 1, 3]);
    world.retain::<Hut>(|hut, _| hut.0 < 10);
    world.retain_mut::<Hut>(|hut, heap| (hut.1.push(7, heap), hut.0 > 0).1);
    assert!(world.iter::<Hut>().all(|(_, hut)| hut.1.as_slice(&world) == [7]));
    assert_eq!(huts.map(|hut| world.contains(hut)), [false, true, false, true]);
    assert_eq!(world.count::<Hut>(), 2);
    assert_no_garbage(&world);
}

/// This does not compile unless the compiler warns at each place.
#[test]
#[deny(unfulfilled_lint_expectations)]
fn dropping_what_was_removed_is_a_warning_and_still_leaves_the_object() {
    let mut world = World::new();
    let town = town(&mut world);
    world.with(town, |it, heap| {
        #[expect(unused_must_use)]
        it.list.pop(heap);
        #[expect(unused_must_use)]
        it.list.drain(..1, heap);
        #[expect(unused_must_use)]
        it.deque.pop_front(heap);
        #[expect(unused_must_use)]
        it.deque.remove(0, heap);
        #[expect(unused_must_use)]
        it.map.remove(&0, heap);
    });
    assert_eq!(world.count::<Hut>(), 16);
}

/// This does not compile unless the compiler warns at each place.
#[test]
#[deny(unfulfilled_lint_expectations)]
fn so_is_dropping_what_any_other_call_hands_back() {
    #[derive(Snapshot, Default)]
    struct Others(Timers<u8>, InlineList<u8, 4>, Set<u8>, SortedSet<u8>);
    let world = &mut World::new();
    let (town, mut it) = (town(world), Others::default());
    let timer = it.0.schedule(1, 1, world);
    it.1.extend([1, 2, 3, 4]);
    #[expect(unused_must_use)]
    it.0.cancel(timer, world);
    #[expect(unused_must_use)]
    it.0.pop_due(1, world);
    #[expect(unused_must_use)]
    it.1.pop();
    #[expect(unused_must_use)]
    it.1.remove(0);
    #[expect(unused_must_use)]
    it.1.swap_remove(0);
    #[expect(unused_must_use)]
    it.1.drain(..);
    #[expect(unused_must_use)]
    it.2.pop(world);
    #[expect(unused_must_use)]
    it.3.pop_first(world);
    #[expect(unused_must_use)]
    it.3.pop_last(world);
    #[expect(unused_must_use)]
    it.3.drain_range(0_u8..9, world);
    #[expect(unused_must_use)]
    world.take(town);
    assert_eq!(world.count::<Hut>(), 16);
}

#[test]
fn what_leaves_a_lent_field_outlives_its_object_and_the_rest_does_not() {
    let mut world = World::new();
    let (old, new) = (town(&mut world), world.spawn(Town::default()));
    world.with_field(
        old,
        |it| it,
        |town, world| {
            world.with(new, |it, heap| it.list.append(&mut town.list, heap));
            town.map.set(9, hut(9, world), world);
            world.despawn(old);
        },
    );
    assert!(world[new].list.iter(&world).map(|it| world[it.handle()].0).eq(0..4));
    assert_eq!(world.count::<Hut>(), 4);
    assert_no_garbage(&world);
}

#[test]
fn a_game_without_a_declared_version_is_warned_of_an_owner_whose_object_was_dropped() {
    #[derive(Snapshot)]
    struct Camp(Owned<Hut>);
    let mut world = World::new();
    let camp = Camp(hut(0, &mut world));
    world.spawn(camp);
    let loader = snapshot_core::Loader::new().migrate(|it| it.drop_type("Hut"));
    let loaded = loader.load_bytes(&world.to_bytes()).unwrap();
    let warnings = loaded.migrations.iter().filter(|it| it.is_warning());
    assert!(warnings.map(|it| it.place()).eq(["Camp.0"]), "{:?}", loaded.migrations);
    assert_eq!(loaded.world.verify()[0].kind, snapshot_core::ProblemKind::Lost);
}
