//! 900 small cubes on a plane, and a large one that ploughs through them.

use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBody, RigidBodyBuilder, Vector};

const SIDE: usize = 30;
const SETTLING_TICKS: usize = 120;
const TICKS: usize = 900;
/// In metres per second.
const PLOUGH_SPEED: f32 = 8.5;

/// A cube's position, rotation, velocity and spin.
pub type State = [f32; 13];

pub struct Motion {
    /// Every cube at every tick, at 60 Hz.
    pub ticks: Vec<Vec<State>>,
    pub mean_awake: usize,
}

impl Motion {
    /// Simulates the scene with the small cubes this many metres apart.
    pub fn record(spacing: f32) -> Self {
        let (mut physics, reach) = (PhysicsWorld::new(), spacing * SIDE as f32 / 2.0);
        let ground = RigidBodyBuilder::fixed().translation(Vector::NEG_Y);
        physics.insert(ground, ColliderBuilder::cuboid(200.0, 1.0, 200.0));
        let mut add = |x: f32, z: f32, half: f32, density: f32| {
            let body = RigidBodyBuilder::dynamic().translation(Vector::new(x, half, z));
            physics.insert(body, ColliderBuilder::cuboid(half, half, half).density(density)).0
        };
        let line = |at: usize| (at as f32 + 0.5) * spacing - reach;
        let small = (0..SIDE * SIDE).map(|at| add(line(at % SIDE), line(at / SIDE), 0.2, 1.0));
        let mut cubes: Vec<_> = small.collect();
        let plough = add(reach + 2.0, 0.0, 0.75, 4.0);
        cubes.push(plough);
        (0..SETTLING_TICKS).for_each(|_| physics.step());

        let (mut ticks, mut awake) = (Vec::new(), 0);
        for tick in 0..TICKS {
            let (angle, body) =
                (tick as f32 / 60.0 * PLOUGH_SPEED / reach, &mut physics.bodies[plough]);
            let goal = Vector::new(angle.cos(), 0.0, (1.3 * angle).sin()) * 0.85 * reach;
            let heading = (goal - body.translation()).with_y(0.0).clamp_length_max(1.0);
            body.set_linvel((heading * PLOUGH_SPEED).with_y(body.linvel().y), true);
            physics.step();
            let bodies = cubes.iter().map(|&cube| &physics.bodies[cube]);
            awake += bodies.clone().filter(|body| !body.is_sleeping()).count();
            ticks.push(bodies.map(state).collect());
        }
        Self { ticks, mean_awake: awake / TICKS }
    }
}

fn state(body: &RigidBody) -> State {
    let parts: [&[f32]; 4] = [
        &body.translation().to_array(),
        &body.rotation().to_array(),
        &body.linvel().to_array(),
        &body.angvel().to_array(),
    ];
    parts.concat().try_into().expect("there are thirteen")
}
