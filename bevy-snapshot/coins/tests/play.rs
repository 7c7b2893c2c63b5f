//! Plays the example by its keys, without a window.

use std::time::{Duration, Instant};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_input::prelude::*;
use bevy_math::Vec2;
use bevy_snapshot::prelude::*;
use bevy_time::TimeUpdateStrategy;
use bevy_transform::prelude::*;
use coins::Score;
use coins::rules::{Coin, Coins, GOAL, Runner};

fn app(arguments: &[&str]) -> App {
    let mut app = App::new();
    app.add_plugins((bevy_time::TimePlugin, bevy_state::app::StatesPlugin, coins::plugin))
        .init_resource::<ButtonInput<KeyCode>>()
        .insert_resource(coins::session(arguments).unwrap());
    app
}

fn places<T: snapshot_core::Snapshot>(app: &mut App) -> Vec<Vec2> {
    let mut query = app.world_mut().query_filtered::<&Transform, With<Mirror<T>>>();
    query.iter(app.world()).map(|it| it.translation.truncate()).collect()
}

fn steer(app: &mut App, way: Vec2) {
    use KeyCode::{ArrowDown, ArrowLeft, ArrowRight, ArrowUp};
    let mut keys = app.world_mut().resource_mut::<ButtonInput<KeyCode>>();
    keys.reset_all();
    let all = [(ArrowLeft, -way.x), (ArrowRight, way.x), (ArrowDown, -way.y), (ArrowUp, way.y)];
    all.into_iter().filter(|it| it.1 > 10.0).for_each(|(key, _)| keys.press(key));
}

#[test]
fn one_player_wins_a_round_offline() {
    let (mut app, mut best) = (app(&[]), 0);
    app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(20)));
    for _ in 0..2000 {
        app.update();
        if !app.world().resource::<Messages<StepEvent<Coins>>>().is_empty() {
            return assert!((GOAL - 2..GOAL).contains(&best), "the score had reached {best}");
        }
        let Some(&me) = places::<Runner>(&mut app).first() else { continue };
        let ways = places::<Coin>(&mut app).into_iter().map(|coin| coin - me);
        steer(&mut app, ways.min_by_key(|way| way.length() as u32).unwrap());
        best = app.world_mut().query::<&Score>().single(app.world()).unwrap().0;
    }
    panic!("nobody has won");
}

#[test]
fn a_guest_joins_a_host_and_both_run() {
    let deadline = Instant::now() + Duration::from_secs(120);
    let frame = |app: &mut App| {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(4));
        app.update();
        places::<Runner>(app)
    };
    let folder = tempfile::tempdir().unwrap();
    let mut host = app(&["host", "127.0.0.1:0", folder.path().to_str().unwrap()]);
    while frame(&mut host).is_empty() {}
    let address = host.world().resource::<Session<Coins>>().server().unwrap().address().to_string();
    let mut guest = app(&["join", &address, folder.path().join("cert.pem").to_str().unwrap()]);
    steer(&mut host, Vec2::X * 99.0);
    steer(&mut guest, Vec2::NEG_X * 99.0);
    let are_apart =
        |all: &Vec<Vec2>| all.iter().any(|it| it.x > 100.0) && all.iter().any(|it| it.x < -100.0);
    while ![frame(&mut host), frame(&mut guest)].iter().all(are_apart) {}
}
