//! Damaged deltas whose checksum is taken on trust. The first byte chooses the base.
#![no_main]
#![allow(dead_code, reason = "the modules are the core's tests'")]

#[path = "../../../snapshot-core/tests/core/game.rs"]
mod game;
#[path = "../../../snapshot-core/tests/core/support.rs"]
mod support;

use std::sync::LazyLock;

use snapshot_core::{DeltaCodec, World};
use snapshot_fuzz::{LIMIT, plant, play};

/// The states of one game, three ticks apart.
static STATES: LazyLock<Vec<World>> = LazyLock::new(|| {
    let mut world = World::new();
    let state = |number: u64| {
        (0..3).for_each(|tick| game::step(&mut world, 3 * number + tick, 6));
        world.checksum();
        world.clone()
    };
    (0..16).map(state).collect()
});

fn seed((base, result): (usize, usize)) -> Vec<u8> {
    let delta = DeltaCodec::new().encode(&mut STATES[base].clone(), &mut STATES[result].clone());
    [&[base as u8], &delta[..]].concat()
}

libfuzzer_sys::fuzz_target!(
    init: plant((1..16).flat_map(|it| [(it - 1, it), (it, it - 1), (it, it / 2)]).map(seed)),
    |data: &[u8]| {
        let Some((&number, delta)) = data.split_first() else { return };
        let Some(mut world) = STATES.get(usize::from(number)).cloned() else { return };
        let before = world.checksum();
        match DeltaCodec::new().size_limit(LIMIT).apply(&mut world, delta) {
            Ok(()) => play(world, |world| (0..3).for_each(|seed| game::step(world, seed, 4))),
            Err(_) => assert_eq!(world.checksum(), before),
        }
    }
);
