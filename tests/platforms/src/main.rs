//! Prints checksums that must be the same on every platform. `.ci/platforms` compares them.
#![forbid(unsafe_code)]

use std::hint::black_box;

use demo_physics::Script;
use glam::{Affine3A, Mat2, Quat, Vec3A};
use snapshot_core::{Checksum, LoadError, Snapshot, World};

/// Written on x86_64 by `demo-physics run --bodies 100 --seed 3 --ticks 400 --save FILE`.
const SAVE: &[u8] = include_bytes!("../fixtures/demo.snap");

/// Values whose size, alignment or bits in memory depend on the platform.
#[derive(Snapshot)]
struct Awkward {
    simd: (u8, Vec3A, Quat, Mat2, Affine3A),
    wide: (u8, u64, u128),
    niche: Option<char>,
    nan: f32,
}

fn play(world: &mut World, ticks: u32) -> Checksum {
    (0..ticks).for_each(|_| drop(Script::play(world)));
    world.checksum()
}

fn report() -> Result<String, LoadError> {
    let mut game = Script::start(180, 3);
    play(&mut game, 500);
    let (image, save) = (game.snapshot(), game.to_bytes());
    let straight = play(&mut game, 100);
    game.restore(&image);
    assert_eq!(play(&mut game, 100), straight, "after a rollback");
    assert_eq!(play(&mut World::from_bytes(&save)?, 100), straight, "after a save and a load");

    let mut saved = World::from_bytes(SAVE)?;
    assert_eq!(demo_physics::tick(&saved), 400);
    let (loaded, continued) = (saved.checksum(), play(&mut saved, 300));

    let mut values = World::new();
    let simd = (1, Vec3A::new(2.0, 3.0, 4.0), Quat::IDENTITY, Mat2::IDENTITY, Affine3A::IDENTITY);
    let nan = black_box(0.0) / black_box(0.0);
    values.spawn(Awkward { simd, wide: (5, 6, 7), niche: None, nan });
    let values = values.checksum();
    Ok(format!("game={straight} loaded={loaded} continued={continued} values={values}"))
}

/// The standard output of wasm32 leads nowhere.
#[cfg(target_family = "wasm")]
#[wasm_bindgen::prelude::wasm_bindgen(js_namespace = console)]
extern "C" {
    fn log(line: &str);
}

#[cfg(not(target_family = "wasm"))]
fn log(line: &str) {
    println!("{line}");
}

fn main() -> Result<(), LoadError> {
    log(&report()?);
    Ok(())
}

#[test]
fn a_rollback_and_a_save_change_nothing_and_the_committed_save_loads() {
    main().unwrap();
}
