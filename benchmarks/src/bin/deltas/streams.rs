//! A delta for every tick of a motion, against the state six ticks before.

use std::cell::Cell;

use benchmarks::race::{Clock, Race};
use benchmarks::report::{Figure, Report, Target, best};
use snapshot_core::{DeltaCodec, Projection, Snapshot, World};

use crate::motion::{Motion, State};
use crate::peers::{self, Peer};

const AGE: usize = 6;
const STEP: f32 = 1.0 / 512.0;
/// 256 kbit/s at 60 Hz.
const BUDGET_BYTES: usize = 256_000 / 8 / 60;

#[derive(Snapshot, PartialEq)]
struct Cube {
    #[snapshot(quantize = 0.002)]
    position: [f32; 3],
    #[snapshot(quantize = 0.002)]
    rotation: [f32; 4],
    #[snapshot(server_only)]
    velocity: [f32; 3],
    #[snapshot(server_only)]
    spin: [f32; 3],
}

fn cube(state: &State) -> Cube {
    fn part<const N: usize>(floats: &[f32]) -> [f32; N] {
        *floats.first_chunk().expect("a state has them all")
    }
    let (position, rotation) = (part(state), part(&state[3..]));
    Cube { position, rotation, velocity: part(&state[7..]), spin: part(&state[10..]) }
}

/// Plays the motion as a server and a client would, and returns the bytes of all deltas. The time
/// counts the projection, both checksums and the encoding.
fn stream(motion: &Motion, mut projection: Option<Projection>, clock: &mut Clock) -> usize {
    let (mut world, mut codec, mut bytes) = (World::new(), DeltaCodec::new(), 0);
    let handles: Vec<_> = motion.ticks[0].iter().map(|state| world.spawn(cube(state))).collect();
    let (mut sent, mut client) = ([(); AGE + 1].map(|()| World::new()), World::new());
    for (tick, states) in motion.ticks.iter().enumerate() {
        for (&handle, cube) in handles.iter().zip(states.iter().map(cube)) {
            if world[handle] != cube {
                world[handle] = cube;
            }
        }
        sent.rotate_left(1);
        let [base, .., latest] = &mut sent;
        latest
            .clone_from(projection.as_mut().map_or(&world, |it| clock.time(|| it.update(&world))));
        if tick >= AGE {
            let delta = clock.time(|| codec.encode(base, latest));
            codec.apply_into(base, &delta, &mut client).expect("the delta fits its base");
            bytes += delta.len();
        }
    }
    bytes
}

/// Our figures first, then each peer's: the mean size of a delta, and the time for all of them.
fn race(
    motion: &Motion,
    is_projected: bool,
    peers: &[(&str, Peer, &[Vec<u8>])],
    report: &mut Report,
) -> [Vec<Figure>; 2] {
    let (totals, mut race) = (vec![Cell::new(0); 1 + peers.len()], Race::default());
    race.add("delta", |clock| {
        totals[0].set(stream(motion, is_projected.then(Projection::new), clock))
    });
    for (&(name, peer, states), total) in peers.iter().zip(&totals[1..]) {
        race.add(name, move |clock| total.set(clock.time(|| peer(states, AGE))));
    }
    let (times, count) = (race.run(), motion.ticks.len() - AGE);
    let names = ["delta"].into_iter().chain(peers.iter().map(|peer| peer.0));
    let sizes = names.zip(&totals).map(|(name, total)| Figure::bytes(name, total.get() / count));
    let (sizes, mean) = (sizes.collect::<Vec<_>>(), totals[0].get() / count);
    let work = if is_projected { "quantised" } else { "exact" };
    report.show(&format!("{work}: size ({mean} bytes, {} kbit/s)", mean * 8 * 60 / 1000), &sizes);
    report.show(&format!("{work}: time for {count} deltas"), &times);
    [sizes, times]
}

fn bytes<const N: usize>(motion: &Motion, fields: usize, each: fn(f32) -> [u8; N]) -> Vec<Vec<u8>> {
    let tick = |states: &Vec<State>| {
        states.iter().flat_map(|state| &state[..fields]).flat_map(|&float| each(float)).collect()
    };
    motion.ticks.iter().map(tick).collect()
}

pub fn exact(motion: &Motion, report: &mut Report) {
    let states = bytes(motion, 13, f32::to_le_bytes);
    let peers: [(&str, Peer, &[_]); 2] = [
        ("XOR + zstd 3", peers::xor, &states),
        ("zstd 3, base as dictionary", peers::dictionary, &states),
    ];
    let [sizes, times] = race(motion, false, &peers, report);
    report.compare("exact: size", &sizes[0], Target::Within(1.0), best(&sizes[1..]));
    report.compare("exact: time", &times[0], Target::Faster(1.0), best(&times[1..]));
}

pub fn quantised(motion: &Motion, report: &mut Report) {
    let wide = bytes(motion, 7, |float| ((float / STEP).round_ties_even() as i32).to_le_bytes());
    let narrow = bytes(motion, 7, |float| ((float / STEP).round_ties_even() as i16).to_le_bytes());
    let peers: [(&str, Peer, &[_]); 2] = [
        ("XOR + zstd 3, as i32", peers::xor, &wide),
        ("XOR + zstd 3, as i16", peers::xor, &narrow),
    ];
    let [sizes, _] = race(motion, true, &peers, report);
    report.compare("quantised: size", &sizes[0], Target::Within(0.7), best(&sizes[1..]));
    let budget = Figure::bytes("256 kbit/s", BUDGET_BYTES);
    report.compare("quantised: rate", &sizes[0], Target::Within(1.0), &budget);
}
