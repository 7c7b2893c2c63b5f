//! Shots: small heavy balls that hurt what they hit first.

use snapshot_core::{Handle, Snapshot, TimerId, World};

use super::behaviour::{Behaviour, BehaviourHandle, Harm, embody, owner};
use super::{Event, PlayerId, stage};
use crate::math::Vec2;
use crate::physics::{self, Body, Shape};

const DENSITY: f32 = 5.0;
const SPEED: f32 = 34.0;
const DAMAGE: u8 = 25;
const LIFETIME_TICKS: u64 = 120;

/// A shot in flight.
#[derive(Snapshot, Clone, Copy, Debug)]
#[snapshot(implements(Behaviour))]
pub struct Shot {
    /// Who fired it.
    pub shooter: PlayerId,
    pub(crate) body: Option<Handle<Body>>,
    expiry: Option<TimerId>,
}

impl Shot {
    pub(super) const RADIUS: f32 = 0.14;

    /// `None` if the world is full.
    pub(super) fn fire(
        world: &mut World,
        shooter: PlayerId,
        muzzle: Vec2,
        direction: Vec2,
    ) -> Option<()> {
        let me = world.try_spawn(Self { shooter, body: None, expiry: None }).ok()?;
        let shape = Shape::Circle { radius: Self::RADIUS };
        let mut ball = Body::loose(shape, muzzle + direction * (Self::RADIUS + 0.05), DENSITY);
        ball.velocity = direction * SPEED;
        let body = embody(world, me, ball);
        let expiry = stage::set_alarm(world, me.upcast(), LIFETIME_TICKS);
        world[me] = Self { shooter, body, expiry };
        if body.is_none() || expiry.is_none() {
            Self::vanish(me, world);
            return None;
        }
        Some(())
    }

    pub(super) fn vanish(me: Handle<Self>, world: &mut World) {
        let Some(shot) = world.take(me) else { return };
        stage::cancel_alarm(world, shot.expiry);
        shot.body.into_iter().for_each(|body| physics::remove(world, body));
    }
}

impl Behaviour for Shot {
    fn alarm(me: Handle<Self>, world: &mut World, _: &mut Vec<Event>) {
        Self::vanish(me, world);
    }

    fn collide(
        me: Handle<Self>,
        world: &mut World,
        other: Handle<Body>,
        _: f32,
        events: &mut Vec<Event>,
    ) {
        let harm = Harm { damage: DAMAGE, by: Some(world[me].shooter) };
        Self::vanish(me, world);
        if let Some(target) = owner(world, other) {
            target.harm(world, harm, events);
        }
    }
}
