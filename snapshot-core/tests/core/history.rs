//! Equal histories give equal worlds, whatever was copied, restored or loaded on the way.

use rand::RngExt;
use snapshot_core::{Image, List, Rng, Snapshot, World};

use crate::game::{Body, Terrain, step};
use crate::support::{assert_reloads, assert_same, below, each_seed, reloaded};

/// A world or an image, and the ticks that led to it.
#[derive(Default)]
struct Timeline<T> {
    state: T,
    ticks: Vec<u64>,
}

/// The same ticks in a world that is never copied, loaded or hashed.
fn straight(start: fn() -> World, ticks: &[u64], scale: usize) -> World {
    let mut world = start();
    ticks.iter().for_each(|&tick| step(&mut world, tick, scale));
    world
}

fn wander(start: fn() -> World, scale: usize, moves: usize, rng: &mut Rng) {
    let mut worlds = [(); 3].map(|()| Timeline { state: start(), ticks: Vec::new() });
    let mut images = [(); 4].map(|()| Timeline { state: start().snapshot(), ticks: Vec::new() });
    for _ in 0..moves {
        worlds.swap(0, below(8, rng).saturating_sub(5));
        images.swap(0, below(4, rng));
        let ([world, other, _], [image, second, ..]) = (&mut worlds, &mut images);
        match below(24, rng) {
            0..=11 => {
                world.ticks.push(rng.random());
                step(&mut world.state, world.ticks[world.ticks.len() - 1], scale);
            }
            12..=15 => {
                world.state.snapshot_into(&mut image.state);
                image.ticks.clone_from(&world.ticks);
                assert!(image.state.to_bytes() == world.state.to_bytes(), "a snapshot differs");
            }
            16..=18 => {
                world.state.restore(&image.state);
                world.ticks.clone_from(&image.ticks);
                assert!(image.state.to_bytes() == world.state.to_bytes(), "a restore differs");
            }
            19 => {
                other.state.clone_from(&world.state);
                other.ticks.clone_from(&world.ticks);
                second.state.clone_from(&image.state);
                second.ticks.clone_from(&image.ticks);
            }
            20 => world.state = reloaded(&world.state),
            _ => assert_reloads(&mut world.state),
        }
    }
    for Timeline { state, ticks } in &mut worlds {
        assert_same(state, &mut straight(start, ticks, scale));
    }
    for Timeline { state, ticks } in &images {
        worlds[0].state.restore(state);
        assert_same(&mut worlds[0].state, &mut straight(start, ticks, scale));
    }
}

#[test]
fn small_worlds_equal_their_straight_runs() {
    each_seed(8, |rng| wander(World::new, 40, 400, rng));
}

#[test]
fn worlds_of_many_pages_equal_their_straight_runs() {
    each_seed(2, |rng| wander(World::new, 8_000, 150, rng));
}

#[test]
fn mapped_worlds_equal_their_straight_runs() {
    fn large() -> World {
        let mut world = World::new();
        (0..50_000).for_each(|_| _ = world.spawn(Body::default()));
        let tiles = List::from_items(0..600_000, &mut world);
        world.spawn(Terrain(tiles));
        world
    }
    each_seed(1, |rng| wander(large, 100_000, 30, rng));
}

#[test]
fn a_ring_of_images_rolls_back_to_the_same_ticks() {
    each_seed(1, |rng| {
        let (mut world, mut ring) = (World::new(), [(); 8].map(|()| Image::default()));
        let (mut confirmed, inputs) = (World::new(), rng.random::<u32>());
        let input = |tick: usize| u64::from(inputs) + tick as u64;
        for tick in 0..100 {
            world.snapshot_into(&mut ring[tick % 8]);
            step(&mut world, rng.random(), 3_000);
            world.checksum();
            let from = tick.saturating_sub(below(8, rng));
            world.restore(&ring[from % 8]);
            for again in from..=tick {
                world.snapshot_into(&mut ring[again % 8]);
                step(&mut world, input(again), 3_000);
            }
            step(&mut confirmed, input(tick), 3_000);
            assert_eq!(world.checksum(), confirmed.checksum(), "at tick {tick}");
        }
        assert_same(&mut world, &mut confirmed);
    });
}

#[test]
fn threads_copy_one_world_at_once() {
    let mut world = straight(World::new, &Vec::from_iter(0..40), 3_000);
    let mut copies = [(); 4].map(|()| World::new());
    for tick in 40..60 {
        step(&mut world, tick, 3_000);
        std::thread::scope(|scope| {
            copies.iter_mut().for_each(|copy| _ = scope.spawn(|| copy.clone_from(&world)));
        });
        copies.iter_mut().for_each(|copy| assert_same(copy, &mut world));
    }
}

#[test]
fn the_checksum_sees_every_value_and_its_place() {
    #[derive(Snapshot)]
    struct Pair(u64, u64);

    let mut world = World::new();
    let pairs: Vec<_> = (0..100).map(|_| world.spawn(Pair(0, 0))).collect();
    let mut lists = [10, 1_000].map(|len| List::from_items(vec![0_u32; len], &mut world));
    let empty = world.snapshot();
    let mut seen = std::collections::HashSet::from([world.checksum()]);
    let mut differs = |world: &mut World| {
        assert!(seen.insert(world.checksum()));
        world.restore(&empty);
    };
    for pair in pairs {
        world[pair].1 = 1;
        differs(&mut world);
    }
    for list in &mut lists {
        for index in 0..list.len(&world) {
            list.set(index, 1, &mut world);
            differs(&mut world);
        }
    }
}

#[test]
fn every_nan_packs_alike() {
    let [mut a, mut b] = [f32::NAN, -f32::from_bits(0x7f80_0001)].map(|nan| {
        let mut world = World::new();
        world.spawn(nan);
        world
    });
    assert_same(&mut a, &mut b);
    assert!(reloaded(&b).single::<f32>().unwrap().is_nan());
}
