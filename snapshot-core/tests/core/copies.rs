//! Deep clones and prefabs.

use snapshot_core::{Handle, List, Map, Owned, Snapshot, Text, World};

use crate::support::{assert_no_garbage, assert_reloads, panic_of};

#[derive(Snapshot)]
struct Turret {
    ship: Handle<Ship>,
    ammo: List<u8>,
}

#[derive(Snapshot, Default)]
struct Ship {
    name: Text,
    turrets: List<Owned<Turret>>,
    cargo: Map<Text, List<u32>>,
    escort: Handle<Ship>,
}

const NAME: &str = "a name that needs a block";

fn build(world: &mut World) -> Handle<Ship> {
    let escort = world.spawn(Ship::default());
    let ship = world.spawn(Ship { escort, ..Ship::default() });
    let turret = Turret { ship, ammo: List::from_items([1, 2], world) };
    let turret = Owned::new(turret, world);
    let (objects, heap) = world.split();
    objects[ship].name.set(NAME, heap);
    objects[ship].turrets.push(turret, heap);
    for number in 0..20 {
        let key = Text::new(&format!("{NAME} {number}"), heap);
        objects[ship].cargo.insert(key, List::from_items([number], heap), heap);
    }
    ship
}

#[track_caller]
fn assert_whole(ship: Handle<Ship>, world: &World) {
    let turret = &world[world[ship].turrets.as_slice(world)[0].handle()];
    assert_eq!((turret.ship, turret.ammo.as_slice(world)), (ship, &[1, 2][..]));
    assert_eq!(world[ship].name.as_str(world), NAME);
    for number in 0..20 {
        let cargo = world[ship].cargo.get(format!("{NAME} {number}").as_str(), world);
        assert_eq!(cargo.unwrap().as_slice(world), [number]);
    }
}

#[test]
fn a_copy_outlives_its_original_and_shares_what_it_only_points_to() {
    let mut world = World::new();
    let ship = build(&mut world);
    let copy = world.spawn_copy(ship).unwrap();
    assert_eq!(world[copy].escort, world[ship].escort);
    world.despawn(ship);
    assert_whole(copy, &world);
    assert_eq!(world.spawn_copy(ship), None);
    assert_no_garbage(&world);
    assert_reloads(&mut world);
}

#[test]
fn a_prefab_leaves_its_other_handles_behind() {
    let (mut prefabs, mut world) = (World::new(), World::new());
    let prefab = build(&mut prefabs);
    let native = build(&mut world);
    let copy = world.spawn_copy_from(&prefabs, prefab).unwrap();
    assert_whole(copy, &world);
    assert_whole(native, &world);
    assert_eq!(world[copy].escort, Handle::DANGLING);
    assert_reloads(&mut world);
}

#[test]
fn a_value_is_cloned_with_all_that_it_owns() {
    let (mut world, mut other) = (World::new(), World::new());
    let ship = build(&mut world);
    let mut turrets = world.deep_clone(|world| &world[ship].turrets);
    assert_eq!(world.count::<Turret>(), 2);
    turrets.clear(&mut world);
    assert_eq!(world.count::<Turret>(), 1);

    let name = other.deep_clone_from(&world, &world[ship].name);
    assert_eq!(name.as_str(&other), NAME);

    let (objects, heap) = world.split();
    heap.deep_clone(&objects[ship].cargo).clear(heap);
    assert!(panic_of(|| heap.deep_clone(&objects[ship].turrets)).contains("World::deep_clone"));
    assert_whole(ship, &world);
}

#[test]
fn a_long_chain_is_copied_traced_and_freed_without_recursion() {
    #[derive(Snapshot)]
    struct Link(Option<Owned<Link>>);

    let mut world = World::new();
    let chain = (0..50_000).fold(None, |next, _| Some(Owned::new(Link(next), &mut world)));
    let head = world.spawn(Link(chain));
    world.spawn_copy(head);
    world.collect_now();
    assert_eq!(world.count::<Link>(), 100_002);
    world.despawn(head);
    assert_eq!(world.count::<Link>(), 50_001);
}
