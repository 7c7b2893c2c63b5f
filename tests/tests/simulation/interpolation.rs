//! What presentation gets under state sync.

use sync_client::limits::MAX_PACE_CHANGE;
use sync_server::RoomConfig;
use tests::game::Ledger;
use tests::motes::Mote;
use tests::sim::{Path, Setup, Sim, seconds};

/// Runs on, and returns how many ticks the shown time trails the room, and the stalls on the way.
fn watch(sim: &mut Sim, for_seconds: f64) -> (f64, u64) {
    let before = sim.bots[0].session.stats().stalls;
    sim.run(for_seconds);
    let bot = &sim.bots[0];
    (
        sim.room.tick().get() as f64 - bot.shown.last().unwrap().1,
        bot.session.stats().stalls - before,
    )
}

#[test]
fn the_buffer_grows_with_jitter_and_loss_and_shrinks_after_them() {
    let mut sim = Sim::mirrored(1, Ledger::default(), RoomConfig::default());
    sim.join(Path::clean(100));
    let (calm, stalls) = watch(&mut sim, 4.0);
    assert!(calm < 7.0 && stalls == 0, "{calm} ticks, {stalls} stalls");
    for (jitter, loss, more) in [(0.1, 0.0, 3.0), (0.0, 0.1, 1.5)] {
        sim.bots[0].setup.path = Path { jitter: seconds(jitter), loss, ..Path::clean(100) };
        sim.run(5.0);
        let (rough, stalls) = watch(&mut sim, 10.0);
        assert!(
            rough > calm + more && stalls < 10 * 60 / 100 + 3,
            "{rough} ticks, {stalls} stalls"
        );
        sim.bots[0].setup.path = Path::clean(100);
        assert!(watch(&mut sim, 6.0).0 < calm + 1.5);
    }
    sim.settle();
}

#[test]
fn the_blend_moves_at_the_pace_of_real_time_at_any_frame_rate_and_clock_speed() {
    let mut sim = Sim::mirrored(2, Ledger::default(), RoomConfig::default());
    for (frames_per_second, clock_speed) in [(24.0, 1.0), (60.0, 0.99), (240.0, 1.01)] {
        let setup = sim.player(Path { jitter: seconds(0.01), ..Path::clean(100) });
        sim.start(Setup { frame_time: seconds(1.0 / frames_per_second), clock_speed, ..setup });
    }
    sim.run(10.0);
    for bot in &sim.bots {
        assert!(bot.worst_pace(2.0) < MAX_PACE_CHANGE + 0.011, "{}", bot.worst_pace(2.0));
        assert_eq!(bot.session.stats().late_inputs, 0);
    }
    sim.settle();
}

#[test]
fn rounding_never_adds_up_and_the_server_stays_exact() {
    let game = Ledger::with_motes(1, |world, _| world.single_mut::<Mote>().unwrap().x += 0.01);
    let mut sim = Sim::mirrored(3, game, RoomConfig::default());
    sim.join(Path { loss: 0.1, ..Path::clean(100) });
    sim.run(8.0);
    let exact = |tick: u64| (0..tick).fold(0.0_f32, |x, _| x + 0.01);
    assert_eq!(sim.room.world().single::<Mote>().unwrap().x, exact(sim.room.tick().get()));
    for (tick, world) in sim.bots[0].decoded_states() {
        let x = world.single::<Mote>().unwrap().x;
        assert!(x % 0.25 == 0.0 && (x - exact(tick.get())).abs() <= 0.125, "{x} at tick {tick}");
    }
    sim.settle();
}
