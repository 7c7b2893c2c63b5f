//! Each player rolls a ball into a wall of crates.

use rapier3d::prelude::{
    ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle, Rotation, Vector,
};
use snapshot_core::{Snapshot, World};
use sync_protocol::{Game, Name, PlayerId, SeatChange, Step};

use crate::physics::{BodyParts, Physics};

#[derive(Snapshot)]
pub struct Ball {
    player: PlayerId,
    #[snapshot(with = BodyParts)]
    body: RigidBodyHandle,
    /// Copies of the body's, for presentation to blend. Rapier's vectors are those of glam 0.33, so
    /// the `glam033` feature is all that they need.
    pub position: Vector,
    pub rotation: Rotation,
    /// How many ticks it has spent touching something other than the floor.
    pub bumps: u32,
}

pub struct Skittles;

impl Game for Skittles {
    const NAME: &str = "skittles";
    const VERSION: &str = "1";
    /// The push along the two level axes.
    type Input = (i8, i8);
    type Command = ();
    type Event = ();

    fn create(&self, _room: &Name) -> World {
        let mut physics = PhysicsWorld::new();
        let floor = RigidBodyBuilder::fixed().translation(Vector::NEG_Y);
        physics.insert(floor, ColliderBuilder::cuboid(500.0, 1.0, 500.0));
        for (column, row) in (-4..4_i8).flat_map(|column| (0..4_i8).map(move |row| (column, row))) {
            let place = Vector::new(f32::from(column) * 1.1, f32::from(row) + 0.5, 0.0);
            let body = RigidBodyBuilder::dynamic().translation(place);
            physics.insert(body, ColliderBuilder::cuboid(0.5, 0.5, 0.5));
        }
        let mut world = World::new();
        world.attach(Physics(physics));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        // Detached, the physics and the objects can be borrowed together.
        let Some(Physics(mut physics)) = world.detach() else { return };
        for change in step.changes() {
            if let &SeatChange::Joined(player, _) = change {
                let position = Vector::new(world.count::<Ball>() as f32 * 2.0, 1.0, -3.0);
                let body = RigidBodyBuilder::dynamic().translation(position).linear_damping(1.0);
                let (body, _) = physics.insert(body, ColliderBuilder::ball(0.7).density(5.0));
                world.spawn(Ball {
                    player,
                    body,
                    position,
                    rotation: Rotation::IDENTITY,
                    bumps: 0,
                });
            }
        }
        for (_, ball) in world.iter_mut::<Ball>() {
            let Some(body) = physics.bodies.get_mut(ball.body) else { continue };
            let (x, z) = step.input(ball.player).copied().unwrap_or_default();
            body.apply_impulse(Vector::new(x.into(), 0.0, z.into()), true);
            let contacts = physics.narrow_phase.contact_pairs_with(body.colliders()[0]);
            ball.bumps += u32::from(contacts.filter(|it| it.has_any_active_contact()).count() > 1);
        }
        physics.step();
        for (_, ball) in world.iter_mut::<Ball>() {
            let Some(body) = physics.bodies.get(ball.body) else { continue };
            (ball.position, ball.rotation) = (body.translation(), *body.rotation());
        }
        world.attach(Physics(physics));
    }
}
