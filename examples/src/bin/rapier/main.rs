//! Two clients predict a Rapier world over QUIC. One quits, starts again from a snapshot with
//! Rapier's state in it, and must go on matching the server on every tick.
//!
//! ```sh
//! cargo run --release -p examples --features rapier --bin rapier
//! ```
#![forbid(unsafe_code)]

mod game;
mod physics;

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use sync_client::{Client, ClientConfig, Notice, Trust};
use sync_protocol::{ResumeToken, Tick};
use sync_server::{Certificate, Server};

use crate::game::{Ball, Skittles};

const TICKS_PER_LIFE: u32 = 120;
const PATIENCE: Duration = Duration::from_secs(120);

/// Pushes towards the wall, and weaves so that the other's predictions are often wrong.
fn input(tick: Tick) -> (i8, i8) {
    ([1, -1, 0][tick.get() as usize / 7 % 3], 1)
}

/// Polls both clients until the server has confirmed the second one's world this many times.
fn play(clients: [&mut Client<Skittles>; 2], ticks: u32) -> Result<()> {
    let ([ada, bob], start, mut agreed) = (clients, Instant::now(), 0);
    while agreed < ticks {
        ensure!(start.elapsed() < PATIENCE, "Bob is still {}", bob.status());
        for (is_bob, notices) in [(false, ada.poll(input)?), (true, bob.poll(input)?)] {
            for notice in notices {
                match notice {
                    Notice::Desync(desync) => bail!("{desync}"),
                    Notice::Confirmed { .. } if is_bob => agreed += 1,
                    Notice::SnapshotLoaded { tick, bytes, .. } if is_bob => {
                        println!("Bob loads tick {tick} from {bytes} bytes");
                    }
                    _ => {}
                }
            }
        }
        std::thread::sleep(Duration::from_millis(4));
    }
    Ok(())
}

fn main() -> Result<()> {
    let certificate = Certificate::generate()?;
    let trust = Trust::pinned(certificate.der());
    let server = Server::builder(Skittles, certificate).listen("127.0.0.1:0".parse()?).start()?;
    let connect = |name: &str, token: ResumeToken| -> Result<_> {
        let config = ClientConfig::player("alley".parse()?, name.parse()?).token(token);
        Ok(Client::connect(Skittles, server.address(), trust.clone(), config)?)
    };

    let (mut ada, seat) = (connect("Ada", ResumeToken::generate())?, ResumeToken::generate());
    play([&mut ada, &mut connect("Bob", seat)?], TICKS_PER_LIFE)?;
    println!("Bob quits, and starts again");
    let mut bob = connect("Bob", seat)?;
    play([&mut ada, &mut bob], 2 * TICKS_PER_LIFE)?;

    let Some(view) = bob.view() else { bail!("Bob has no world") };
    let bumps: u32 = view.confirmed.iter::<Ball>().map(|(_, ball)| ball.bumps).sum();
    let (tick, rollbacks) = (view.confirmed_tick, bob.stats().rollbacks);
    println!("in sync at tick {tick}, after {bumps} bumps and {rollbacks} rollbacks");
    ensure!(bumps > 0, "no ball reached the wall, so this proved little");
    for (_, ball) in view.iter::<Ball>() {
        let (position, rotation) = ball.value(f32::INFINITY, |it| (it.position, it.rotation));
        println!("a ball is drawn at {position:.2}, turned by {rotation:.2}");
        ensure!(position.z > -3.0, "that ball has not left its start");
    }
    Ok(())
}

#[test]
fn a_client_rejoins_a_rapier_world_and_stays_in_sync() {
    main().unwrap();
}

#[test]
fn rapier_carries_on_alike_after_a_clone_and_after_a_load() {
    use sync_protocol::Game;

    let mut world = Skittles.create(&"alley".parse().unwrap());
    let step = |world: &mut snapshot_core::World, tick| {
        let physics::Physics(physics) = world.attachment_mut().unwrap();
        physics.gravity.z = if tick < 40 { 6.0 } else { 0.0 };
        physics.step();
    };
    step(&mut world, 0);
    snapshot_core::check_determinism(&world, 120, step).unwrap();
}

#[test]
fn rapiers_vectors_follow_their_body_into_a_save() {
    let mut game = sync_protocol::Offline::new(Skittles, &"alley".parse().unwrap());
    let ada = game.join("Ada".parse().unwrap());
    for _ in 0..60 {
        game.set_input(ada, &input(game.tick())).unwrap();
        game.step().unwrap();
    }
    let loaded = snapshot_core::World::from_bytes(&game.world().to_bytes()).unwrap();
    let [ball, copy] = [game.world(), &loaded].map(|world| world.single::<Ball>().unwrap());
    assert!(ball.position.z > -2.0 && !ball.rotation.is_near_identity());
    assert_eq!((copy.position, copy.rotation), (ball.position, ball.rotation));
}
