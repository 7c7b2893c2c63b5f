//! State sync for a crowd, against a hand-written replicator and bevy_replicon on the same scene.
//! `docs/benchmarks.md` has the method and the figures.
#![forbid(unsafe_code)]

mod by_hand;
mod core_only;
mod grid;
#[cfg(feature = "replicon")]
mod replicon;
mod room;
mod zone;

use std::time::Duration;

use benchmarks::report::{Figure, Report, Target};
use clap::{Parser, ValueEnum};

use self::by_hand::ByHand;
use self::core_only::{CoreOnly, Projections, Views};
use self::room::{InRoom, Style};
use self::zone::{Cost, Replicator};

const UNITS: usize = 20_000;
const VIEWERS: usize = 200;
const FEW_VIEWERS: usize = 8;
/// Ticks that a candidate runs in a row. The first only warms the caches.
const TURN: usize = 6;

/// Measures what a server spends on state sync for a crowd, on one core.
#[derive(Parser)]
struct Arguments {
    /// The scenes to run. Without any, all run.
    scenes: Vec<Scene>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scene {
    /// 200 viewers with `Sight::listed`, against the hand-written replicator.
    Listed,
    /// The same against bevy_replicon. It needs `--features replicon`.
    Replicon,
    /// The memory for each viewer, among 20,000 units and among a million.
    Memory,
    /// The time for one more viewer, in a world ten times as large.
    Larger,
    /// 1,000 viewers of 100,000 units.
    Thousand,
    /// 200 viewers with `Sight::objects`, against a projection for each.
    Predicate,
}

fn main() {
    let Arguments { scenes } = Arguments::parse();
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so its times mean nothing. Add `--release`.");
    }
    let mut report = Report::default();
    for scene in if scenes.is_empty() { Scene::value_variants() } else { &scenes } {
        match scene {
            Scene::Listed => listed(&mut report),
            Scene::Replicon => against_replicon(&mut report),
            Scene::Memory => memory(&mut report),
            Scene::Larger => larger(&mut report),
            Scene::Thousand => thousand(&mut report),
            Scene::Predicate => predicate(&mut report),
        }
    }
    report.finish();
}

/// Runs the candidates in turns, the first quarter of which do not count. Returns for each its
/// median time and its mean bytes.
fn race<const N: usize>(rounds: usize, mut candidates: [&mut dyn Replicator; N]) -> [Cost; N] {
    let mut costs = [(); N].map(|()| Vec::new());
    for round in 0..rounds {
        for (candidate, costs) in candidates.iter_mut().zip(&mut costs) {
            let turn = Vec::from_iter((0..TURN).map(|_| candidate.tick()));
            costs.extend(turn.into_iter().skip(if round < rounds / 4 { TURN } else { 1 }));
        }
    }
    costs.map(|mut costs| {
        costs.sort_unstable_by_key(|cost| cost.time);
        let bytes = costs.iter().map(|cost| cost.bytes).sum::<usize>() / costs.len();
        Cost { time: costs[costs.len() / 2].time, bytes }
    })
}

/// Shows what a state cost each candidate, and returns the times and the sizes.
fn show<const N: usize>(
    report: &mut Report,
    names: [&str; N],
    costs: [Cost; N],
) -> [[Figure; N]; 2] {
    let times = std::array::from_fn(|at| Figure::time(names[at], costs[at].time));
    let sizes = std::array::from_fn(|at| Figure::bytes(names[at], costs[at].bytes));
    report.show("time for a state", &times);
    report.show("bytes to all viewers", &sizes);
    [times, sizes]
}

fn listed(report: &mut Report) {
    report.start("listed", UNITS, true);
    let by_hand = &mut ByHand::new(UNITS, VIEWERS);
    let room = &mut InRoom::new(UNITS, VIEWERS, Style::Listed);
    let costs = race(60, [by_hand, room, &mut CoreOnly::new(UNITS, VIEWERS, Views::new)]);
    let [times, sizes] = show(report, ["by hand", "a room", "the core alone"], costs);
    report.compare("time", &times[1], Target::Within(3.0), &times[0]);
    report.compare("bytes", &sizes[1], Target::Within(1.0), &sizes[0]);
}

