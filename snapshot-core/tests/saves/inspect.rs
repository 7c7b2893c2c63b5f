//! Diffs and `verify` name the object and the field.

use snapshot_core::{Handle, Heap, List, Loader, Map, Owned, Set, Snapshot, Text, World, diff};

use crate::later_build::fixture;

#[derive(Snapshot)]
enum Order {
    Hold,
    March { to: (i32, i32) },
}

#[derive(Snapshot)]
struct Flag(f32);

#[derive(Snapshot)]
struct Squad {
    name: Text,
    orders: List<Order>,
    ammo: Map<Text, u8>,
    seen: Set<u8>,
    flag: Owned<Flag>,
    ally: Option<Handle<Squad>>,
}

fn squad() -> (World, Handle<Squad>) {
    let mut world = World::new();
    let w = &mut world;
    let squad = Squad {
        name: Text::new("the first of the mountain", w),
        orders: List::from_items([Order::Hold, Order::March { to: (1, 2) }], w),
        ammo: Map::from_items([(Text::new("bolts", w), 3), (Text::new("nets", w), 1)], w),
        seen: Set::from_items([1, 2], w),
        flag: Owned::new(Flag(0.0), w),
        ally: None,
    };
    let squad = w.spawn(squad);
    (world, squad)
}

fn lines(before: &World, after: &World) -> Vec<String> {
    diff(before, after).iter().map(ToString::to_string).collect()
}

#[track_caller]
fn assert_diff(change: impl FnOnce(&mut Squad, &mut Heap), expected: &[&str]) {
    let (before, squad) = squad();
    let mut after = before.clone();
    let (objects, heap) = after.split();
    change(&mut objects[squad], heap);
    assert_eq!(lines(&before, &after), expected);
}

#[test]
fn a_diff_follows_containers_to_the_field() {
    assert_diff(|_, _| {}, &[]);
    assert_diff(
        |it, heap| it.orders.set(1, Order::March { to: (1, 5) }, heap),
        &["Squad 1v1 .orders[1].to.1: 2 → 5"],
    );
    assert_diff(
        |it, heap| it.orders.set(1, Order::Hold, heap),
        &["Squad 1v1 .orders[1]: March { to: (1, 2) } → Hold"],
    );
    assert_diff(
        |it, heap| it.orders.push(Order::Hold, heap),
        &["Squad 1v1 .orders[2]: added Hold"],
    );
    assert_diff(
        |it, heap| *it.ammo.get_mut("nets", heap).unwrap() = 0,
        &["Squad 1v1 .ammo[\"nets\"]: 1 → 0"],
    );
    assert_diff(
        |it, heap| _ = it.ammo.remove("bolts", heap),
        &["Squad 1v1 .ammo[\"bolts\"]: removed 3"],
    );
    assert_diff(
        |it, heap| it.name.push('s', heap),
        &["Squad 1v1 .name: \"the first of the mountain\" → \"the first of the mountains\""],
    );
    assert_diff(
        |it, heap| _ = it.seen.remove(&1, heap) && it.seen.insert(1, heap),
        &["Squad 1v1 .seen: in another order"],
    );
}

#[test]
fn keys_that_print_alike_are_no_difference() {
    let ((mut world, squad), mut other) = (squad(), World::new());
    (0..9).for_each(|_| _ = Text::new("a text that takes up a slot", &mut other));
    let (objects, heap) = world.split();
    for (count, key) in (0..).zip(["a long text of another world", "and a second one from there"]) {
        objects[squad].ammo.insert(Text::new(key, &mut other), count, heap);
    }
    let mut after = world.clone();
    after[world[squad].flag.handle()].0 = 7.0;
    assert_eq!(lines(&world, &after), ["Flag 0v1 .0: 0.0 → 7.0"]);
}

#[test]
fn a_diff_is_never_empty_when_checksums_differ() {
    let (before, squad) = squad();
    let mut after = before.clone();
    after[before[squad].flag.handle()].0 = -0.0;
    assert_eq!(lines(&before, &after), ["Flag 0v1 .0: 0.0 → -0.0"]);

    after.clone_from(&before);
    let passing = after.spawn(Flag(0.0));
    after.despawn(passing);
    let expected = ["world object slots: different, although every object is the same"];
    assert_eq!(lines(&before, &after), expected);
}

#[test]
fn saves_of_two_builds_are_compared_by_name() {
    let old = Loader::new().inspect(fixture("game-v1")).unwrap();
    let new = World::load(fixture("game-v1")).unwrap().to_bytes();
    let mut lines = Vec::new();
    old.diff_with(&Loader::new().inspect_bytes(&new).unwrap(), |it| {
        lines.push(it.to_string());
        std::ops::ControlFlow::Continue(())
    });
    assert!(lines.contains(&"Player 3v1 .gold: removed 12".to_owned()), "{lines:#?}");
    assert!(!lines.iter().any(|line| line.contains(".rival")), "{lines:#?}");
}

#[test]
fn verify_finds_lost_contents_and_stale_handles() {
    let (mut world, squad) = squad();
    assert_eq!(world.verify(), []);
    let orders = std::mem::take(&mut world[squad].orders);
    world.collect_now();
    world[squad].orders = orders;
    world[squad].ally = Handle::from_bits(squad.to_bits() + 1);
    let found: Vec<String> = world.verify().iter().map(ToString::to_string).collect();
    let stale = "Squad 1v1 .ally is a handle to an object that is gone";
    assert_eq!(found, ["Squad 1v1 .orders has lost its contents", stale]);
    assert_eq!(World::from_bytes(&world.to_bytes()).unwrap().checksum(), world.checksum());
}

#[test]
fn a_diff_ends_when_its_caller_has_seen_enough() {
    let (mut world, mut reported) = (World::new(), 0);
    (0..9_u8).for_each(|_| _ = world.spawn(snapshot_core::Rng::new(1)));
    snapshot_core::diff_with(&World::new(), &world, |_| {
        reported += 1;
        std::ops::ControlFlow::Break(())
    });
    assert_eq!(reported, 1);
}
