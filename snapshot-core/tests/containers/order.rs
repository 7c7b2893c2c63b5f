//! Ordered containers stay in order through copies and panics, and their order hides nothing.

use snapshot_core::{
    Handle, InlineList, List, Loader, Owned, PriorityQueue, Snapshot, SortedMap, SortedSet, World,
};

use crate::support::panic_of;

#[derive(Snapshot)]
struct Unit(u32);

type Units = SortedSet<Handle<Unit>>;

#[derive(Snapshot)]
enum Orders {
    Wait,
    Guard(u8, InlineList<Option<Units>, 2>),
}

#[derive(Snapshot, Default)]
struct Squad {
    units: List<Owned<Unit>>,
    threat: SortedMap<Handle<Unit>, u32>,
    turns: PriorityQueue<(u8, Handle<Unit>)>,
    orders: List<[Orders; 2]>,
}

/// Enough for a tree of several nodes.
const UNITS: u32 = 100;

fn squad(world: &mut World) -> Squad {
    let (mut squad, mut guards) = (Squad::default(), Units::new());
    for number in 0..UNITS {
        let unit = Owned::new(Unit(number), world);
        squad.threat.set(unit.handle(), number, world);
        squad.turns.push((0, unit.handle()), world);
        guards.insert(unit.handle(), world);
        squad.units.push(unit, world);
    }
    let guards = [None, Some(guards)].into_iter().collect();
    squad.orders.push([Orders::Wait, Orders::Guard(1, guards)], world);
    squad
}

#[track_caller]
fn assert_in_order(mut squad: Squad, world: &mut World) {
    let mut units = Vec::from_iter(squad.units.iter(world).map(Owned::handle));
    assert!(units.iter().all(|unit| squad.threat.get(unit, world) == Some(&world[*unit].0)));
    units.sort_unstable();
    let [_, Orders::Guard(_, guards)] = &squad.orders.as_slice(world)[0] else { panic!() };
    assert!(guards[1].as_ref().unwrap().iter(world).eq(&units));
    let turns = std::iter::from_fn(|| squad.turns.pop(world));
    assert!(turns.map(|(_, unit)| unit).eq(units.into_iter().rev()));
}

#[test]
fn each_kind_of_copy_sorts_keys_by_their_new_handles() {
    let (world, other) = (&mut World::new(), &mut World::new());
    let original = squad(world);
    assert_in_order(other.deep_clone_from(world, &original), other);
    // No program registers this tuple.
    let pair = (7_u8, original);
    assert_in_order(other.deep_clone_from(world, &pair).1, other);

    let original = world.spawn(pair.1);
    assert_in_order(world.deep_clone(|world| &world[original]), world);
    let copy = world.spawn_copy(original).unwrap();
    assert_in_order(world.take(copy).unwrap(), world);
    let copy = other.spawn_copy_from(world, original).unwrap();
    assert_in_order(other.take(copy).unwrap(), other);

    let (squads, mut copies) = (List::from_items([squad(world)], world), List::new());
    copies.copy_from(&squads, world);
    assert_in_order(copies.pop(world).unwrap(), world);
    assert_in_order(world.take(original).unwrap(), world);
}

#[test]
fn keys_that_a_copy_has_made_equal_survive_a_migration() {
    let (mut source, mut world, mut squad) = (World::new(), World::new(), Squad::default());
    for number in 0..UNITS {
        squad.threat.set(source.spawn(Unit(number)), number, &mut source);
    }
    let squad = source.spawn(squad);
    let copy = world.spawn_copy_from(&source, squad).unwrap();
    let loader = Loader::new().migrate(|it| it.drop_type("Anything"));
    let world = loader.load_bytes(&world.to_bytes()).unwrap().world;
    let mut threats = Vec::from_iter(world[copy].threat.iter(&world).map(|(_, it)| *it));
    threats.sort_unstable();
    assert!(threats.into_iter().eq(0..UNITS));
}

#[test]
fn a_queue_is_in_order_after_a_panic_among_its_items() {
    let heap = &mut World::new();
    let mut queue = PriorityQueue::from_items([9_u32, 8, 7, 6], heap);
    panic_of(|| {
        queue.retain_mut(heap, |item, _| {
            assert_eq!(*item, 9, "the second item");
            *item = 0;
            true
        });
    });
    assert!(std::iter::from_fn(|| queue.pop(heap)).eq([8, 7, 6, 0]));
}

#[test]
fn an_order_may_not_depend_on_a_field_that_clients_do_not_see() {
    #[derive(Snapshot, PartialEq, Eq, PartialOrd, Ord)]
    struct Bid {
        #[snapshot(server_only)]
        amount: u32,
    }
    #[derive(Snapshot)]
    struct Spot {
        #[snapshot(quantize = 0.5)]
        x: f32,
    }
    impl snapshot_core::Compare for Spot {
        fn compare(&self, other: &Self, _: &snapshot_core::Heap) -> std::cmp::Ordering {
            self.x.total_cmp(&other.x)
        }
    }
    #[derive(Snapshot, Default)]
    struct Ranked(SortedSet<Bid>);
    #[derive(Snapshot, Default)]
    struct Queued(PriorityQueue<(u8, Option<Bid>)>);
    #[derive(Snapshot, Default)]
    struct Placed(SortedMap<Spot, u8>);
    #[derive(Snapshot, Default)]
    struct ByBidder(SortedMap<u8, Bid>);

    let mut world = World::new();
    for (message, field) in [
        (panic_of(|| world.spawn(Ranked::default())), "`Bid.amount`"),
        (panic_of(|| world.spawn(Queued::default())), "`Bid.amount`"),
        (panic_of(|| world.spawn(Placed::default())), "`Spot.x`"),
    ] {
        assert!(message.contains(field) && message.contains("a map's value"), "{message}");
    }
    world.spawn(ByBidder::default());
}
