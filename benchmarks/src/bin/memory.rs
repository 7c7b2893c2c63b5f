//! Takes one measurement for the memory scenes: `memory world|std|allocations rich|flat SIZE`.
#![forbid(unsafe_code)]

use std::hint::black_box;
use std::process::ExitCode;

use allocation_counter::measure;
use benchmarks::data::{flat, rich};
use snapshot_core::World;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(numbers) = answer(&arguments) else {
        eprintln!("usage: memory world|std|allocations rich|flat SIZE");
        return ExitCode::from(2);
    };
    numbers.iter().for_each(|number| println!("{number}"));
    ExitCode::SUCCESS
}

fn answer(arguments: &[String]) -> Option<Vec<usize>> {
    let [question, state, size] = arguments else { return None };
    let size = size.parse().ok()?;
    Some(match (question.as_str(), state.as_str()) {
        ("world", "rich") => in_world(rich::world, size),
        ("world", "flat") => in_world(flat::world, size),
        ("std", "rich") => in_std(|size| Vec::from_iter(rich::std_units(size)), size),
        ("std", "flat") => in_std(|size| Vec::from_iter(flat::bodies(size)), size),
        ("allocations", "rich") => allocations(rich::world(size), rich::change),
        ("allocations", "flat") => allocations(flat::world(size), flat::advance_all),
        _ => return None,
    })
}

fn resident() -> usize {
    memory_stats::memory_stats().expect("the system reports memory").physical_mem
}

/// A small state comes first, so that the program's own code is resident and is not counted.
const WARM_UP: usize = 10;

fn in_world(build: fn(usize) -> World, size: usize) -> Vec<usize> {
    build(WARM_UP).checksum();
    let (before, mut world) = (resident(), build(size));
    let built = resident();
    world.checksum();
    vec![built - before, resident() - before]
}

fn in_std<T>(build: fn(usize) -> T, size: usize) -> Vec<usize> {
    black_box(build(WARM_UP));
    let (before, _state) = (resident(), black_box(build(size)));
    vec![resident() - before]
}

/// The allocations of `snapshot_into`, `checksum` and `restore` in the second of two rounds.
fn allocations(mut world: World, change: fn(&mut World)) -> Vec<usize> {
    let mut image = world.snapshot();
    let mut round = || {
        change(&mut world);
        let snapshot = measure(|| world.snapshot_into(&mut image));
        change(&mut world);
        let checksum = measure(|| _ = world.checksum());
        let restore = measure(|| world.restore(&image));
        [snapshot, checksum, restore].map(|found| found.count_total as usize).to_vec()
    };
    round();
    round()
}
