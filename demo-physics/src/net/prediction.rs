//! Prediction and lag compensation under state sync.

use snapshot_core::World;
use sync_protocol::{PlayerId, Step};

use super::Physics;
use crate::game::{self, Shot};
use crate::math::Vec2;
use crate::physics::Body;

/// Runs `rules`, and says whose the new shots are.
pub fn naming_shots(
    world: &mut World,
    step: &mut Step<Physics>,
    rules: impl FnOnce(&mut World, &mut Step<Physics>),
) {
    let before = world.handles::<Shot>();
    rules(world, step);
    for (handle, shot) in world.iter::<Shot>().filter(|(handle, _)| !before.contains(handle)) {
        let player = PlayerId::new(shot.shooter);
        step.spawned_by(player, handle);
        shot.body.inspect(|&body| step.spawned_by(player, body));
    }
}

pub fn predict(world: &mut World, step: &mut Step<Physics>) {
    for each in step.inputs().to_vec() {
        game::predict(world, each.player.get(), each.input)
            .into_iter()
            .for_each(|it| step.emit(it));
    }
}

/// A player draws their own shots ahead of the server and the other hulls behind it. A shot that
/// meets a hull on that screen has hit it.
pub fn compensate(world: &mut World, step: &mut Step<Physics>) {
    for shot in world.handles::<Shot>() {
        let seen = world.get(shot).and_then(|shot| step.seen_by(PlayerId::new(shot.shooter)));
        // For a player who sees the last tick, the physics has already decided.
        let Some(seen) = seen.filter(|seen| seen.tick() + 1 < step.tick()) else { continue };
        let place = |hull| {
            let [x, y] = seen
                .get(hull)?
                .value(Physics::TELEPORT, |it: &Body| [it.position.x, it.position.y]);
            Some(Vec2::new(x, y))
        };
        game::hit_as_seen(world, shot, place).into_iter().for_each(|event| step.emit(event));
    }
}

#[cfg(test)]
mod tests {
    use sync_protocol::{Game, Offline};

    use super::*;
    use crate::{Event, Input, Player};

    #[test]
    fn a_predicted_hull_and_shot_stay_with_the_true_ones() {
        let mut room = Offline::new(Physics::new(0, 7), &"lobby".parse().unwrap());
        let player = room.join("Ada".parse().unwrap());
        room.step().unwrap();
        let (mut predicted, mut events) = (room.world().clone(), Vec::new());
        let input = Input { walk: 127, aim: 128, thrust: false, fire: true };
        room.set_input(player, &input).unwrap();
        for _ in 0..Physics::TICK_RATE.get() / 4 {
            room.step().unwrap();
            events.extend(game::predict(&mut predicted, player.get(), input));
        }
        let places = |world: &World| {
            let bodies =
                [world.single::<Player>().unwrap().body, world.single::<Shot>().unwrap().body];
            bodies.map(|body| world[body.unwrap()].position)
        };
        assert_eq!(
            (places(&predicted), events),
            (places(room.world()), vec![Event::Fired { player: 0 }])
        );
    }

    #[test]
    fn a_shot_hits_a_hull_where_it_was_seen() {
        let mut world = game::create(0, 7);
        (0..2).for_each(|id| game::join(&mut world, id, "Ada"));
        game::step(&mut world, [(0, Input { fire: true, ..Input::default() })]);
        let (shot, victim) =
            (world.single_handle::<Shot>().unwrap(), Player::find(&world, 1).unwrap());
        let Body { position, .. } = world[world[shot].body.unwrap()];
        for (aside, health) in [(2.0, 100), (0.3, 75)] {
            game::hit_as_seen(&mut world, shot, |_| Some(position + Vec2::new(0.0, aside)));
            assert_eq!((world[victim].health, world.contains(shot)), (health, health == 100));
        }
    }
}
