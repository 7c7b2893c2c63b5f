//! The same number of changes in a large world and in a small one.

use benchmarks::data::flat::{Body, world};
use benchmarks::race::Race;
use benchmarks::report::{Report, Target};
use rand::RngExt;
use snapshot_core::{DeltaCodec, Rng};

pub const SIZES: [usize; 2] = [1_000_000, 10_000];
const CHANGES: usize = 100;

pub fn run(report: &mut Report) {
    for work in ["encode", "apply"] {
        let mut race = Race::default();
        for size in SIZES {
            let (mut world, mut rng) = (world(size), Rng::new(1));
            let (handles, mut base, mut client) =
                (world.handles::<Body>(), world.clone(), world.clone());
            let (mut encoder, mut decoder) = (DeltaCodec::new(), DeltaCodec::new());
            race.add(format!("{size} objects"), move |clock| {
                (0..CHANGES).for_each(|_| world[handles[rng.random_range(0..size)]].advance());
                let mut encode = || encoder.encode(&mut base, &mut world);
                let delta = if work == "encode" { clock.time(encode) } else { encode() };
                let mut apply = || decoder.apply(&mut client, &delta).expect("it has the base");
                if work == "apply" {
                    clock.time(apply)
                } else {
                    apply()
                }
                base.clone_from(&world);
            });
        }
        let (times, work) = (race.run(), format!("{CHANGES} changes: {work}"));
        report.show(&work, &times);
        report.compare(&work, &times[0], Target::Within(3.0), &times[1]);
    }
}
