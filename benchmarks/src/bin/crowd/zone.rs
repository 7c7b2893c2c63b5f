//! The scene: a square zone in which a tenth of the units walk, and a few are hit on each tick.

use std::f32::consts::TAU;
use std::time::Duration;

use rand::RngExt;
use snapshot_core::{Area, Handle, Point, Rng, Snapshot, Spatial, World};

pub const TICKS_PER_SECOND: u16 = 30;
/// A round trip of 100 ms: a state is acknowledged this many ticks after it is sent.
pub const ROUND_TRIP: usize = 3;
/// With the margin, a viewer sees about 250 units.
pub const RADIUS: f32 = 62.0;
pub const MARGIN: f32 = RADIUS / 8.0;
const UNITS_PER_SQUARE_METRE: f32 = 0.02;
const METRES_PER_TICK: f32 = 5.0 / TICKS_PER_SECOND as f32;
const HITS_PER_TICK: usize = 20;
/// Every tenth unit walks. The first walkers are the viewers.
const WALKER_EVERY: usize = 10;
/// Positions and headings are sent in these steps.
pub const STEP: f32 = 1.0 / 64.0;

#[derive(Clone, Copy, Snapshot)]
#[snapshot(name = "ZoneUnit")]
pub struct Unit {
    #[snapshot(quantize = STEP as f64)]
    pub position: [f32; 2],
    #[snapshot(quantize = STEP as f64)]
    pub heading: f32,
    pub health: u16,
    pub model: u16,
    pub outfit: u32,
}

impl Spatial for Unit {
    fn position(&self) -> Point {
        self.position.into()
    }
}

impl Unit {
    pub fn area(&self) -> Area {
        Area::around(self.position, RADIUS).margin(MARGIN)
    }

    pub fn squared_distance(&self, to: [f32; 2]) -> f32 {
        let [x, y] = [0, 1].map(|axis| self.position[axis] - to[axis]);
        x * x + y * y
    }

    pub fn is_near(&self, to: [f32; 2]) -> bool {
        self.squared_distance(to) <= RADIUS * RADIUS
    }
}

/// An event: where a unit was hit, and how hard.
pub type Hit = ([f32; 2], u8);

pub struct Zone {
    pub units: Vec<Unit>,
    pub side: f32,
    /// What the last step did.
    pub changed: Vec<usize>,
    pub hits: Vec<Hit>,
    rng: Rng,
}

/// The unit that a viewer plays.
pub fn avatar(viewer: usize) -> usize {
    viewer * WALKER_EVERY
}

impl Zone {
    pub fn new(size: usize) -> Self {
        let (side, mut rng) = ((size as f32 / UNITS_PER_SQUARE_METRE).sqrt(), Rng::new(1));
        let unit = |_| Unit {
            position: [(); 2].map(|()| rng.random_range(0.0..side)),
            heading: rng.random_range(0.0..TAU),
            health: 1000,
            model: rng.random_range(0..40),
            outfit: rng.random_range(0..1 << 20),
        };
        let units = (0..size).map(unit).collect();
        Self { units, side, changed: Vec::new(), hits: Vec::new(), rng }
    }

    pub fn step(&mut self) {
        let Self { units, side, changed, hits, rng } = self;
        changed.clear();
        changed.extend((0..units.len()).step_by(WALKER_EVERY));
        for unit in units.iter_mut().step_by(WALKER_EVERY) {
            unit.heading = (unit.heading + rng.random_range(-0.1..0.1)).rem_euclid(TAU);
            let direction = [unit.heading.cos(), unit.heading.sin()];
            let next = [0, 1].map(|axis| unit.position[axis] + METRES_PER_TICK * direction[axis]);
            match next.iter().all(|coordinate| (0.0..*side).contains(coordinate)) {
                true => unit.position = next,
                false => unit.heading = (unit.heading + TAU / 2.0) % TAU,
            }
        }
        hits.clear();
        for _ in 0..HITS_PER_TICK {
            let (index, damage) = (rng.random_range(0..units.len()), rng.random_range(1..50_u8));
            units[index].health = units[index].health.checked_sub(damage.into()).unwrap_or(1000);
            changed.push(index);
            hits.push((units[index].position, damage));
        }
    }

    /// A world with the units in the same order.
    pub fn to_world(&self) -> (World, Vec<Handle<Unit>>) {
        let mut world = World::new();
        let handles = self.units.iter().map(|unit| world.spawn(*unit)).collect();
        (world, handles)
    }

    /// Steps, and writes what changed into a world from `to_world`.
    pub fn step_in(&mut self, world: &mut World, handles: &[Handle<Unit>]) {
        self.step();
        self.changed.iter().for_each(|&index| world[handles[index]] = self.units[index]);
    }

    /// Panics unless the first viewer's client has every unit within its radius where it should be,
    /// and none beyond the margin.
    pub fn assert_seen(&self, seen: impl IntoIterator<Item = [f32; 2]>) {
        let sorted = |positions: Vec<[f32; 2]>| {
            let mut positions = Vec::from_iter(positions.into_iter().map(|it| it.map(in_steps)));
            positions.sort_unstable();
            positions
        };
        let within = |reach: f32| {
            let is_near = |it: &&Unit| it.squared_distance(self.units[0].position) <= reach * reach;
            sorted(self.units.iter().filter(is_near).map(|unit| unit.position).collect())
        };
        let (seen, allowed) = (sorted(Vec::from_iter(seen)), within(RADIUS + MARGIN));
        assert!(within(RADIUS).iter().all(|it| seen.contains(it)), "a unit in sight is missing");
        assert!(seen.iter().all(|it| allowed.contains(it)), "a unit is stale or out of sight");
    }
}

pub fn in_steps(value: f32) -> i32 {
    (value / STEP).round_ties_even() as i32
}

/// What one tick cost a server, outside of the game's own step.
pub struct Cost {
    pub time: Duration,
    /// To all viewers.
    pub bytes: usize,
}

/// A server with its own zone. The first viewer has a real client, which is checked on each tick.
pub trait Replicator {
    fn tick(&mut self) -> Cost;
}
