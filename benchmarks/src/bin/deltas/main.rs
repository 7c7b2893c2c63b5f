//! Deltas of motion from a real physics engine, against general-purpose compression.
#![forbid(unsafe_code)]

mod motion;
mod peers;
mod scale;
mod streams;

use benchmarks::report::Report;

use crate::motion::Motion;

fn main() {
    let mut report = Report::default();
    // The targets are set for about 75 cubes awake. Cubes that stand closer wake more of each other.
    for (spacing, has_targets) in [(0.9, true), (0.5, false)] {
        let motion = Motion::record(spacing);
        report.start("cubes-awake", motion.mean_awake, has_targets);
        streams::exact(&motion, &mut report);
        streams::quantised(&motion, &mut report);
    }
    report.start("delta-scale", scale::SIZES[0], true);
    scale::run(&mut report);
    report.finish();
}
