//! Builds a new stage: storeys of bays, each with one structure.
//!
//! Kerbs between the bays keep their rubble apart, so that islands stay small and sleep.

use snapshot_core::{Rng, World};

use super::pickup::item_for;
use super::{Barrel, Pickup, Stage};
use crate::limits::MAX_BODIES;
use crate::math::{Draw, Vec2};
use crate::physics::{Body, Shape};

const BODIES_PER_BAY: u32 = 46;
const BAY: Vec2 = Vec2::new(18.0, 12.0);
/// Narrower than its bay, so that players can fly between the storeys.
const SHELF_WIDTH: f32 = 13.0;
const CRATE: f32 = 0.8;

/// A new game with `bodies` loose bodies, at most [`MAX_BODIES`], and no players.
pub fn create(bodies: u32, seed: u64) -> World {
    let mut left = bodies.min(MAX_BODIES);
    let bays = left.div_ceil(BODIES_PER_BAY);
    let storeys = (bays / 16).isqrt().max(2);
    let columns = bays.div_ceil(storeys).max(2);
    let size = Vec2::new(columns as f32 * BAY.x, storeys as f32 * BAY.y + 2.0);

    let (mut world, mut rng) = (World::new(), Rng::new(seed));
    enclose(&mut world, size);
    for (storey, column) in (0..storeys).flat_map(|y| (0..columns).map(move |x| (y, x))) {
        let floor = Vec2::new((column as f32 + 0.5) * BAY.x - size.x * 0.5, storey as f32 * BAY.y);
        let count = left.min(BODIES_PER_BAY);
        left -= count;
        Bay { world: &mut world, rng: &mut rng, floor }.build(count, storey > 0);
    }
    world.spawn(Stage::new(seed, size, rng));
    world
}

pub(super) fn wooden_crate(position: Vec2) -> Body {
    Body::loose(Shape::rectangle(CRATE, CRATE), position, 1.0)
}

fn enclose(world: &mut World, size: Vec2) {
    const THICKNESS: f32 = 4.0;
    let (middle, reach) =
        (Vec2::new(0.0, size.y * 0.5), (size + Vec2::new(THICKNESS, THICKNESS)) * 0.5);
    for side in [-1.0, 1.0] {
        let slab = Shape::rectangle(size.x + 2.0 * THICKNESS, THICKNESS);
        world.spawn(Body::wall(slab, middle + Vec2::new(0.0, side * reach.y)));
        let pillar = Shape::rectangle(THICKNESS, size.y);
        world.spawn(Body::wall(pillar, middle + Vec2::new(side * reach.x, 0.0)));
    }
}

struct Bay<'a> {
    world: &'a mut World,
    rng: &'a mut Rng,
    /// The middle of its floor.
    floor: Vec2,
}

impl Bay<'_> {
    fn build(&mut self, bodies: u32, is_shelf: bool) {
        if is_shelf {
            self.wall(0.0, -0.3, SHELF_WIDTH, 0.6);
        }
        for side in [-1.0, 1.0] {
            self.wall(side * (SHELF_WIDTH - 0.4) * 0.5, 0.4, 0.4, 0.8);
        }
        let position = self.floor + Vec2::new(self.rng.between(-7.0, 7.0), 9.5);
        let item = Some(item_for(self.rng.between(0.0, 1.0)));
        self.world.spawn(Pickup { position, item });

        let Some(bodies) = bodies.checked_sub(1) else { return };
        let side = if self.rng.below(2) == 0 { -1.0 } else { 1.0 };
        Barrel::place(self.world, self.floor + Vec2::new(side * 5.2, Barrel::SIZE.y * 0.5));
        let structure = [pyramid, towers, house, balls][self.rng.below(4) as usize](self.rng);
        for mut body in structure.into_iter().take(bodies as usize) {
            body.position += self.floor;
            self.world.spawn(body);
        }
    }

    fn wall(&mut self, x: f32, y: f32, width: f32, height: f32) {
        self.world.spawn(Body::wall(Shape::rectangle(width, height), self.floor + Vec2::new(x, y)));
    }
}

// Each structure fills a bay, and is listed from the bottom up so that any first part stands.

fn grid(rows: u8, columns: impl Fn(u8) -> u8) -> impl Iterator<Item = (f32, f32)> {
    (0..rows).flat_map(move |row| {
        let count = columns(row);
        (0..count)
            .map(move |column| (f32::from(column) - f32::from(count - 1) * 0.5, f32::from(row)))
    })
}

fn pyramid(_: &mut Rng) -> Vec<Body> {
    let place = |(x, y): (f32, f32)| Vec2::new(x * (CRATE + 0.1), (y + 0.5) * CRATE);
    grid(9, |row| 9 - row).map(place).map(wooden_crate).collect()
}

fn towers(rng: &mut Rng) -> Vec<Body> {
    let place =
        |(x, y): (f32, f32)| Vec2::new(x * 1.8 + rng.between(-0.04, 0.04), (y + 0.5) * CRATE);
    grid(9, |_| 5).map(place).map(wooden_crate).collect()
}

/// Posts and beams, with a ball in each room.
fn house(_: &mut Rng) -> Vec<Body> {
    const ROOM: Vec2 = Vec2::new(2.0, 1.6);
    const POST: Vec2 = Vec2::new(0.5, 1.3);
    let mut bodies = Vec::new();
    for (storey, rooms) in (0_u8..).zip([4, 4, 3, 2, 1]) {
        let mut row = |count, shape, height: f32| {
            let y = f32::from(storey) * ROOM.y + height;
            let places = grid(1, move |_| count).map(|(x, _)| Vec2::new(x * ROOM.x, y));
            bodies.extend(places.map(|place| Body::loose(shape, place, 1.0)));
        };
        row(rooms + 1, Shape::rectangle(POST.x, POST.y), POST.y * 0.5);
        row(rooms, Shape::Circle { radius: 0.3 }, 0.3);
        row(rooms, Shape::rectangle(ROOM.x - 0.06, ROOM.y - POST.y), (ROOM.y + POST.y) * 0.5);
    }
    bodies
}

fn balls(rng: &mut Rng) -> Vec<Body> {
    let ball = |(x, y): (f32, f32)| {
        let place = Vec2::new(x * 0.95 + rng.between(-0.05, 0.05), 0.5 + y * 0.9);
        Body::loose(Shape::Circle { radius: rng.between(0.22, 0.4) }, place, 1.0)
    };
    grid(5, |_| 9).map(ball).collect()
}
