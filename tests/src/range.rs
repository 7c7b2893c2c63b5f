//! A shooting range with prediction and rewind, and a player who never misses what is on screen. The
//! tests and the benchmarks share both.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use snapshot_core::{Blend, Handle, Snapshot, World};
use sync_client::{Smoother, View};
use sync_protocol::{Game, Interest, Name, PlayerId, SeatChange, Sight, Step, Tick, TickRate};

use crate::random::Random;

/// In metres a second, for soldiers and targets.
pub const SPEED: f32 = 5.0;
pub const ROCKET_SPEED: f32 = 20.0;

/// A longer move is a teleport.
pub const TELEPORT: f32 = 30.0;

#[derive(Snapshot)]
pub struct Soldier {
    #[snapshot(owner)]
    pub player: PlayerId,
    #[snapshot(quantize = 0.01)]
    pub position: [f32; 2],
    pub hits: u32,
    pub rocket: Option<Handle<Rocket>>,
    /// Only the server writes it, and does so in every tick.
    pub age: u32,
    /// Their launcher fails, which a client cannot know.
    #[snapshot(server_only)]
    pub is_jammed: bool,
}

/// It runs round a circle.
#[derive(Snapshot)]
pub struct Target {
    #[snapshot(quantize = 0.01)]
    pub position: [f32; 2],
    #[snapshot(server_only)]
    angle: f32,
}

#[derive(Snapshot)]
pub struct Rocket {
    #[snapshot(owner)]
    pub player: PlayerId,
    #[snapshot(quantize = 0.01)]
    pub position: [f32; 2],
    pub fuel: u16,
}

/// Nobody is sent one.
#[derive(Snapshot)]
pub struct Mine(pub u64);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Input {
    pub walk: [i8; 2],
    /// A shot at a target, and where it was aimed.
    pub shot: Option<(Handle<Target>, [f32; 2])>,
    pub launch: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Command {
    /// Moves every soldier sideways by so many metres.
    Shove(f32),
    /// Moves every target by so many metres, for one tick.
    Flash(f32),
    Jam,
    Pause(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Launched(PlayerId),
    /// By how many ticks a shot was rewound, or nothing if `seen_by` had no answer.
    Shot(Option<u64>),
}

/// A mistake in `predict`.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    Speed,
    Fuel,
    Event,
}

#[derive(Clone)]
pub struct Range<const HZ: u16> {
    pub targets: usize,
    pub mines: usize,
    /// Of a target, in metres.
    pub radius: f32,
    /// Whether rockets go through `Step::spawned_by`.
    pub names_rockets: bool,
    /// If there are mines, a rocket further east than this is out of sight.
    pub horizon: f32,
    pub flaw: Option<Flaw>,
    /// The last tick that ran, and when by the real clock.
    pub stepped: Arc<Mutex<Option<(Tick, Instant)>>>,
}

impl<const HZ: u16> Default for Range<HZ> {
    fn default() -> Self {
        let stepped = Arc::default();
        Self {
            targets: 1,
            mines: 0,
            radius: 0.25,
            names_rockets: true,
            horizon: f32::INFINITY,
            flaw: None,
            stepped,
        }
    }
}

pub fn soldier(world: &World, player: PlayerId) -> Option<Handle<Soldier>> {
    world.iter::<Soldier>().find(|(_, it)| it.player == player).map(|(handle, _)| handle)
}

impl<const HZ: u16> Range<HZ> {
    /// What `step` and `predict` share.
    fn control(&self, world: &mut World, step: &mut Step<Self>, flaw: Option<Flaw>) {
        for each in step.inputs().to_vec() {
            let (player, Input { walk, launch, .. }) = (each.player, each.input);
            let Some(me) = soldier(world, player) else { continue };
            let stride = if flaw == Some(Flaw::Speed) { 1.1 } else { 1.0 } * SPEED / f32::from(HZ);
            let position = [0, 1].map(|at| world[me].position[at] + f32::from(walk[at]) * stride);
            world[me].position = position;
            for rocket in world.handles::<Rocket>() {
                if world[rocket].player == player {
                    world[rocket].position[0] += ROCKET_SPEED / f32::from(HZ);
                    world[rocket].fuel -= 1;
                    _ = world[rocket].fuel == 0 && world.despawn(rocket);
                }
            }
            if launch && !world[me].is_jammed {
                let fuel = HZ + u16::from(flaw == Some(Flaw::Fuel));
                let rocket = world.spawn(Rocket { player, position, fuel });
                world[me].rocket = Some(rocket);
                if self.names_rockets {
                    step.spawned_by(player, rocket);
                }
                step.emit(Event::Launched(PlayerId::new(
                    player.get() + u32::from(flaw == Some(Flaw::Event)),
                )));
            }
        }
    }

