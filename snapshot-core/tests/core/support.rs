//! What several tests need.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::RngExt;
use snapshot_core::{Rng, World};

/// Runs `case` with each seed below `count`, and names the one that fails. For a longer search,
/// `SNAPSHOT_TEST_FACTOR` multiplies the count.
pub fn each_seed(count: u64, case: impl Fn(&mut Rng)) {
    let factor = std::env::var("SNAPSHOT_TEST_FACTOR").map_or(1, |it| it.parse().unwrap());
    for seed in 0..count * factor {
        let result = catch_unwind(AssertUnwindSafe(|| case(&mut Rng::new(seed))));
        assert!(result.is_ok(), "seed {seed} failed");
    }
}

/// A number below `end`, or zero if that is zero.
pub fn below(end: usize, rng: &mut Rng) -> usize {
    rng.random_range(0..end.max(1))
}

/// A text that is about as often inline as in a block.
pub fn words(rng: &mut Rng) -> String {
    (0..below(20, rng)).map(|_| ['a', 'b', 'c', 'é', '字', '🐺'][below(6, rng)]).collect()
}

pub fn reloaded(world: &World) -> World {
    World::from_bytes(&world.to_bytes()).expect("whatever saves, loads")
}

#[track_caller]
pub fn assert_same(a: &mut World, b: &mut World) {
    assert!(a.to_bytes() == b.to_bytes(), "the bytes differ");
    assert_eq!(a.checksum(), b.checksum());
    assert_eq!(a.packed_size(), b.packed_size());
}

/// A loaded world remembers no hashes, so this also holds the checksum against one from scratch.
#[track_caller]
pub fn assert_reloads(world: &mut World) {
    assert_same(&mut reloaded(world), world);
}

/// Now and then, carries on in a loaded copy or in a copy that was brought up to date.
pub fn relocate(world: &mut World, spare: &mut World, rng: &mut Rng) {
    match below(64, rng) {
        0 => {
            assert_reloads(world);
            *world = reloaded(world);
        }
        1..=8 => {
            spare.clone_from(world);
            std::mem::swap(world, spare);
        }
        _ => {}
    }
}

/// Checks that the world's blocks are all reachable, by tracing a copy.
#[track_caller]
pub fn assert_no_garbage(world: &World) {
    let mut traced = world.clone();
    traced.collect_now();
    assert_eq!(traced.packed_size(), world.packed_size(), "something was not freed at once");
}

#[track_caller]
pub fn panic_of<R>(run: impl FnOnce() -> R) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(run)) else { panic!("it did not panic") };
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other.downcast_ref::<&str>().expect("a message").to_string(),
    }
}