#[cfg(feature = "replicon")]
fn against_replicon(report: &mut Report) {
    report.start("replicon", UNITS, true);
    let room = &mut InRoom::new(UNITS, VIEWERS, Style::Listed);
    let costs = race(8, [room, &mut replicon::Replicon::new(UNITS, VIEWERS)]);
    let [times, _] = show(report, ["a room", "bevy_replicon"], costs);
    report.compare("time", &times[0], Target::Faster(5.0), &times[1]);
}

#[cfg(not(feature = "replicon"))]
fn against_replicon(_: &mut Report) {
    println!("\nreplicon: left out; add `--features replicon`");
}

/// What more viewers add to the allocated bytes after a second of play, for each of them.
fn memory_for_a_viewer<R: Replicator>(start: impl Fn(usize) -> R) -> usize {
    const MORE: usize = 32;
    let [few, more] = [FEW_VIEWERS, FEW_VIEWERS + MORE].map(|viewers| {
        let mut kept = None;
        let allocated = allocation_counter::measure(|| {
            let candidate = kept.insert(start(viewers));
            (0..zone::TICKS_PER_SECOND).for_each(|_| _ = candidate.tick());
        });
        allocated.bytes_current
    });
    usize::try_from(more - few).expect("viewers take memory") / MORE
}

fn memory(report: &mut Report) {
    report.start("memory", UNITS, true);
    let in_room = |size, style| memory_for_a_viewer(|viewers| InRoom::new(size, viewers, style));
    let figures = [
        Figure::bytes("by hand", memory_for_a_viewer(|viewers| ByHand::new(UNITS, viewers))),
        Figure::bytes("listed", in_room(UNITS, Style::Listed)),
        Figure::bytes("listed, a million units", in_room(1_000_000, Style::Listed)),
        Figure::bytes("a predicate", in_room(UNITS, Style::Predicate)),
    ];
    report.show("memory for each viewer", &figures);
    let limit = Figure::bytes("256 KiB", 256 << 10);
    for (work, figure) in ["listed", "a million units", "a predicate"].iter().zip(&figures[1..]) {
        report.compare(work, figure, Target::Within(1.0), &limit);
    }
}

fn larger(report: &mut Report) {
    report.start("larger", 10 * UNITS, true);
    let rooms = [UNITS, 10 * UNITS].map(|size| [(size, FEW_VIEWERS), (size, 2 * VIEWERS)]);
    let [[a, b], [c, d]] = &mut rooms.map(|it| it.map(|it| InRoom::new(it.0, it.1, Style::Listed)));
    let [a, b, c, d] = race(24, [a, b, c, d]).map(|cost| cost.time);
    let names = ["20,000 units", "200,000 units"];
    report.show("time for 8 viewers", &[Figure::time(names[0], a), Figure::time(names[1], c)]);
    let more = (2 * VIEWERS - FEW_VIEWERS) as u32;
    let figures = [(0, b.saturating_sub(a)), (1, d.saturating_sub(c))];
    let figures = figures.map(|(at, time)| Figure::time(names[at], time / more));
    report.show("time for one more viewer", &figures);
    report.compare("one more viewer", &figures[1], Target::Within(1.5), &figures[0]);
}

fn thousand(report: &mut Report) {
    const SIZE: (usize, usize) = (100_000, 1000);
    report.start("thousand", SIZE.0, true);
    let room = &mut InRoom::new(SIZE.0, SIZE.1, Style::Listed);
    let costs = race(12, [&mut ByHand::new(SIZE.0, SIZE.1), room]);
    let [times, _] = show(report, ["by hand", "a room"], costs);
    let tick = Figure::time("a tick at 20 Hz", Duration::from_millis(50));
    report.compare("time", &times[1], Target::Within(1.0), &tick);
}

fn predicate(report: &mut Report) {
    report.start("predicate", UNITS, true);
    let room = &mut InRoom::new(UNITS, VIEWERS, Style::Predicate);
    let costs = race(4, [room, &mut CoreOnly::new(UNITS, VIEWERS, Projections::new)]);
    let [times, _] = show(report, ["a room", "a projection for each"], costs);
    report.compare("time", &times[0], Target::Faster(3.0), &times[1]);
}
