//! What safe code can do wrong. It stays memory-safe and deterministic, and whatever saves, loads.

use std::cell::Cell;

use rand::RngExt;
use snapshot_core::{Adapter, Handle, List, Map, Owned, Snapshot, Text, World};

use crate::game::{Unit, pick, step};
use crate::support::{assert_reloads, assert_same, below, each_seed, panic_of, reloaded};

/// Takes a unit, rolls that back, and spawns it too: its containers are now duplicated or stale.
fn duplicate_a_unit(world: &mut World, other: &mut World, seed: u64) {
    let image = other.snapshot();
    let unit = pick::<Unit>(other, &mut snapshot_core::Rng::new(seed));
    world.spawn(unit.and_then(|unit| other.take(unit)).unwrap_or_default());
    other.restore(&image);
}

#[test]
fn duplicated_stale_and_swapped_parts_stay_deterministic() {
    each_seed(6, |rng| {
        // Each pair does the same, but only the second is ever copied or loaded.
        let mut pairs = [(); 2].map(|()| [World::new(), World::new()]);
        let mut spare = World::new();
        for _ in 0..120 {
            let (choice, seed) = (below(12, rng), rng.random());
            for [world, other] in &mut pairs {
                match choice {
                    0 => std::mem::swap(world.split().1, other.split().1),
                    1 => std::mem::swap::<snapshot_core::Objects>(world, other),
                    2 => duplicate_a_unit(world, other, seed),
                    3 | 4 => duplicate_a_unit(world, &mut world.clone(), seed),
                    5 => _ = world.spawn(Unit::default()),
                    6 => _ = world.split().0.spawn(Unit::default(), other.split().1),
                    _ => step(world, seed, 50),
                }
            }
            let [[straight, _], [moved, _]] = &mut pairs;
            spare.clone_from(moved);
            std::mem::swap(moved, &mut spare);
            if below(8, rng) == 0 {
                *moved = reloaded(moved);
            }
            assert_same(straight, moved);
        }
    });
}

#[test]
fn a_stale_container_never_reads_another_type() {
    let mut world = World::new();
    let empty = world.snapshot();
    let mut flags = List::from_items([true], &mut world);
    world.restore(&empty);
    let text = Text::new("a text that needs a block", &mut world);
    world.restore(&empty);
    let bytes = List::from_items([0xff_u8; 40], &mut world);
    assert_eq!((flags.len(&world), text.as_str(&world)), (0, ""));
    flags.push(false, &mut world);
    flags.clear(&mut world);
    assert_eq!(bytes.as_slice(&world), [0xff; 40]);
}

#[test]
fn containers_and_objects_may_own_themselves() {
    #[derive(Snapshot, Default)]
    struct Knot(List<Knot>, Option<Owned<Knot>>);

    let mut world = World::new();
    let owned = Owned::new(Knot::default(), &mut world);
    let inner = owned.handle();
    let list = List::from_items([Knot::default()], &mut world);
    let root = world.spawn(Knot(list, Some(owned)));
    let [mut first, second] = [(); 2].map(|()| world.clone().take(root).unwrap());
    first.0.set(0, second, &mut world);
    world[inner] = first;

    let copy = world.spawn_copy(root).unwrap();
    world.collect_now();
    assert_reloads(&mut world);
    assert!(world.despawn(root) && world.despawn(copy));
    assert_eq!(world.count::<Knot>(), 0);
}

#[test]
fn an_element_is_put_back_wherever_the_heap_went() {
    snapshot_core::register!(List<List<u64>>);
    let mut world = World::new();
    let mut rows = List::from_items([List::new()], &mut world);
    panic_of(|| {
        rows.with(0, &mut world, |row, world| {
            row.extend(0..400_000_u64, world);
            panic!("after the heap has moved");
        })
    });
    assert_eq!(rows.as_slice(&world)[0].len(&world), 400_000);
    rows.with(0, &mut world, |_, world| *world = World::new());
    assert_eq!(world.packed_size(), 0);
}

#[test]
fn a_callback_that_panics_changes_nothing() {
    snapshot_core::register!(Map<u8, u8>);
    let world = &mut World::new();
    let mut list = List::from_items(0..20_u8, world);
    let mut map = Map::from_items((0..20_u8).zip(0..20_u8), world);
    let before = world.checksum();
    let fail_at_ten = |number: u8| if number == 10 { panic!("ten") } else { number };
    panic_of(|| list.extend((0..20).map(fail_at_ten), world));
    panic_of(|| list.retain(world, |number, _| fail_at_ten(*number) > 5));
    panic_of(|| map.retain(world, |key, _, _| fail_at_ten(*key) > 5));
    assert_eq!((world.checksum(), map.get(&3, world)), (before, Some(&3)));
}

thread_local! {
    /// The value at which `Moody` panics.
    static POISON: Cell<Option<usize>> = const { Cell::new(None) };
    static REFUSES: Cell<bool> = const { Cell::new(false) };
}

struct Moody;

impl Adapter<usize> for Moody {
    type Stored = u64;

    fn store(value: &usize) -> u64 {
        assert_ne!(POISON.get(), Some(*value));
        *value as u64
    }

    fn load(stored: u64) -> Option<usize> {
        (!REFUSES.get()).then_some(stored as usize)
    }
}

#[derive(Snapshot)]
struct Adapted(#[snapshot(with = Moody)] usize);

#[derive(Snapshot)]
struct Crate(List<Adapted>, Text, Owned<Adapted>);

fn adapted_world(world: &mut World) -> Handle<Crate> {
    (0..500).for_each(|value| _ = world.spawn(Adapted(value)));
    let list = List::from_items((500..1_000).map(Adapted), world);
    let text = Text::new("a text that needs a block", world);
    let owned = Owned::new(Adapted(0), world);
    world.spawn(Crate(list, text, owned))
}

#[test]
fn the_checksum_is_right_after_an_adapter_has_panicked() {
    for poison in [250, 750] {
        let mut world = World::new();
        adapted_world(&mut world);
        POISON.set(Some(poison));
        panic_of(|| world.checksum());
        POISON.set(None);
        assert_reloads(&mut world);
    }
}

#[test]
fn a_copy_that_an_adapter_refuses_leaves_no_half_behind() {
    let mut world = World::new();
    let original = adapted_world(&mut world);
    REFUSES.set(true);
    assert!(panic_of(|| world.spawn_copy(original)).contains("must load what it stores"));
    REFUSES.set(false);
    assert_eq!((world.count::<Crate>(), world.count::<Adapted>()), (1, 501));
    assert_reloads(&mut world);
}
