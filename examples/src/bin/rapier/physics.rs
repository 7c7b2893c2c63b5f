//! Rapier's state as an attachment.

use rapier3d::prelude::{PhysicsWorld, RigidBodyHandle};
use serde::{Deserialize, Serialize};
use snapshot_core::{Adapter, attachment};

/// Rapier's `enhanced-determinism` feature makes it step, and encode, alike on every machine.
#[derive(Default, Serialize, Deserialize)]
pub struct Physics(pub PhysicsWorld);

attachment!(Physics, "rapier-0.36");

/// Rapier's world is not `Clone` because of its workspaces, which hold nothing between steps.
impl Clone for Physics {
    fn clone(&self) -> Self {
        let Self(world) = self;
        Self(PhysicsWorld {
            gravity: world.gravity,
            integration_parameters: world.integration_parameters,
            islands: world.islands.clone(),
            broad_phase: world.broad_phase.clone(),
            narrow_phase: world.narrow_phase.clone(),
            bodies: world.bodies.clone(),
            colliders: world.colliders.clone(),
            impulse_joints: world.impulse_joints.clone(),
            multibody_joints: world.multibody_joints.clone(),
            soft_bodies: world.soft_bodies.clone(),
            ..PhysicsWorld::new()
        })
    }
}

/// Lets an object in the arena name a body in the attachment.
pub struct BodyParts;

impl Adapter<RigidBodyHandle> for BodyParts {
    type Stored = (u32, u32);

    fn store(body: &RigidBodyHandle) -> (u32, u32) {
        body.into_raw_parts()
    }

    fn load((index, generation): (u32, u32)) -> Option<RigidBodyHandle> {
        Some(RigidBodyHandle::from_raw_parts(index, generation))
    }
}
