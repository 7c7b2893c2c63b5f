//! A game with something for each way in which an object can come, change and go.

use std::cell::Cell;

use bevy_math::Vec2;
use serde::{Deserialize, Serialize};
use snapshot_core::{List, Snapshot, World};
use sync_protocol::{Game, Name, PlayerId, SeatChange, Sight, Step, TickRate};

/// A rock beyond this is out of sight.
pub const HORIZON: f32 = 1000.0;

thread_local! {
    /// What a hit takes. A client steps on its test's thread, so another value there is a desync.
    pub static DAMAGE: Cell<u32> = const { Cell::new(1) };
}

#[snapshot_core::interface]
pub trait Body {
    fn x(&self) -> f32;
}

#[derive(Snapshot)]
pub struct Runner {
    #[snapshot(owner)]
    pub player: PlayerId,
    pub position: Vec2,
    pub jumps: u32,
}

/// An input spawns it, and names it.
#[derive(Snapshot)]
pub struct Shot {
    #[snapshot(owner)]
    pub player: PlayerId,
    life: u8,
}

/// A runner leaves one on every tick, so a wrong guess makes wrong ones.
#[derive(Snapshot)]
pub struct Footprint {
    pub serial: u64,
    life: u8,
}

/// Only a command spawns it, so it is never predicted.
#[derive(Snapshot)]
#[snapshot(implements(Body))]
pub struct Rock {
    pub serial: u64,
    pub x: f32,
    pub health: u32,
    pub marks: List<u8>,
}

impl Body for Rock {
    fn x(&self) -> f32 {
        self.x
    }
}

/// It is not registered.
#[derive(Snapshot)]
struct Weather {
    storm: u32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Pad {
    pub run: i8,
    pub jumps: u8,
    pub fire: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Spawn(u64, f32),
    Move(u64, f32),
    Hit(u64),
    Mark(u64),
    Remove(u64),
    /// For this many ticks, each rock is by turns worn down and moved.
    Storm(u32),
    Pause(bool),
    Say(String),
    Finish,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Happening {
    Fired(PlayerId),
    Said(String),
}

#[derive(Clone)]
pub struct Yard;

impl Game for Yard {
    const NAME: &str = "yard";
    const VERSION: &str = "1";
    const TICK_RATE: TickRate = TickRate::hz(20);
    const KEEPS_SECRETS: bool = false;
    type Input = Pad;
    type Command = Order;
    type Event = Happening;

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        world.spawn(Weather { storm: 0 });
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        for change in step.changes() {
            match *change {
                SeatChange::Joined(player, _) => {
                    world.spawn(Runner { player, position: Vec2::ZERO, jumps: 0 });
                }
                SeatChange::Left(player) => world.retain::<Runner>(|it, _| it.player != player),
                _ => {}
            }
        }
        step.commands().to_vec().into_iter().for_each(|it| obey(it.command, world, step));
        if step.is_paused() {
            return;
        }
        world.retain_mut::<Footprint>(|it, _| age(&mut it.life));
        for each in step.inputs().iter().filter(|it| it.input.run != 0) {
            let serial = step.tick().get() << 8 | u64::from(each.player.get());
            world.spawn(Footprint { serial, life: 8 });
        }
        self.predict(world, step);
        blow(world);
    }

    fn predict(&self, world: &mut World, step: &mut Step<Self>) {
        for shot in world.handles::<Shot>() {
            if step.input(world[shot].player).is_some() && !age(&mut world[shot].life) {
                world.despawn(shot);
            }
        }
        for runner in world.handles::<Runner>() {
            let player = world[runner].player;
            let Some(&pad) = step.input(player) else { continue };
            world[runner].position.x += f32::from(pad.run);
            world[runner].jumps += u32::from(pad.jumps);
            if pad.fire {
                let shot = world.spawn(Shot { player, life: 16 });
                step.spawned_by(player, shot);
                step.emit(Happening::Fired(player));
            }
        }
    }

    fn guess_input(&self, last: &Pad) -> Pad {
        Pad { run: last.run, ..Pad::default() }
    }

    fn merge_input(&self, earlier: &Pad, later: &Pad) -> Pad {
        Pad { run: later.run, jumps: earlier.jumps + later.jumps, fire: earlier.fire || later.fire }
    }

    fn sight<'a>(&'a self, world: &'a World, _: Option<PlayerId>) -> Sight<'a, Self> {
        Sight::objects(|it| world.downcast::<Rock>(it).is_none_or(|it| world[it].x < HORIZON))
            .events(|_| true)
    }
}

fn age(life: &mut u8) -> bool {
    *life -= 1;
    *life > 0
}

fn obey(order: Order, world: &mut World, step: &mut Step<Yard>) {
    let rock =
        |world: &World, serial| world.iter::<Rock>().find(|it| it.1.serial == serial).unwrap().0;
    match order {
        Order::Spawn(serial, x) => {
            _ = world.spawn(Rock { serial, x, health: 1000, marks: List::new() })
        }
        Order::Move(serial, x) => _ = world.with(rock(world, serial), |it, _| it.x = x),
        Order::Hit(serial) => {
            _ = world.with(rock(world, serial), |it, _| it.health -= DAMAGE.get())
        }
        Order::Mark(serial) => {
            _ = world.with(rock(world, serial), |it, heap| it.marks.push(1, heap))
        }
        Order::Remove(serial) => _ = world.despawn(rock(world, serial)),
        Order::Storm(ticks) => world.single_mut::<Weather>().unwrap().storm = ticks,
        Order::Pause(paused) => step.set_paused(paused),
        Order::Say(text) => step.emit_reliable(Happening::Said(text)),
        Order::Finish => step.finish(Happening::Said("the end".into())),
    }
}

fn blow(world: &mut World) {
    let Some(left) = world.single::<Weather>().unwrap().storm.checked_sub(1) else { return };
    world.single_mut::<Weather>().unwrap().storm = left;
    for (_, rock) in world.iter_mut::<Rock>() {
        match (u64::from(left) + rock.serial) / 12 % 2 {
            0 => rock.health -= 1,
            _ => rock.x += 1.37,
        }
    }
}
