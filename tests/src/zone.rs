//! A square zone with a crowd in it, and a meter for how it feels to play there. The tests and the
//! benchmarks share both.

use std::collections::{HashMap, VecDeque};
use std::f32::consts::TAU;
use std::time::{Duration, Instant};

use snapshot_core::{Handle, Snapshot, World};
use sync_client::{Stats, View};
use sync_protocol::{
    Area, Game, Interest, Mode, Name, PlayerId, Point, SeatChange, Sight, Spatial, Step, Tick,
    TickRate,
};

use crate::random::{Random, mix};

/// Five metres a second.
const STRIDE: f32 = 5.0 / 30.0;

#[derive(Snapshot)]
pub struct Creature {
    #[snapshot(quantize = 0.01)]
    pub position: [f32; 2],
    #[snapshot(server_only)]
    heading: f32,
    pub health: u16,
    pub species: u8,
}

#[derive(Snapshot)]
pub struct Hero {
    pub player: PlayerId,
    #[snapshot(quantize = 0.01)]
    pub position: [f32; 2],
    #[snapshot(server_only)]
    heading: f32,
    /// Its player's input: how often they have pressed the key.
    pub presses: u32,
}

impl Spatial for Creature {
    fn position(&self) -> Point {
        self.position.into()
    }
}

impl Spatial for Hero {
    fn position(&self) -> Point {
        self.position.into()
    }
}

#[derive(Clone, Copy)]
pub struct Zone {
    pub creatures: usize,
    /// How many of them walk.
    pub movers: usize,
    /// In metres.
    pub side: f32,
    /// How far a hero sees.
    pub radius: f32,
}

impl Zone {
    /// So many creatures, all walking and all in sight.
    pub fn melee(movers: usize) -> Self {
        Self { creatures: movers, movers, side: 100.0, radius: 150.0 }
    }

    fn place(&self, random: &mut Random) -> ([f32; 2], f32) {
        let [x, y, turn] = [(); 3].map(|()| random.fraction() as f32);
        ([x * self.side, y * self.side], turn * TAU)
    }

    /// Walks on, and turns back at the zone's edge. It never retraces its steps, so a new value
    /// always shows as another position.
    fn walk(&self, position: &mut [f32; 2], heading: &mut f32) {
        let (sin, cos) = heading.sin_cos();
        *position = [position[0] + cos * STRIDE, position[1] + sin * STRIDE];
        if position.iter().any(|it| !(0.0..=self.side).contains(it)) {
            *heading = (self.side / 2.0 - position[1]).atan2(self.side / 2.0 - position[0]) + 0.3;
        }
    }
}

pub fn hero(world: &World, player: PlayerId) -> Option<(Handle<Hero>, &Hero)> {
    world.iter::<Hero>().find(|(_, hero)| hero.player == player)
}

impl Game for Zone {
    const NAME: &str = "zone";
    const VERSION: &str = "1";
    const TICK_RATE: TickRate = TickRate::hz(30);
    const MODE: Option<Mode> = Some(Mode::State);
    type Input = u32;
    type Command = ();
    type Event = ();

    fn create(&self, _room: &Name) -> World {
        let (mut world, mut random) = (World::new(), Random::new(0));
        for _ in 0..self.creatures {
            let (position, heading) = self.place(&mut random);
            world.spawn(Creature {
                position,
                heading,
                health: 100,
                species: random.below(20) as u8,
            });
        }
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        for change in step.changes() {
            if let SeatChange::Joined(player, _) = *change {
                let (position, heading) = self.place(&mut Random::new(mix(1, player.get().into())));
                world.spawn(Hero { player, position, heading, presses: 0 });
            }
        }
        for it in world.range_mut::<Creature>(..self.movers) {
            self.walk(&mut it.position, &mut it.heading);
        }
        for it in world.as_mut_slice::<Hero>() {
            self.walk(&mut it.position, &mut it.heading);
            it.presses = step.input(it.player).copied().unwrap_or(it.presses);
        }
    }

