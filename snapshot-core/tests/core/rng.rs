//! The generator against another implementation of its algorithm.

use rand::{Rng as _, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use snapshot_core::{Rng, World};

use crate::support::reloaded;

#[test]
fn it_gives_the_published_sequence() {
    let state = [1_u64, 2, 3, 4].map(u64::to_le_bytes);
    let mut rng = Rng::from_seed(state.as_flattened().try_into().unwrap());
    let first = [(); 4].map(|()| rng.next_u64());
    assert_eq!(first, [41_943_041, 58_720_359, 3_588_806_011_781_223, 3_591_011_842_654_386]);
}

#[test]
fn it_agrees_with_rand_xoshiro() {
    for seed in [0, 1, 7, u64::MAX] {
        let (mut ours, mut theirs) = (Rng::new(seed), Xoshiro256PlusPlus::seed_from_u64(seed));
        for _ in 0..1_000 {
            assert_eq!((ours.next_u64(), ours.next_u32()), (theirs.next_u64(), theirs.next_u32()));
        }
        let mut bytes = [0; 11];
        ours.fill_bytes(&mut bytes);
        let words = [(); 2].map(|()| theirs.next_u64().to_le_bytes());
        assert_eq!(bytes, words.as_flattened()[..11]);
    }
}

#[test]
fn a_seed_of_zeros_still_gives_numbers() {
    assert_ne!(Rng::from_seed([0; 32]).next_u64(), 0);
}

#[test]
fn it_carries_on_after_a_restore_and_a_load() {
    let mut world = World::new();
    let rng = world.spawn(Rng::new(5));
    world[rng].next_u64();
    let (image, mut loaded) = (world.snapshot(), reloaded(&world));
    let next = world[rng].next_u64();
    world.restore(&image);
    assert_eq!([world[rng].next_u64(), loaded[rng].next_u64()], [next; 2]);
}