    fn shoot(&self, world: &mut World, step: &mut Step<Self>) {
        for each in step.inputs().to_vec() {
            let Some(((target, aim), me)) = each.input.shot.zip(soldier(world, each.player)) else {
                continue;
            };
            let seen = step.seen_by(each.player);
            let at = match &seen {
                Some(seen) => seen.get(target).map(|it| it.value(TELEPORT, |it| it.position)),
                None => world.get(target).map(|it| it.position),
            };
            world[me].hits += u32::from(at.is_some_and(|at| at.distance(aim) <= self.radius));
            step.emit(Event::Shot(seen.map(|seen| step.tick().since(seen.tick()))));
        }
    }

    fn obey(world: &mut World, step: &mut Step<Self>, command: Command) {
        match command {
            Command::Shove(metres) => {
                world.iter_mut::<Soldier>().for_each(|(_, it)| it.position[1] += metres)
            }
            Command::Flash(metres) => {
                world.iter_mut::<Target>().for_each(|(_, it)| it.position[1] += metres)
            }
            Command::Jam => world.iter_mut::<Soldier>().for_each(|(_, it)| it.is_jammed = true),
            Command::Pause(paused) => step.set_paused(paused),
        }
    }
}

impl<const HZ: u16> Game for Range<HZ> {
    const NAME: &str = "range";
    const VERSION: &str = "1";
    const TICK_RATE: TickRate = TickRate::hz(HZ);
    const KEEPS_SECRETS: bool = false;
    const REWIND: Duration = Duration::from_secs(1);
    type Input = Input;
    type Command = Command;
    type Event = Event;

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        for number in 0..self.targets {
            world.spawn(Target { position: [0.0; 2], angle: number as f32 });
        }
        (0..self.mines).for_each(|_| _ = world.spawn(Mine(0)));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        *self.stepped.lock().unwrap() = Some((step.tick(), Instant::now()));
        for change in step.changes() {
            if let SeatChange::Joined(player, _) = *change {
                let position = [0.123, player.get() as f32];
                world.spawn(Soldier {
                    player,
                    position,
                    hits: 0,
                    rocket: None,
                    age: 0,
                    is_jammed: false,
                });
            }
        }
        if !step.is_paused() {
            self.control(world, step, None);
            self.shoot(world, step);
            world.iter_mut::<Soldier>().for_each(|(_, it)| it.age += 1);
            for (_, target) in world.iter_mut::<Target>() {
                target.angle += SPEED / f32::from(HZ) / 20.0;
                target.position = [20.0 * target.angle.cos(), 20.0 * target.angle.sin()];
            }
            // Hidden objects take the slots that a client would think vacant.
            if self.mines > 0 && step.tick().get().is_multiple_of(3) {
                let mine = world.spawn(Mine(step.tick().get()));
                step.spawned_by(PlayerId::new(0), mine);
            }
        }
        step.commands().to_vec().into_iter().for_each(|it| Self::obey(world, step, it.command));
    }