    fn sight<'a>(&'a self, world: &'a World, player: Option<PlayerId>) -> Sight<'a, Self> {
        Sight::listed(move |interest: &mut Interest| {
            let own = player.and_then(|player| hero(world, player));
            let centre = own.map_or([self.side / 2.0; 2], |(_, hero)| hero.position);
            own.into_iter().for_each(|(own, _)| interest.show_with_priority(own, 1000.0));
            interest.show_near::<Creature>(Area::around(centre, self.radius));
            interest.show_near::<Hero>(Area::around(centre, self.radius));
        })
    }
}

/// Presses a key now and then, and watches what a player's screen shows frame by frame.
pub struct Meter {
    started: Instant,
    last_frame: Instant,
    stalls_before: u64,
    /// The input to send.
    pub presses: u32,
    unseen: VecDeque<(u32, Instant)>,
    /// For each press, the time until the hero began to show it.
    pub latencies: Vec<Duration>,
    pub frozen_frames: u64,
    pub states: u64,
    /// How often a creature got a newer position, and the longest that one went without.
    pub refreshes: u64,
    pub longest_wait: Duration,
    newest: Tick,
    creatures: HashMap<Handle<Creature>, ([f32; 2], Instant)>,
}

impl Meter {
    const PRESS_INTERVAL: Duration = Duration::from_millis(173);

    /// `presses` is the input so far.
    pub fn new(now: Instant, stats: Stats, presses: u32) -> Self {
        Self {
            started: now,
            last_frame: now,
            stalls_before: stats.stalls,
            presses,
            unseen: VecDeque::new(),
            latencies: Vec::new(),
            frozen_frames: 0,
            states: 0,
            refreshes: 0,
            longest_wait: Duration::ZERO,
            newest: Tick::ZERO,
            creatures: HashMap::new(),
        }
    }

    /// Call it after each poll.
    pub fn look(&mut self, now: Instant, view: View<'_>, player: PlayerId, stats: Stats) {
        (self.last_frame, self.frozen_frames) = (now, stats.stalls - self.stalls_before);
        let shown = hero(view.current, player).map_or(0, |(_, hero)| hero.presses);
        while let Some((_, pressed)) = self.unseen.pop_front_if(|(number, _)| *number <= shown) {
            self.latencies.push(now - pressed);
        }
        // A press falls between two frames, and the next poll takes it.
        let count = (self.latencies.len() + self.unseen.len()) as u32;
        let due = self.started + Self::PRESS_INTERVAL * (count + 1);
        if due <= now {
            self.presses += 1;
            self.unseen.push_back((self.presses, now));
        }
        if std::mem::replace(&mut self.newest, view.confirmed_tick) != view.confirmed_tick {
            self.states += 1;
            self.count_refreshes(now, view.confirmed);
        }
    }

    fn count_refreshes(&mut self, now: Instant, world: &World) {
        for (handle, it) in world.iter::<Creature>() {
            let (position, since) = self.creatures.entry(handle).or_insert((it.position, now));
            self.longest_wait = self.longest_wait.max(now - *since);
            if *position != it.position {
                (*position, *since) = (it.position, now);
                self.refreshes += 1;
            }
        }
    }

    pub fn per_second(&self, count: u64) -> f64 {
        count as f64 / (self.last_frame - self.started).as_secs_f64()
    }

    pub fn mean_latency(&self) -> Duration {
        self.latencies.iter().sum::<Duration>() / self.latencies.len() as u32
    }
}

impl std::fmt::Display for Meter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:.0?} from key to screen (worst {:.0?}), {} frozen frames, {:.1} states and {:.0} \
             refreshes a second, longest wait {:.2?}",
            self.mean_latency(),
            self.latencies.iter().max().copied().unwrap_or_default(),
            self.frozen_frames,
            self.per_second(self.states),
            self.per_second(self.refreshes),
            self.longest_wait,
        )
    }
}
