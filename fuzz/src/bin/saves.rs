//! Damaged saves, with their hashes recomputed, in the build that wrote them.
#![no_main]
#![allow(dead_code, reason = "the modules are the core's tests'")]

#[path = "../../../snapshot-core/tests/core/game.rs"]
mod game;
#[path = "../../../snapshot-core/tests/core/support.rs"]
mod support;
#[path = "../../../snapshot-core/tests/saves/unsealed.rs"]
mod unsealed;

use std::sync::LazyLock;

use snapshot_core::{Loader, World};
use snapshot_fuzz::{LIMIT, head_len, inspect, plant, play};

static OTHER: LazyLock<Vec<u8>> = LazyLock::new(|| save(3));

fn save(seed: u64) -> Vec<u8> {
    let mut world = World::new();
    (0..2 + seed % 8).for_each(|tick| game::step(&mut world, 100 * seed + tick, 4));
    world.to_bytes()
}

libfuzzer_sys::fuzz_target!(
    init: plant((0..24).map(save).flat_map(|save| [unsealed::uncompressed(&save, 36), save])),
    |data: &[u8]| {
        let Some(head) = head_len(data) else { return };
        let mut bytes = data.to_vec();
        unsealed::reseal(&mut bytes, head);
        inspect(&bytes, &OTHER);
        if let Ok(loaded) = Loader::new().size_limit(LIMIT).load_bytes(&bytes) {
            play(loaded.world, |world| (0..3).for_each(|seed| game::step(world, seed, 4)));
        }
    }
);
