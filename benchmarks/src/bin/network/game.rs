//! The demo, with a stopwatch on its step and with scenery to make its world large.

use std::cell::Cell;
use std::time::Duration;

use cpu_time::ThreadTime;
use demo_physics::{Command, Event, Input, Physics, Script};
use snapshot_core::{Snapshot, World};
use sync_protocol::{Game, Name, Step};
use twox_hash::XxHash3_64;

/// How many pieces of scenery change in each tick.
const CHANGES_PER_TICK: u64 = 100;

thread_local! {
    /// The processor time that this thread has spent in steps, and their number.
    pub static STEPS: Cell<(Duration, u32)> = Cell::default();
}

/// Random, so that it does not compress.
#[derive(Snapshot)]
struct Scenery([u64; 8]);

/// What moves the world.
#[derive(Clone, Copy, Default)]
pub enum Rules {
    #[default]
    Played,
    /// The demo's own scripted players, so that no client needs a seat.
    Scripted,
    Frozen,
}

#[derive(Clone, Copy, Default)]
pub struct Demo {
    pub physics: Physics,
    pub rules: Rules,
    /// Scenery is added until a new world has this many packed bytes.
    pub bytes: u64,
}

pub fn noise(a: u64, b: u64) -> u64 {
    XxHash3_64::oneshot([a.to_le_bytes(), b.to_le_bytes()].as_flattened())
}

impl Game for Demo {
    const NAME: &str = Physics::NAME;
    const VERSION: &str = Physics::VERSION;
    type Input = Input;
    type Command = Command;
    type Event = Event;

    fn create(&self, room: &Name) -> World {
        let mut world = self.physics.create(room);
        while let size = world.packed_size()
            && size < self.bytes
        {
            world.spawn(Scenery(std::array::from_fn(|index| noise(size, index as u64))));
        }
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        let start = ThreadTime::now();
        match self.rules {
            Rules::Played => Physics::advance(world, step),
            Rules::Scripted => _ = Script::play(world),
            Rules::Frozen => {}
        }
        let (tick, count) = (step.tick().get(), world.count::<Scenery>() as u64);
        for index in (0..CHANGES_PER_TICK).filter_map(|n| noise(tick, n).checked_rem(count)) {
            world.range_mut::<Scenery>(index as usize..=index as usize)[0].0[0] ^= tick;
        }
        let (time, steps) = STEPS.get();
        STEPS.set((time + start.elapsed(), steps + 1));
    }
}
