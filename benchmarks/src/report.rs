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
        Self::count(name, count, "allocations")
    }

    /// A number of anything else.
    pub fn count(name: impl Into<String>, count: usize, unit: &'static str) -> Self {
        Self { name: name.into(), value: count as f64, unit }
    }

    fn cost(&self) -> String {
        let decimals = usize::from(self.value < 100.0 && self.value.fract() != 0.0);
        format!("{:.decimals$} {}", self.value, self.unit)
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
            Self::Faster(times) => write!(f, "≥ {times}× faster than"),
            Self::Within(times) => write!(f, "≤ {times}× of"),
        }
    }
}

/// How one figure stands against its target.
struct Outcome {
    work: String,
    target: String,
    found: String,
    is_met: bool,
}

/// One scene at one size. All runs of a scene have the same rows.
struct Run {
    scene: String,
    size: usize,
    has_targets: bool,
    figures: Vec<(String, Figure)>,
    outcomes: Vec<Outcome>,
}

/// What the scenes have found.
#[derive(Default)]
pub struct Report(Vec<Run>);

impl Report {
    /// Starts a scene. Targets apply only at the size that they were set for, which comes first.
    pub fn start(&mut self, name: &str, size: usize, has_targets: bool) {
        let (figures, outcomes) = Default::default();
        self.0.push(Run { scene: name.to_owned(), size, has_targets, figures, outcomes });
        println!("\n{name}/{size}");
    }

    fn run(&mut self) -> &mut Run {
        self.0.last_mut().expect("a scene has started")
    }

    /// Prints the figures of one piece of work, each also as a multiple of the first.
    pub fn show(&mut self, work: &str, figures: &[Figure]) {
        println!("  {work}");
        for figure in figures {
            let ratio = Some(figure.value / figures[0].value).filter(|ratio| ratio.is_finite());
            let ratio = ratio.map_or(String::new(), |ratio| format!("{ratio:>9.2}×"));
            println!("    {:<34}{:>16}{ratio}", figure.name, figure.cost());
            self.run().figures.push((work.to_owned(), figure.clone()));
        }
    }

    /// Holds one figure against a peer's.
    pub fn compare(&mut self, work: &str, ours: &Figure, target: Target, peer: &Figure) {
        let (ratio, is_met) = match target {
            Target::Faster(least) => (peer.value / ours.value, peer.value >= least * ours.value),
            Target::Within(most) => (ours.value / peer.value, ours.value <= most * peer.value),
        };
        let (target, found) = (format!("{target} {}", peer.name), format!("{ratio:.2}×"));
        self.run().outcomes.push(Outcome { work: work.to_owned(), target, found, is_met });
    }

    /// Prints two figures, and holds the first against the second.
    pub fn duel(&mut self, work: &str, figures: &[Figure], target: Target) {
        self.show(work, figures);
        self.compare(work, &figures[0], target, &figures[1]);
    }

    /// Holds figures against a target of zero.
    pub fn expect_none(&mut self, work: &str, figures: &[Figure]) {
        let total: f64 = figures.iter().map(|figure| figure.value).sum();
        let (work, target, found) = (work.to_owned(), "none".to_owned(), total.to_string());
        self.run().outcomes.push(Outcome { work, target, found, is_met: total == 0.0 });
    }

    fn scenes(&self) -> impl Iterator<Item = &[Run]> {
        self.0.chunk_by(|a, b| a.scene == b.scene)
    }

    /// A Markdown table of the ratios beside their targets.
    pub fn ratios(&self) -> String {
        let mut rows = vec![cells(["Scene", "Work", "Target", "Found", "", "At other sizes"])];
        for runs in self.scenes() {
            let (first, others) = (&runs[0], &runs[1..]);
            let scene = format!("{}/{}", first.scene, first.size);
            for (row, Outcome { work, target, found, is_met }) in first.outcomes.iter().enumerate()
            {
                let verdict = match (first.has_targets, is_met) {
                    (false, _) => "",
                    (true, true) => "met",
                    (true, false) => "MISSED",
                };
                let at = |run: &Run| format!("{} at {}", run.outcomes[row].found, run.size);
                let others = Vec::from_iter(others.iter().map(at)).join(", ");
                rows.push(cells([&scene, work, target, found, verdict, &others]));
            }
        }
        table(&rows)
    }

    /// A Markdown table for each scene, of what each candidate cost at each size.
    pub fn costs(&self) -> String {
        let of_scene = |runs: &[Run]| {
            let mut runs = Vec::from_iter(runs);
            runs.sort_by_key(|run| run.size);
            let mut rows = vec![cells([&runs[0].scene, ""])];
            rows[0].extend(runs.iter().map(|run| run.size.to_string()));
            let mut previous = "";
            for (row, (work, Figure { name, .. })) in runs[0].figures.iter().enumerate() {
                let is_new = std::mem::replace(&mut previous, work) != work;
                let costs = runs.iter().map(|run| run.figures[row].1.cost());
                let labels = cells([if is_new { work } else { "" }, name]);
                rows.push(labels.into_iter().chain(costs).collect());
            }
            table(&rows)
        };
        Vec::from_iter(self.scenes().map(of_scene)).join("\n")
    }

    /// Prints the ratios.
    pub fn finish(self) {
        print!("\n{}", self.ratios());
    }
}

fn cells<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(str::to_owned).into()
}

/// Padded, so that it also reads well in a terminal. The first row is the heading.
fn table(rows: &[Vec<String>]) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(3, Ord::max);
    let widths = Vec::from_iter((0..rows[0].len()).map(width));
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("| {cell:width$} "));
        cells.chain(["|\n".to_owned()]).collect::<String>()
    };
    [&rows[0], &rule].into_iter().chain(&rows[1..]).map(line).collect()
}
