//! Taking and restoring a copy of the flat state, after all of it has changed.

use crate::data::flat::{Body, advance_all, bodies, world};
use crate::race::Race;
use crate::report::{Report, Target};

pub(super) fn run(size: usize, report: &mut Report) {
    for (work, is_restore) in [("snapshot_into", false), ("restore", true)] {
        let (mut world, mut bodies) = (world(size), Vec::from_iter(bodies(size)));
        let (mut image, mut copy, mut race) = (world.snapshot(), bodies.clone(), Race::default());
        race.add(work, move |clock| {
            advance_all(&mut world);
            match is_restore {
                true => clock.time(|| world.restore(&image)),
                false => clock.time(|| world.snapshot_into(&mut image)),
            }
        });
        race.add("memcpy", move |clock| {
            bodies.iter_mut().for_each(Body::advance);
            match is_restore {
                true => clock.time(|| bodies.copy_from_slice(&copy)),
                false => clock.time(|| copy.copy_from_slice(&bodies)),
            }
        });
        let times = race.run();
        report.show(work, &times);
        report.compare(work, &times[0], Target::Within(1.3), &times[1]);
    }
}
