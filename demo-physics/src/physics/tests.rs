use snapshot_core::{Handle, Watcher, World};

use super::{Body, Shape, remove, step, wake};
use crate::limits::MAX_SPEED;
use crate::math::{Rotation, Vec2};

fn ground() -> World {
    let mut world = World::new();
    world.spawn(Body::wall(Shape::rectangle(200.0, 2.0), Vec2::new(0.0, -1.0)));
    world
}

fn cube(world: &mut World, x: f32, y: f32) -> Handle<Body> {
    world.spawn(Body::loose(Shape::rectangle(1.0, 1.0), Vec2::new(x, y), 1.0))
}

fn tower(world: &mut World, x: f32, height: u8) -> Vec<Handle<Body>> {
    (0..height)
        .map(|row| cube(world, x + f32::from(row % 2) * 0.05, 0.5 + f32::from(row)))
        .collect()
}

fn run(world: &mut World, ticks: u32) {
    (0..ticks).for_each(|_| drop(step(world)));
}

fn awake(world: &World) -> usize {
    world.iter::<Body>().filter(|(_, body)| body.is_awake()).count()
}

#[test]
fn a_tower_and_a_pyramid_stay_up_and_sleep() {
    let mut world = ground();
    tower(&mut world, -20.0, 12);
    for (row, place) in (0..20_u8).flat_map(|row| (row..20).map(move |place| (row, place))) {
        let (row, place) = (f32::from(row), f32::from(place));
        cube(&mut world, (place - row * 0.5) * 1.1, 0.5 + row);
    }
    let start = world.snapshot();
    run(&mut world, 240);
    assert_eq!(awake(&world), 0);
    for (handle, body) in world.iter::<Body>() {
        assert!((body.position - start[handle].position).length() < 0.1, "{body:?}");
    }
}

#[test]
fn a_tower_stands_without_the_help_of_sleep() {
    let mut world = ground();
    let top = tower(&mut world, 0.0, 12)[11];
    for _ in 0..1200 {
        wake(&mut world, top);
        step(&mut world);
    }
    assert!((world[top].position - Vec2::new(0.05, 11.5)).length() < 0.1, "{:?}", world[top]);
}

#[test]
fn a_sleeping_world_does_not_change() {
    let mut world = ground();
    tower(&mut world, 0.0, 5);
    run(&mut world, 120);
    let (mut watcher, checksum) = (Watcher::new(), world.checksum());
    watcher.look(&world);
    run(&mut world, 10);
    assert_eq!(world.checksum(), checksum);
    assert_eq!(watcher.look(&world), Default::default());
}

#[test]
fn a_hit_wakes_one_island_only() {
    let mut world = ground();
    let (near, far) = (tower(&mut world, 0.0, 4), tower(&mut world, 30.0, 4));
    run(&mut world, 120);
    let ball = Body::loose(Shape::Circle { radius: 0.2 }, Vec2::new(-3.0, 2.5), 10.0);
    world.spawn(Body { velocity: Vec2::new(20.0, 0.0), ..ball });
    assert!((0..12).flat_map(|_| step(&mut world)).any(|hit| hit.bodies.contains(&near[2])));
    assert!(near.iter().all(|&body| world[body].is_awake()));
    assert!(far.iter().all(|&body| world[body].is_asleep()));
}

#[test]
fn what_rested_on_a_removed_body_falls() {
    let mut world = ground();
    let cubes = tower(&mut world, 0.0, 2);
    run(&mut world, 120);
    remove(&mut world, cubes[0]);
    run(&mut world, 120);
    assert!((world[cubes[1]].position.y - 0.5).abs() < 0.01);
}

#[test]
fn a_sliding_box_stops_where_friction_says() {
    let mut world = ground();
    let slider = cube(&mut world, 0.0, 0.5);
    world[slider].velocity.x = 6.0;
    run(&mut world, 120);
    let expected = 6.0 * 6.0 / (2.0 * 0.6 * 12.0);
    assert!((world[slider].position.x - expected).abs() < 0.05, "{:?}", world[slider]);
}

#[test]
fn a_box_dropped_on_its_corner_settles_on_a_side() {
    let mut world = ground();
    let tilted = cube(&mut world, 0.0, 3.0);
    world[tilted].rotation = Rotation::from_radians(0.6);
    run(&mut world, 300);
    assert!(world[tilted].is_asleep());
    assert!((world[tilted].position.y - 0.5).abs() < 0.01);
}

#[test]
fn a_collision_keeps_momentum() {
    let mut world = World::new();
    let ball = Body::loose(Shape::Circle { radius: 0.3 }, Vec2::new(-2.0, 0.3), 5.0);
    let ball = world.spawn(Body { velocity: Vec2::new(10.0, 0.0), ..ball });
    let target = cube(&mut world, 0.0, 0.0);
    let momentum =
        |world: &World, body: Handle<Body>| world[body].velocity.x / world[body].inverse_mass;
    let before = momentum(&world, ball);
    run(&mut world, 30);
    assert!(world[target].velocity.x > 3.0 && world[target].spin < -1.0, "{:?}", world[target]);
    assert!((momentum(&world, ball) + momentum(&world, target) - before).abs() < 0.01);
}

#[test]
fn the_fastest_ball_does_not_pass_through_a_thin_wall() {
    for start in 0..20_u8 {
        let mut world = World::new();
        world.spawn(Body::wall(Shape::rectangle(0.05, 50.0), Vec2::ZERO));
        let place = Vec2::new(-3.0 - f32::from(start) * 0.05, 0.0);
        let ball = Body::loose(Shape::Circle { radius: 0.05 }, place, 1.0);
        let ball = world.spawn(Body { velocity: Vec2::new(MAX_SPEED, 0.0), ..ball });
        run(&mut world, 20);
        assert!(world[ball].position.x < 0.0);
    }
}
