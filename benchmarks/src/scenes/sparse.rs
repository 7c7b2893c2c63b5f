//! A snapshot and a checksum of the flat state, after a hundredth of it has changed.

use rand::RngExt;
use snapshot_core::Rng;
use twox_hash::XxHash3_64;

use crate::data::flat::{Body, advance_some, world};
use crate::race::Race;
use crate::report::{Report, Target};

/// Chooses a hundredth of this many places, afresh for each run.
type Choice = fn(usize, &mut Rng) -> Vec<usize>;

const SCATTERED: Choice = |size, rng| (0..size / 100).map(|_| rng.random_range(0..size)).collect();
const CONTIGUOUS: Choice = |size, rng| {
    let start = rng.random_range(0..size - size / 100);
    (start..start + size / 100).collect()
};

pub(super) fn run(size: usize, report: &mut Report) {
    for (work, choose, target) in
        [("1% at random", SCATTERED, 6.0), ("1% in a row", CONTIGUOUS, 50.0)]
    {
        let (mut race, mut world, mut rng) = (Race::default(), world(size), Rng::new(3));
        let (mut image, handles) = (world.snapshot(), world.handles::<Body>());
        race.add("snapshot_into and checksum", move |clock| {
            advance_some(&mut world, &handles, &choose(size, &mut rng));
            clock.time(|| {
                world.snapshot_into(&mut image);
                world.checksum()
            });
        });
        let mut rng = Rng::new(3);
        let mut bytes: Vec<u8> = (0..size * size_of::<Body>()).map(|_| rng.random()).collect();
        let mut copy = bytes.clone();
        race.add("memcpy and XXH3", move |clock| {
            choose(size, &mut rng).iter().for_each(|place| bytes[place * size_of::<Body>()] ^= 1);
            clock.time(|| {
                copy.copy_from_slice(&bytes);
                XxHash3_64::oneshot(&copy)
            });
        });
        let times = race.run();
        report.show(work, &times);
        report.compare(work, &times[0], Target::Faster(target), &times[1]);
    }
}
