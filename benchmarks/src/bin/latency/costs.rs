//! What rewind costs a server, and reconciliation a client.

use std::time::Duration;

use cpu_time::ThreadTime;
use snapshot_core::{Snapshot, World};
use sync_protocol::wire::History;
use sync_protocol::{Game, Tick};
use sync_server::RoomConfig;
use tests::range::Range;
use tests::rig::Link;
use tests::trial::open;

use crate::{Result, verdict};

const OBJECTS: usize = 20_000;
const TICKS: u64 = 1200;

#[derive(Snapshot, Default)]
struct Wanderer {
    position: [f32; 3],
    velocity: [f32; 3],
    rotation: [f32; 4],
    health: u32,
    species: u32,
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

fn resident_bytes() -> Result<usize> {
    Ok(memory_stats::memory_stats().ok_or("cannot read the process's memory")?.physical_mem)
}

/// A second of history at 60 Hz, with a tenth of the world moving.
pub fn rewind() -> Result {
    let mut kept = Vec::new();
    for (layout, stride) in [("every tenth object", 10), ("the first tenth", 1)] {
        let (mut world, mut history) = (World::new(), History::new::<Range<60>>());
        let wanderers = Vec::from_iter((0..OBJECTS).map(|_| world.spawn(Wanderer::default())));
        let (before, mut times) = (resident_bytes()?, Vec::new());
        for tick in 1..=TICKS {
            for &wanderer in wanderers.iter().step_by(stride).take(OBJECTS / 10) {
                world[wanderer].position[0] += 0.1;
            }
            world.checksum();
            let started = ThreadTime::now();
            history.record(Tick::new(tick), &world);
            times.push(started.elapsed());
        }
        let memory = resident_bytes()?.saturating_sub(before) as f64 / f64::from(1 << 20);
        let full = times.split_off(history.capacity());
        let (filling, time) = (median(times), median(full));
        let share = 100.0 * time.div_duration_f64(Range::<60>::TICK_RATE.duration(1));
        println!(
            "  {layout} moves: {time:.0?} a tick, {share:.1}% of it: {}",
            verdict(share < 5.0)
        );
        println!(
            "    {filling:.0?} while the ring fills; {memory:.0} MiB for {} worlds",
            history.capacity()
        );
        // The next scene must not get this memory back for nothing.
        kept.push(history);
    }
    Ok(())
}

/// The polls that take in a state of 250 moving objects among 20,000, with and without prediction.
pub fn reconcile() -> Result {
    let game = Range::<60> { targets: 249, mines: OBJECTS - 250, ..Range::default() };
    let link = Link { round_trip: Duration::from_millis(112), ..Link::FAST };
    let mut rig = open(1, game, RoomConfig::default(), link);
    let (mut times, mut depths) = ([Vec::new(), Vec::new()], Vec::new());
    for round in 0..20 {
        let predicts = round % 2 == 1;
        rig.peers[0].session.set_prediction(predicts);
        rig.peers[0].input.walk = [1, 0];
        let mut last = Tick::ZERO;
        rig.watch(2.0, |rig| {
            let view = rig.peers[0].session.view().expect("it has entered");
            if std::mem::replace(&mut last, view.confirmed_tick) != view.confirmed_tick {
                times[usize::from(predicts)].push(rig.peers[0].busy);
                depths.extend(predicts.then(|| view.predicted_tick.since(view.confirmed_tick)));
            }
        });
    }
    // These are by the wall clock, which other programs can only add to.
    let [without, with] = times.map(|mut times| {
        times.sort_unstable();
        times[times.len() / 4]
    });
    let depth = depths.iter().sum::<u64>() as f64 / depths.len() as f64;
    let cost = with.saturating_sub(without);
    println!("  a poll takes {without:.1?}, and {with:.1?} with {depth:.1} ticks predicted");
    println!("  reconciling takes {cost:.1?}: {}", verdict(cost < Duration::from_micros(100)));
    Ok(())
}
