//! A delta turns its base into its result exactly, or changes nothing.

use rand::RngExt;
use snapshot_core::{DeltaCodec, DeltaError, List, Rng, Set, Snapshot, World};

use crate::game::{Body, Terrain, Unit, step};
use crate::support::{assert_reloads, assert_same, below, each_seed, reloaded};

/// Sends `world` to a peer that has `base`, and returns the size of the delta.
#[track_caller]
fn send(base: &mut World, world: &mut World) -> usize {
    let (mut codec, mut peer) = (DeltaCodec::new(), reloaded(base));
    let delta = codec.encode(base, world);
    codec.apply(&mut peer, &delta).unwrap();
    assert_same(&mut peer, world);
    delta.len()
}

fn follow(scale: usize, rng: &mut Rng) {
    let (mut encoder, mut decoder) = (DeltaCodec::new(), DeltaCodec::new());
    let (mut world, mut result) = (World::new(), World::new());
    let mut history = [(); 4].map(|()| (World::new(), World::new()));
    for _ in 0..150 {
        match below(20, rng) {
            0 => world.clone_from(&history[below(4, rng)].0),
            1 => world = reloaded(&world),
            _ => (0..below(3, rng)).for_each(|_| step(&mut world, rng.random(), scale)),
        }
        let (base, peer) = &mut history[below(4, rng)];
        let delta = encoder.encode(base, &mut world);
        decoder.apply_into(peer, &delta, &mut result).unwrap();
        assert_same(&mut result, &mut world);
        let (base, peer) = &mut history[below(4, rng)];
        base.clone_from(&world);
        peer.clone_from(&result);
    }
    // Free lists, sizes and map indexes show only in what happens next.
    for tick in 0..20 {
        [&mut world, &mut result].into_iter().for_each(|world| step(world, tick, scale));
    }
    assert_same(&mut result, &mut world);
}

#[test]
fn a_peer_follows_through_old_bases_rollbacks_and_loads() {
    each_seed(5, |rng| follow(40, rng));
    each_seed(1, |rng| follow(5_000, rng));
}

#[test]
fn any_two_worlds_have_a_delta() {
    each_seed(15, |rng| {
        let [mut a, mut b] = [(); 2].map(|()| {
            let mut world = World::new();
            (0..below(60, rng)).for_each(|_| step(&mut world, rng.random(), 50));
            world
        });
        send(&mut a, &mut b);
    });
}

#[test]
fn every_float_and_integer_arrives_bit_for_bit() {
    #[derive(Snapshot)]
    struct Numbers(f32, f64, i8, u64, i128);

    let floats = [0.0, -0.0, 0.5, -3.25, 1e-42, 1e-320, 1e30, 3e38, 1e300, f64::INFINITY, f64::NAN];
    each_seed(300, |rng| {
        let (choices, mut world) = (1 + below(floats.len(), rng), World::new());
        let number = |rng: &mut Rng| {
            let [a, b] = [(); 2].map(|()| floats[below(choices, rng)] * (below(3, rng) + 1) as f64);
            Numbers(a as f32, b, rng.random(), rng.random::<u64>() >> below(64, rng), rng.random())
        };
        (0..below(6, rng)).for_each(|_| _ = world.spawn(number(rng)));
        let mut base = world.clone();
        world.iter_mut::<Numbers>().for_each(|(_, it)| *it = number(rng));
        (0..below(6, rng)).for_each(|_| _ = world.spawn(number(rng)));
        send(&mut base, &mut world);
    });
}

#[test]
fn the_size_follows_what_changed() {
    let mut world = World::new();
    let bodies: Vec<_> = (0..50_000).map(|_| world.spawn(Body::default())).collect();
    let tiles = List::from_items(0..100_000, &mut world);
    let terrain = world.spawn(Terrain(tiles));
    let mut base = world.clone();
    world.iter_mut::<Body>().for_each(|(_, body)| body.layer = 0);
    assert_eq!(send(&mut base, &mut world), 15);

    world[bodies[30_000]].layer = 1;
    world.despawn(bodies[7]);
    let (objects, heap) = world.split();
    objects[terrain].0.set(70_000, 0, heap);
    objects[terrain].0.push(1, heap);
    assert!(send(&mut base, &mut world) < 64);

    base.clone_from(&world);
    world.iter_mut::<Body>().for_each(|(_, body)| body.layer += 3);
    assert!(send(&mut base, &mut world) < 128);
}

#[test]
fn a_wrong_base_another_format_and_a_large_result_are_named() {
    let (mut codec, mut base, mut world) = (DeltaCodec::new(), World::new(), World::new());
    world.spawn(Terrain(List::new()));
    let tiles = List::from_items(vec![0; 100_000], &mut world);
    world.spawn(Terrain(tiles));
    let delta = codec.encode(&mut base, &mut world);
    assert_eq!(codec.apply(&mut world, &delta), Err(DeltaError::WrongBase));
    assert_eq!(codec.apply(&mut base, b"\x89SNAP"), Err(DeltaError::UnknownFormat(0x89)));
    let size = world.packed_size();
    let result = DeltaCodec::new().size_limit(size - 1).apply(&mut base, &delta);
    assert_eq!(result, Err(DeltaError::TooLarge(size - 1)));
    assert_eq!(DeltaCodec::new().size_limit(size).apply(&mut base, &delta), Ok(()));
}

#[test]
fn damage_is_an_error_and_leaves_the_world_and_the_codec_usable() {
    each_seed(3, |rng| {
        let (mut codec, mut world) = (DeltaCodec::new().size_limit(1 << 20), World::new());
        (0..40).for_each(|_| step(&mut world, rng.random(), 10));
        let mut base = world.clone();
        (0..4).for_each(|_| step(&mut world, rng.random(), 10));
        let (delta, mut peer) = (codec.encode(&mut base, &mut world), base.clone());
        for len in 0..delta.len() {
            assert!(codec.apply(&mut peer, &delta[..len]).is_err());
        }
        assert!(codec.apply(&mut peer, &[&delta[..], &[0]].concat()).is_err());
        for _ in 0..1500 {
            let mut damaged = delta.clone();
            damaged[below(delta.len(), rng)] ^= 1 << below(8, rng);
            // Now and then the damaged bits say the same in other words.
            let expected =
                if codec.apply(&mut peer, &damaged).is_ok() { &mut world } else { &mut base };
            assert_eq!(peer.checksum(), expected.checksum());
            peer.clone_from(&base);
        }
        codec.apply(&mut peer, &delta).unwrap();
        assert_reloads(&mut peer);
    });
}

#[test]
fn a_large_map_is_looked_up_after_its_keys_change() {
    let (mut codec, mut world) = (DeltaCodec::new(), World::new());
    let seen = Set::from_items(0..100, &mut world);
    let unit = world.spawn(Unit { seen, ..Unit::default() });
    let (mut base, mut peer) = (world.clone(), reloaded(&world));
    let (objects, heap) = world.split();
    objects[unit].seen.remove(&5, heap);
    objects[unit].seen.insert(500, heap);
    let delta = codec.encode(&mut base, &mut world);
    codec.apply(&mut peer, &delta).unwrap();
    let found = [5, 99, 500].map(|key| peer[unit].seen.contains(&key, &peer));
    assert_eq!(found, [false, true, true]);
}
