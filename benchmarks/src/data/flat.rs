//! Many bodies of 64 bytes, with no containers.

use rand::RngExt;
use snapshot_core::{Handle, Rng, Snapshot, World};

/// A rigid body.
#[derive(Snapshot, Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Body {
    pub position: [f32; 3],
    pub velocity: [f32; 3],
    pub rotation: [f32; 4],
    pub spin: [f32; 3],
    pub mass: f32,
    pub radius: f32,
    pub flags: u32,
}

const _: () = assert!(size_of::<Body>() == 64);

impl Body {
    /// Moves it by one tick.
    #[inline]
    pub fn advance(&mut self) {
        (0..3).for_each(|axis| self.position[axis] += self.velocity[axis] / 64.0);
    }
}

/// The same bodies for every caller.
pub fn bodies(count: usize) -> impl Iterator<Item = Body> {
    let mut rng = Rng::new(1);
    (0..count).map(move |_| Body {
        position: rng.random(),
        velocity: rng.random(),
        rotation: rng.random(),
        spin: rng.random(),
        mass: rng.random(),
        radius: rng.random(),
        flags: rng.random_range(0..8),
    })
}

/// A world of [`bodies`].
pub fn world(count: usize) -> World {
    let mut world = World::new();
    bodies(count).for_each(|body| _ = world.spawn(body));
    world
}

/// Moves every body.
pub fn advance_all(world: &mut World) {
    world.as_mut_slice::<Body>().iter_mut().for_each(Body::advance);
}

/// Moves the bodies at `places`, each through its handle.
pub fn advance_some(world: &mut World, handles: &[Handle<Body>], places: &[usize]) {
    places.iter().for_each(|&place| world[handles[place]].advance());
}
