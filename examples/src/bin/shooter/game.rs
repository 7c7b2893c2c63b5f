//! The rules. `control` runs on both ends, and the rest only on the server.

use std::time::Duration;

use glam::Vec2;
use snapshot_core::{Handle, World};
use sync_protocol::{
    Area, Game, Interest, Mode, Name, PlayerId, SeatChange, Sight, Step, TickRate,
};

use crate::state::{Depot, Event, Input, Inventory, Rocket, Score, Soldier, Weapon};

/// In metres from the middle to each wall.
pub const ARENA: Vec2 = Vec2::new(24.0, 12.0);
pub const SIGHT: f32 = 16.0;
/// A longer move is a respawn. Drawing and hit tests must agree on it.
pub const TELEPORT: f32 = 4.0;
pub const FRAGS_TO_WIN: u32 = 2;

const RADIUS: f32 = 0.4;
const TICK: f32 = 1.0 / Shooter::TICK_RATE.get() as f32;
const WALK_SPEED: f32 = 5.0;
const ROCKET_SPEED: f32 = 18.0;
const FULL: Inventory = Inventory { bullets: 30, rockets: 2, cooldown: 0 };

pub struct Shooter;

/// All that a player's own input does at once. Returns whether they fired their rifle.
fn control(world: &mut World, step: &mut Step<Shooter>, player: PlayerId, input: Input) -> bool {
    for rocket in world.handles::<Rocket>() {
        let Rocket { player: owner, position, velocity, fuel } = world[rocket];
        if owner == player && fuel == 0 {
            world.despawn(rocket);
        } else if owner == player {
            world[rocket] =
                Rocket { player, position: position + velocity * TICK, velocity, fuel: fuel - 1 };
        }
    }
    let Some(me) = Soldier::of(world, player) else { return false };
    let walk = Vec2::from(input.walk.map(f32::from)).normalize_or_zero();
    let position = (world[me].position + walk * WALK_SPEED * TICK).clamp(-ARENA, ARENA);
    let is_at_depot = world.iter::<Depot>().any(|(_, depot)| depot.0.distance(position) < 1.5);
    let Soldier { heading, inventory, .. } = &mut world[me];
    // An input can hold any float at all.
    *heading = if input.aim.is_finite() { input.aim } else { 0.0 };
    let (direction, cooldown) = (Vec2::from_angle(*heading), inventory.cooldown.saturating_sub(1));
    *inventory = Inventory { cooldown, ..if is_at_depot { FULL } else { *inventory } };
    let fired = input.fire.filter(|&weapon| inventory.spend(weapon));
    world[me].position = position;

    fired.inspect(|&weapon| step.emit(Event::Fired(player, weapon)));
    if fired == Some(Weapon::Launcher) {
        let rocket =
            world.spawn(Rocket { player, position, velocity: direction * ROCKET_SPEED, fuel: 30 });
        step.spawned_by(player, rocket);
    }
    fired == Some(Weapon::Rifle)
}

impl Inventory {
    fn spend(&mut self, weapon: Weapon) -> bool {
        let (rounds, cooldown) = match weapon {
            Weapon::Rifle => (&mut self.bullets, 8),
            Weapon::Launcher => (&mut self.rockets, 15),
        };
        let can_fire = self.cooldown == 0 && *rounds > 0;
        if can_fire {
            (*rounds, self.cooldown) = (*rounds - 1, cooldown);
        }
        can_fire
    }
}

/// The nearest soldier in the line of fire. The shooter is where they are now, as their prediction
/// showed them, and everybody else is where the shooter saw them.
fn rifle_victim(world: &World, step: &Step<Shooter>, player: PlayerId) -> Option<Handle<Soldier>> {
    let (me, seen) = (&world[Soldier::of(world, player)?], step.seen_by(player)?);
    let others = seen.iter::<Soldier>().filter(|(_, other)| other.current.player != player);
    let hits = others.filter_map(|(victim, other)| {
        let offset = other.value(TELEPORT, |it| it.position) - me.position;
        let Vec2 { x: ahead, y: aside } = Vec2::from_angle(-me.heading).rotate(offset);
        ((0.0..SIGHT).contains(&ahead) && aside.abs() <= RADIUS).then_some((ahead, victim))
    });
    hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, victim)| victim)
}

fn hurt(
    world: &mut World,
    step: &mut Step<Shooter>,
    victim: Handle<Soldier>,
    by: PlayerId,
    with: Weapon,
) {
    // The victim may have left since the shooter saw them.
    let Some(soldier) = world.get_mut(victim) else { return };
    step.emit(Event::Hit { by, victim: soldier.player, with });
    soldier.health = soldier.health.saturating_sub(if with == Weapon::Rifle { 20 } else { 50 });
    if soldier.health == 0 {
        *soldier = recruit(soldier.player);
        for (_, score) in world.iter_mut::<Score>().filter(|(_, score)| score.player == by) {
            score.frags += 1;
            if score.frags == FRAGS_TO_WIN {
                step.finish(Event::Won(by));
            }
        }
    }
}

