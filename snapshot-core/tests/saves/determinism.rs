//! The determinism check catches the usual causes of a desync, and names the field.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use rand::RngExt;
use snapshot_core::{DeterminismCheck, List, Rng, Snapshot, World, check_determinism};

#[derive(Snapshot)]
struct Arena {
    rng: Rng,
    score: u64,
    ratio: f32,
    order: List<u32>,
    spare: List<u32>,
}

fn new_game() -> World {
    let mut world = World::new();
    let (order, spare) = (List::from_items([1], &mut world), List::new());
    world.spawn(Arena { rng: Rng::new(1), score: 0, ratio: 0.0, order, spare });
    world
}

fn arena(world: &mut World) -> &mut Arena {
    world.single_mut().unwrap()
}

/// The error of a game whose seventh tick also does `mistake`.
fn check(mut mistake: impl FnMut(&mut World)) -> Result<(), String> {
    let check = DeterminismCheck::new(20).pause(Duration::ZERO);
    let result = check.run(&new_game(), |world, tick| {
        arena(world).score += arena(world).rng.random_range(0..tick);
        if tick == 7 {
            mistake(world);
        }
    });
    result.map_err(|error| error.to_string())
}

#[track_caller]
fn assert_caught(result: Result<(), String>, line: &str) {
    let error = result.unwrap_err();
    assert!(error.starts_with("tick 7: ") && error.contains(line), "{error}");
}

#[test]
fn a_deterministic_game_passes() {
    assert_eq!(check(|_| {}), Ok(()));
}

#[test]
fn state_in_a_static_is_caught() {
    static SHOTS: AtomicU32 = AtomicU32::new(0);
    let result = check(|world| arena(world).ratio = SHOTS.fetch_add(1, Ordering::Relaxed) as f32);
    assert_caught(result, "Arena 0v1 .ratio: 0.0 → 1.0");
}

#[test]
fn the_order_of_a_hash_map_is_caught() {
    let result = check(|world| {
        let targets: HashMap<u32, ()> = (0..50).map(|key| (key, ())).collect();
        arena(world).order = List::from_items(targets.into_keys(), world);
    });
    assert_caught(result, "Arena 0v1 .order[");
}

#[test]
fn the_wall_clock_is_caught_even_in_whole_seconds() {
    let result = check_determinism(&new_game(), 3, |world, _| {
        arena(world).score = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    });
    let error = result.unwrap_err();
    assert_eq!((error.tick, error.differences[0].place.path()), (1, ".score"));
}

#[test]
fn a_stale_thread_local_cache_is_caught_by_a_late_joiner() {
    thread_local!(static CACHE: Cell<Option<f32>> = const { Cell::new(None) });
    let check = DeterminismCheck::new(9).pause(Duration::ZERO);
    let step = |world: &mut World, tick| {
        arena(world).score = tick / 7;
        CACHE.set(CACHE.get().or(Some(arena(world).score as f32)));
        arena(world).ratio = CACHE.get().unwrap();
    };
    let result = check.run_with_late_joins(&new_game(), step).map_err(|it| it.to_string());
    assert_caught(
        result,
        "late joiner, who has no thread-local state\n  Arena 0v1 .ratio: 0.0 → 1.0",
    );
    let sound = |world: &mut World, tick| arena(world).score += tick;
    assert_eq!(check.run_with_late_joins(&new_game(), sound), Ok(()));
}

#[test]
fn a_cache_that_is_refreshed_now_and_then_is_caught_on_one_thread() {
    let mut cache = 0;
    let result = DeterminismCheck::new(12).pause(Duration::ZERO).run(&new_game(), |world, tick| {
        cache = if tick % 5 == 1 { tick } else { cache };
        arena(world).score += cache;
    });
    let error = result.unwrap_err().to_string();
    assert!(error.contains("when the tick before had not just run"), "{error}");
}

#[test]
fn nans_and_shared_blocks_are_reported() {
    assert_caught(check(|world| arena(world).ratio = f32::NAN), "Arena 0v1 .ratio is NaN");
    let result = check(|world| {
        let image = world.snapshot();
        let order = std::mem::take(&mut arena(world).order);
        world.restore(&image);
        arena(world).spare = order;
    });
    assert_caught(result, "Arena 0v1 .spare shares its contents");
}
