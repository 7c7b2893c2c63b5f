//! Damaged saves, with their hashes recomputed, in a later build that has a hook.
#![no_main]
#![allow(dead_code, reason = "the modules are the core's tests'")]

#[path = "../../../snapshot-core/tests/saves/later_build.rs"]
mod later_build;
#[path = "../../../snapshot-core/tests/saves/unsealed.rs"]
mod unsealed;

use snapshot_fuzz::{LIMIT, head_len, inspect, plant, play};

const SAVES: [&[u8]; 3] = [
    include_bytes!("../../../snapshot-core/tests/fixtures/format-1/game-v1.snap"),
    include_bytes!("../../../snapshot-core/tests/fixtures/format-1/banner-v1.snap"),
    include_bytes!("../../../snapshot-core/tests/fixtures/format-1/every-shape.snap"),
];

libfuzzer_sys::fuzz_target!(
    init: plant(SAVES.map(|save| unsealed::uncompressed(save, head_len(save).unwrap()))),
    |data: &[u8]| {
        let Some(head) = head_len(data) else { return };
        let mut bytes = data.to_vec();
        unsealed::reseal(&mut bytes, head);
        inspect(&bytes, SAVES[0]);
        let loader = later_build::loader().migrate(|it| it.drop_attachment("script"));
        let loader = loader.migrate(|it| it.drop_type("EveryShape")).size_limit(LIMIT);
        if let Ok(loaded) = loader.load_bytes(&bytes) {
            play(loaded.world, |world| _ = world.iter::<dyn later_build::Actor>().map(|it| it.1.threat()).max());
        }
    }
);
