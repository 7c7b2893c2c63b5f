//! Making up for latency under state sync: what a client can run of a tick, and hits that count as
//! a player saw them.

use snapshot_core::{Handle, World};

use super::behaviour::{Behaviour, owner};
use super::{Event, Input, Player, PlayerId, Shot, player, stage};
use crate::math::Vec2;
use crate::physics::{self, Body, TICK};

/// Runs a tick for one player's hull and shots. Every other body stands still, as a wall does.
pub fn predict(world: &mut World, id: PlayerId, input: Input) -> Vec<Event> {
    let mut events = Vec::new();
    let Some(me) = Player::find(world, id) else { return events };
    stage::advance_clock(world);
    player::control(world, id, input, &mut events);
    let shots = world.iter::<Shot>().filter(|(_, shot)| shot.shooter == id);
    let own = Vec::from_iter(shots.filter_map(|(_, shot)| shot.body).chain(world[me].body));
    for body in physics::step_only(world, &own).into_iter().flat_map(|hit| hit.bodies) {
        let shot = owner(world, body).and_then(|it| world.downcast::<Shot>(it));
        shot.filter(|_| own.contains(&body)).inspect(|&shot| Shot::vanish(shot, world));
    }
    events
}

/// Lets a shot hit a hull where its shooter saw that, which `seen` tells.
pub fn hit_as_seen(
    world: &mut World,
    shot: Handle<Shot>,
    seen: impl Fn(Handle<Body>) -> Option<Vec2>,
) -> Vec<Event> {
    let mut events = Vec::new();
    let Some(&Shot { shooter, body: Some(ball), .. }) = world.get(shot) else { return events };
    let Some(&Body { position, velocity, .. }) = world.get(ball) else { return events };
    // Its way in this tick is longer than a hull is wide.
    let way = [0.0, 0.5].map(|share| position - velocity * (TICK * share));
    let is_hit =
        |at: Vec2| way.iter().any(|&it| (it - at).length() <= Player::RADIUS + Shot::RADIUS);
    let rivals = world.as_slice::<Player>().iter().filter(|player| player.id != shooter);
    if let Some(hull) = rivals.filter_map(|it| it.body).find(|&hull| seen(hull).is_some_and(is_hit))
    {
        Shot::collide(shot, world, hull, 0.0, &mut events);
    }
    events
}
