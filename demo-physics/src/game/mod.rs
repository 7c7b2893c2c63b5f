//! The rules: players, shots, barrels and pickups on a stage.
//!
//! A save may hold any values at all, so the rules look handles up with `get`, saturate their
//! arithmetic, and go without whatever does not fit in the world's size limit.

mod barrel;
mod behaviour;
mod command;
mod level;
mod messages;
mod pickup;
mod player;
#[cfg(feature = "client")]
mod prediction;
mod shot;
mod stage;

pub use barrel::Barrel;
pub use command::obey;
pub use level::create;
pub use messages::{Command, Event, Input, Item, PlayerId, Spot};
pub use pickup::Pickup;
pub use player::{Player, join, leave, set_connected};
#[cfg(feature = "client")]
pub use prediction::{hit_as_seen, predict};
pub use shot::Shot;
use snapshot_core::World;
pub use stage::{ChatLine, Stage, tick};

use crate::limits::MAX_IMPACT_EVENTS;
use crate::physics;
use behaviour::{Behaviour, BehaviourHandle, owner};

/// A hit at this speed, in metres per second, is worth a sound.
const LOUD_SPEED: f32 = 9.0;

/// Advances the world by one tick. A player who has no input does nothing.
pub fn step(world: &mut World, inputs: impl IntoIterator<Item = (PlayerId, Input)>) -> Vec<Event> {
    let mut events = Vec::new();
    stage::advance_clock(world);
    while let Some(due) = stage::next_alarm(world) {
        due.alarm(world, &mut events);
    }
    for (player, input) in inputs {
        player::control(world, player, input, &mut events);
    }
    for behaviour in world.handles::<dyn Behaviour>() {
        behaviour.tick(world, &mut events);
    }

    let hits = physics::step(world);
    let loud = hits.iter().filter(|hit| hit.speed > LOUD_SPEED).take(MAX_IMPACT_EVENTS);
    events.extend(loud.map(|hit| Event::Impact { at: Spot::near(hit.point) }));
    for hit in hits {
        let [a, b] = hit.bodies;
        for (body, other) in [(a, b), (b, a)] {
            if let Some(owner) = owner(world, body) {
                owner.collide(world, other, hit.speed, &mut events);
            }
        }
    }
    world.collect();
    events
}
