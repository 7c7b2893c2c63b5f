use sync_client::limits::MAX_PACE_CHANGE;
use sync_protocol::{Cause, PlayerId, Tick};
use sync_server::RoomConfig;
use tests::game::Ledger;
use tests::sim::{Path, Setup, Sim, seconds};

#[test]
fn clocks_one_percent_apart_stay_in_step_for_thirty_minutes() {
    let mut sim = Sim::new(1);
    for clock_speed in [0.99, 1.01] {
        let setup = sim.player(Path { jitter: seconds(0.01), ..Path::clean(100) });
        sim.start(Setup { clock_speed, ..setup });
    }
    sim.run(30.0 * 60.0);
    assert_eq!(sim.room.tick().get() / 10, 30 * 60 * 60 / 10 - 1);
    for bot in &sim.bots {
        let stats = bot.session.stats();
        assert_eq!((stats.late_inputs, stats.stalls, stats.reconnects), (0, 0, 0));
        assert!(bot.worst_pace(2.0) < MAX_PACE_CHANGE + 0.011, "{}", bot.worst_pace(2.0));
        let lead = bot.session.view().unwrap().tick.since(sim.room.tick());
        assert!(lead <= 6, "it has crept {lead} ticks ahead");
    }
    sim.settle();
}

#[test]
fn jitter_is_allowed_for_at_any_frame_rate() {
    let mut sim = Sim::new(2);
    for frames_per_second in [15.0, 60.0, 240.0] {
        let setup = sim.player(Path { jitter: seconds(0.08), ..Path::clean(60) });
        sim.start(Setup { frame_time: seconds(1.0 / frames_per_second), ..setup });
    }
    sim.run(60.0);
    for bot in &sim.bots {
        assert!(bot.session.stats().late_inputs < 60 * 60 / 100, "{:?}", bot.session.stats());
    }
    sim.settle();
}

#[test]
fn a_longer_route_is_met_by_a_change_of_pace_and_a_shorter_one_wins_the_time_back() {
    let mut sim = Sim::new(3);
    let setup = sim.player(Path::clean(40));
    let bot = sim.start(Setup { config: setup.config.clone().max_prediction(30), ..setup });
    let lead = |sim: &Sim| sim.bots[bot].session.view().unwrap().tick.since(sim.room.tick());
    sim.run(3.0);
    let before = lead(&sim);
    sim.bots[bot].setup.path = Path::clean(240);
    sim.run(4.0);
    let late = sim.bots[bot].session.stats().late_inputs;
    sim.run(10.0);
    assert!(late > 0 && late == sim.bots[bot].session.stats().late_inputs);
    assert!(lead(&sim) >= before + 5);
    sim.bots[bot].setup.path = Path::clean(40);
    sim.run(6.0);
    assert!(lead(&sim) <= before + 1);
    assert!(sim.bots[bot].worst_pace(2.0) < MAX_PACE_CHANGE + 0.001);
    sim.settle();
}

#[test]
fn ticks_pass_the_widths_of_smaller_numbers() {
    for bits in [7, 16, 24, 32, 52] {
        let first = Tick::new((1 << bits) - 100);
        let mut sim = Sim::with(bits, Ledger::default(), RoomConfig::default(), first, 0);
        let bot = sim.join(Path::clean(100));
        sim.run(4.0);
        assert_eq!(sim.bots[bot].session.stats().late_inputs, 0);
        sim.settle();
    }
}

#[test]
fn the_last_tick_and_the_last_player_number_end_cleanly() {
    let first = Tick::MAX.back(300);
    let mut sim = Sim::with(4, Ledger::default(), RoomConfig::default(), first, u32::MAX);
    let last = sim.join(Path::clean(100));
    sim.run(1.0);
    let one_too_many = sim.join(Path::clean(100));
    sim.run(6.0);
    assert_eq!(sim.seat(last), PlayerId::new(u32::MAX));
    assert_eq!(sim.cause(one_too_many), Some(Cause::RoomFull));
    assert_eq!((sim.room.tick(), sim.cause(last)), (Tick::MAX, Some(Cause::RoomClosed)));
    sim.verify();
}
