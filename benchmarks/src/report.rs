//! Prints figures as they come, and at the end their ratios beside the targets.

use std::fmt;
use std::time::Duration;

/// One candidate's cost. Less is better.
#[derive(Clone, Debug)]
pub struct Figure {
    name: String,
    value: f64,
    unit: &'static str,
}

impl Figure {
    /// A time.
    pub fn time(name: impl Into<String>, time: Duration) -> Self {
        Self { name: name.into(), value: time.as_secs_f64() * 1e6, unit: "µs" }
    }

    /// A size.
    pub fn bytes(name: impl Into<String>, bytes: usize) -> Self {
        Self { name: name.into(), value: bytes as f64 / 1024.0, unit: "KiB" }
    }

    /// A number of allocations.
    pub fn allocations(name: impl Into<String>, count: usize) -> Self {
        Self { name: name.into(), value: count as f64, unit: "allocations" }
    }
}

/// The least of `figures`, which must not be empty.
pub fn best(figures: &[Figure]) -> &Figure {
    figures.iter().min_by(|a, b| a.value.total_cmp(&b.value)).expect("there is a candidate")
}

/// What a figure is to reach, against a peer's.
#[derive(Clone, Copy)]
pub enum Target {
    /// The peer takes at least this many times as much.
    Faster(f64),
    /// It takes at most this many times as much as the peer.
    Within(f64),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Faster(times) => f.pad(&format!("≥ {times}× faster")),
            Self::Within(times) => f.pad(&format!("≤ {times}× of")),
        }
    }
}

/// What the scenes have found.
#[derive(Default)]
pub struct Report {
    scene: String,
    has_targets: bool,
    summary: Vec<String>,
}

impl Report {
    /// Starts a scene. Targets apply only at the size that they were set for.
    pub fn start(&mut self, name: &str, size: usize, has_targets: bool) {
        (self.scene, self.has_targets) = (format!("{name}/{size}"), has_targets);
        println!("\n{}", self.scene);
    }

    /// Prints the figures of one piece of work, each also as a multiple of the first.
    pub fn show(&self, work: &str, figures: &[Figure]) {
        println!("  {work}");
        for Figure { name, value, unit } in figures {
            let ratio = Some(value / figures[0].value).filter(|ratio| ratio.is_finite());
            let ratio = ratio.map_or(String::new(), |ratio| format!("{ratio:>9.2}×"));
            println!("    {name:<34}{value:>12.1} {unit:<4}{ratio}");
        }
    }

    /// Holds one figure against a peer's.
    pub fn compare(&mut self, work: &str, ours: &Figure, target: Target, peer: &Figure) {
        let (ratio, is_met) = match target {
            Target::Faster(least) => (peer.value / ours.value, peer.value >= least * ours.value),
            Target::Within(most) => (ours.value / peer.value, ours.value <= most * peer.value),
        };
        self.conclude(work, &format!("{ratio:.2}×"), &format!("{target} {}", peer.name), is_met);
    }

    /// Holds figures against a target of zero.
    pub fn expect_none(&mut self, work: &str, figures: &[Figure]) {
        let total: f64 = figures.iter().map(|figure| figure.value).sum();
        self.conclude(work, &total.to_string(), "none", total == 0.0);
    }

    fn conclude(&mut self, work: &str, found: &str, target: &str, is_met: bool) {
        let verdict = match (self.has_targets, is_met) {
            (false, _) => "",
            (true, true) => "met",
            (true, false) => "MISSED",
        };
        let scene = &self.scene;
        self.summary.push(format!("{scene:<22}{work:<30}{found:>9}  {verdict:<8}{target}"));
    }

    /// Prints the summary.
    pub fn finish(self) {
        println!("\n{:<22}{:<30}{:>9}  {:<8}target", "scene", "work", "found", "");
        self.summary.iter().for_each(|line| println!("{line}"));
    }
}