    fn predict(&self, world: &mut World, step: &mut Step<Self>) {
        assert_eq!(step.inputs().len(), 1, "also when a server asks whether this exists");
        self.control(world, step, self.flaw);
    }

    fn guess_input(&self, last: &Input) -> Input {
        Input { shot: None, launch: false, ..*last }
    }

    fn merge_input(&self, earlier: &Input, later: &Input) -> Input {
        Input {
            shot: earlier.shot.or(later.shot),
            launch: earlier.launch || later.launch,
            ..*later
        }
    }

    fn sight<'a>(&'a self, world: &'a World, _: Option<PlayerId>) -> Sight<'a, Self> {
        if self.mines == 0 {
            return Sight::everything();
        }
        let list = |interest: &mut Interest| {
            interest.show_all::<Soldier>();
            interest.show_all::<Target>();
            let rockets = world.iter::<Rocket>().filter(|(_, it)| it.position[0] <= self.horizon);
            rockets.for_each(|(rocket, _)| interest.show(rocket));
        };
        Sight::listed(list).events(|_| true)
    }
}

/// Runs, turns and stops at random, and shoots at the very centre of targets as they are drawn.
pub struct Marksman {
    /// How many shots the client has taken.
    pub shots: u32,
    /// From each key that ended a rest until the frame that first showed movement. The key goes
    /// down right after a poll, which is the worst time.
    pub key_delays: Vec<Duration>,
    pub is_armed: bool,
    random: Random,
    positions: Smoother<[f32; 2]>,
    pressed: Option<(Instant, [f32; 2])>,
    next_turn: Instant,
    next_shot: Instant,
    aims_at: Option<Handle<Target>>,
}

impl Marksman {
    pub fn new(seed: u64, now: Instant) -> Self {
        Self {
            shots: 0,
            key_delays: Vec::new(),
            is_armed: true,
            random: Random::new(seed),
            positions: Smoother::new(TELEPORT),
            pressed: None,
            next_turn: now,
            next_shot: now,
            aims_at: None,
        }
    }

    /// Draws a frame, and sets the input for the next poll. A poll that uses the input must clear its
    /// shot, as `guess_input` does.
    pub fn frame(&mut self, now: Instant, view: &View, player: PlayerId, input: &mut Input) {
        let Some(me) = soldier(view.predicted, player) else { return };
        let Some(at) = self.positions.get(view, me, |it| it.position) else { return };
        if let Some((since, _)) = self.pressed.take_if(|(_, from)| from.distance(at) > 1e-5) {
            self.key_delays.push(now - since);
        }
        if now >= self.next_turn && self.pressed.is_none() {
            let walk = self.random.pick([[0, 0], [0, 0], [1, 0], [-1, 1], [0, -1], [-1, 0]]);
            self.pressed = (input.walk == [0, 0] && walk != [0, 0]).then_some((now, at));
            let rest = Duration::from_millis(if walk == [0, 0] { 500 } else { 100 });
            (input.walk, self.next_turn) = (walk, now + rest + self.random.up_to(rest));
        }
        if self.aims_at.take_if(|_| input.shot.is_none()).is_some() {
            self.shots += 1;
        }
        if self.is_armed && self.aims_at.is_none() && now >= self.next_shot {
            let index = self.random.below(view.current.count::<Target>() as u64);
            self.aims_at = view.iter::<Target>().nth(index as usize).map(|(target, _)| target);
            self.next_shot = now + Duration::from_millis(100);
        }
        let aim =
            |target| Some((target, self.positions.get(view, target, |it: &Target| it.position)?));
        input.shot = self.aims_at.and_then(aim);
    }
}

/// The moment at which a view draws what is not predicted, in ticks.
pub fn moment(view: &View) -> f64 {
    let span = view.tick.since(view.previous_tick) as f64;
    view.previous_tick.get() as f64 + span * f64::from(view.blend)
}