fn recruit(player: PlayerId) -> Soldier {
    let position = Vec2::from_angle(player.get() as f32 * 2.4) * ARENA * 0.5;
    Soldier { player, position, heading: 0.0, health: 100, inventory: FULL }
}

fn seat(world: &mut World, change: &SeatChange) {
    match *change {
        SeatChange::Joined(player, _) => {
            world.spawn(recruit(player));
            world.spawn(Score { player, frags: 0 });
        }
        // A rocket flies only while its player sends input.
        SeatChange::Dropped(player) | SeatChange::Left(player) => {
            for rocket in world.handles::<Rocket>() {
                _ = world[rocket].player == player && world.despawn(rocket);
            }
            let soldier =
                Soldier::of(world, player).filter(|_| matches!(change, SeatChange::Left(_)));
            soldier.inspect(|&soldier| _ = world.despawn(soldier));
        }
        _ => {}
    }
}

impl Game for Shooter {
    const NAME: &str = "shooter";
    const VERSION: &str = "1";
    const TICK_RATE: TickRate = TickRate::hz(30);
    const MODE: Option<Mode> = Some(Mode::State);
    const REWIND: Duration = Duration::from_millis(400);
    type Input = Input;
    type Command = ();
    type Event = Event;

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        world.spawn(Depot(Vec2::ZERO));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        step.changes().iter().for_each(|change| seat(world, change));
        for each in step.inputs().to_vec() {
            if control(world, step, each.player, each.input)
                && let Some(victim) = rifle_victim(world, step, each.player)
            {
                hurt(world, step, victim, each.player, Weapon::Rifle);
            }
        }
        // A rocket can be dodged, so it hits soldiers where they are now.
        for rocket in world.handles::<Rocket>() {
            let Rocket { player, position, .. } = world[rocket];
            let is_hit =
                |it: &Soldier| it.player != player && it.position.distance(position) < 2.0 * RADIUS;
            let victim =
                world.iter::<Soldier>().find(|(_, soldier)| is_hit(soldier)).map(|it| it.0);
            if let Some(victim) = victim {
                world.despawn(rocket);
                hurt(world, step, victim, player, Weapon::Launcher);
            }
        }
    }

    fn predict(&self, world: &mut World, step: &mut Step<Self>) {
        for each in step.inputs().to_vec() {
            control(world, step, each.player, each.input);
        }
    }

    fn guess_input(&self, last: &Input) -> Input {
        Input { fire: None, ..*last }
    }

    /// A late shot keeps its aim, as it keeps the screen that it was aimed at.
    fn merge_input(&self, earlier: &Input, later: &Input) -> Input {
        if earlier.fire.is_some() { Input { walk: later.walk, ..*earlier } } else { *later }
    }

    fn sight<'a>(&'a self, world: &'a World, player: Option<PlayerId>) -> Sight<'a, Self> {
        let me = player.and_then(|player| Soldier::of(world, player));
        let area = me.map(|me| Area::around(world[me].position.to_array(), SIGHT));
        let list = move |interest: &mut Interest| {
            interest.show_all::<Score>();
            interest.show_all::<Depot>();
            if let Some(area) = area {
                interest.show_near::<Soldier>(area);
                interest.show_near::<Rocket>(area);
            }
            // A player predicts their own rockets however far they fly.
            let own = world.iter::<Rocket>().filter(|(_, rocket)| Some(rocket.player) == player);
            own.for_each(|(rocket, _)| interest.show(rocket));
        };
        Sight::listed(list).events(move |event| match *event {
            Event::Fired(by, _) => Soldier::of(world, by)
                .zip(me)
                .is_some_and(|(by, me)| world[by].position.distance(world[me].position) <= SIGHT),
            Event::Hit { by, victim, .. } => player == Some(by) || player == Some(victim),
            Event::Won(_) => true,
        })
    }
}

#[cfg(test)]
mod tests {
    use sync_protocol::{Offline, Tick, check_prediction};

    use super::*;

    #[test]
    fn predict_agrees_with_step() {
        let input = |tick: Tick| Input {
            walk: [[-1, 0], [-1, 1], [1, -1]][tick.get() as usize / 70 % 3],
            aim: tick.get() as f32 * 0.1,
            fire: [None, Some(Weapon::Rifle), Some(Weapon::Launcher)][tick.get() as usize / 20 % 3],
        };
        check_prediction(Shooter, 600, input).unwrap();
    }

    #[test]
    fn a_rifle_hits_only_along_its_aim() {
        for (error, is_hit) in [(0.0, true), (0.2, false)] {
            let mut game = Offline::new(Shooter, &"arena".parse().unwrap());
            let [by, victim] = ["ada", "bob"].map(|name| game.join(name.parse().unwrap()));
            game.step().unwrap();
            for (_, soldier) in game.world_mut().iter_mut::<Soldier>() {
                soldier.position = Vec2::new(5.0 * soldier.player.get() as f32, 5.0);
            }
            game.set_input(by, &Input { walk: [0, 0], aim: error, fire: Some(Weapon::Rifle) })
                .unwrap();
            let hit = Event::Hit { by, victim, with: Weapon::Rifle };
            assert_eq!(game.step().unwrap().contains(&hit), is_hit);
        }
    }
}
