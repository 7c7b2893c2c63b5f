//! The size limit is reached at the same byte by every peer, and before anything changes.

use snapshot_core::limits::MAX_SIZE_LIMIT;
use snapshot_core::{Deque, List, Owned, SizeLimitError, Snapshot, Text, World};

use crate::game::{Body, Item, Unit};
use crate::support::{assert_reloads, assert_same, below, each_seed, panic_of, reloaded};

type Growth = fn(&mut World, &mut Unit, u16) -> Result<(), SizeLimitError>;

const LONG: &str = "a text that needs a block";

const GROWTHS: [Growth; 12] = [
    |world, _, _| world.try_spawn(Body::default()).map(drop),
    |world, _, _| Owned::try_new(7_u64, world).map(drop),
    |world, _, _| world.try_spawn_copy(world.handles::<Unit>()[0]).map(drop),
    |world, _, _| Text::try_new(LONG, world).map(drop),
    |world, unit, _| unit.name.try_push_str("more", world),
    |world, unit, _| unit.bag.try_push(Item::Coin, world),
    |world, unit, _| unit.bag.try_insert(0, Item::Coin, world),
    |world, unit, _| unit.bag.try_extend([Item::Coin, Item::Coin], world),
    |world, unit, key| unit.seen.try_insert(key, world).map(drop),
    |world, unit, _| unit.path.try_push_front((1, 2), world),
    |world, unit, _| unit.path.try_push_back((1, 2), world),
    |world, unit, _| unit.timers.try_schedule(5, 1, world).map(drop),
];

#[test]
fn growth_fails_exactly_when_it_would_pass_the_limit_and_changes_nothing() {
    each_seed(5, |rng| {
        let (mut world, limit) = (World::new(), 300 + below(3_000, rng) as u64);
        let name = Text::new(LONG, &mut world);
        world.spawn(Unit { name, ..Unit::default() });
        let mut unlimited = world.clone();
        world.set_size_limit(limit);
        let (mut unit, mut twin, mut refused) = (Unit::default(), Unit::default(), 0);
        for key in 0..400 {
            let (grow, before) = (GROWTHS[below(GROWTHS.len(), rng)], world.checksum());
            // After the first refusal it is above the limit, where an inline text may still grow.
            let allowed = limit.max(world.packed_size());
            if grow(&mut world, &mut unit, key).is_ok() {
                grow(&mut unlimited, &mut twin, key).unwrap();
                assert_eq!(world.packed_size(), unlimited.packed_size());
                assert!(world.packed_size() <= allowed);
                continue;
            }
            assert_eq!(world.checksum(), before);
            if refused == 0 {
                grow(&mut unlimited, &mut twin, key).unwrap();
                assert!(unlimited.packed_size() > limit, "it would have fitted");
                world.set_size_limit(unlimited.packed_size());
                grow(&mut world, &mut unit, key).unwrap();
                world.set_size_limit(limit);
            }
            refused += 1;
        }
        assert!(refused > 1);
        assert_reloads(&mut world);
    });
}

#[test]
fn the_limit_travels_with_images_and_saves() {
    let mut world = World::new();
    world.set_size_limit(1_000);
    let (mut loaded, mut restored) = (reloaded(&world), World::new());
    restored.restore(&world.snapshot());
    for world in [&mut world, &mut loaded, &mut restored] {
        while world.try_spawn(Body::default()).is_ok() {}
        assert!(panic_of(|| world.spawn(Body::default())).contains("size limit is 1000"));
    }
    assert_same(&mut world, &mut loaded);
    assert_same(&mut world, &mut restored);
    panic_of(|| world.set_size_limit(MAX_SIZE_LIMIT + 1));
}

#[test]
fn an_endless_iterator_meets_the_limit() {
    let mut world = World::new();
    world.set_size_limit(10_000);
    assert!(List::new().try_extend(std::iter::repeat(0_u8), &mut world).is_err());
    assert!(List::new().try_extend(std::iter::repeat(()), &mut world).is_err());
    assert_eq!(world.packed_size(), 0);
}

#[test]
fn a_full_world_can_still_be_emptied() {
    let mut world = World::new();
    let mut queue = Deque::from_items(0..100_u8, &mut world);
    world.set_size_limit(0);
    assert!(std::iter::from_fn(|| queue.pop_front(&mut world)).eq(0..100));
}

#[test]
fn garbage_alone_does_not_fill_a_world() {
    #[derive(Snapshot)]
    struct Sign(Text);

    let mut world = World::new();
    world.set_size_limit(1_000);
    let sign = world.spawn(Sign(Text::default()));
    for _ in 0..1_000 {
        world[sign].0 = Text::new(LONG, &mut world);
        world.collect();
    }
    assert_eq!(world[sign].0.as_str(&world), LONG);
}
