//! The rules, through the library's public API.

use demo_physics::{Body, Command, Event, Input, Player, Script, Stage};
use snapshot_core::{World, check_determinism};

fn idle(world: &mut World, ticks: u32) {
    (0..ticks).for_each(|_| drop(demo_physics::step(world, [])));
}

fn awake(world: &World) -> usize {
    world.as_slice::<Body>().iter().filter(|body| body.is_awake()).count()
}

#[test]
fn the_scripted_game_is_deterministic() {
    let mut explosions = 0;
    let step = |world: &mut World, _| {
        let events = Script::play(world);
        explosions += events.iter().filter(|it| matches!(it, Event::Explosion { .. })).count();
    };
    check_determinism(&Script::start(180, 3), 600, step).unwrap();
    assert!(explosions > 0, "the check should cover barrels too");
}

#[test]
fn a_stage_left_alone_sleeps_until_a_quake() {
    let mut world = demo_physics::create(400, 3);
    assert_eq!(awake(&world), 400);
    idle(&mut world, 900);
    assert!(awake(&world) <= 100, "{} awake", awake(&world));
    demo_physics::obey(&mut world, None, &Command::Quake);
    assert_eq!(awake(&world), 400);
}

#[test]
fn the_widest_input_is_four_bytes() {
    let input = Input { walk: i8::MIN, aim: u8::MAX, thrust: true, fire: true };
    let bytes = bincode::serde::encode_to_vec(input, bincode::config::standard()).unwrap();
    assert_eq!(bytes, [128, 255, 1, 1]);
}

#[test]
fn a_player_who_leaves_takes_their_hull_along() {
    let mut world = demo_physics::create(0, 1);
    let walls = world.count::<Body>();
    demo_physics::join(&mut world, 9, "Amber");
    demo_physics::join(&mut world, 9, "An impostor");
    assert_eq!((world.count::<Player>(), world.count::<Body>()), (1, walls + 1));
    demo_physics::leave(&mut world, 9);
    assert_eq!((world.count::<Player>(), world.count::<Body>()), (0, walls));
}

#[test]
fn chat_is_bounded_and_has_no_control_characters() {
    let mut world = demo_physics::create(0, 1);
    for _ in 0..100 {
        demo_physics::obey(&mut world, None, &Command::Say("red\x1b[31m\n".into()));
    }
    let chat = &Stage::of(&world).unwrap().chat;
    assert_eq!(chat.len(&world), demo_physics::limits::MAX_CHAT_LINES);
    assert!(chat.iter(&world).all(|line| line.text.as_str(&world) == "red[31m"));
}
