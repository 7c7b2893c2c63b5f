use sync_client::{Fate, Notice};
use sync_protocol::Tick;
use tests::game::{Ledger, Sound, totals};
use tests::sim::{Path, Setup, Sim, seconds};

fn start(sim: &mut Sim, path: Path, delay: u8, prediction: u8, hold: u64) -> usize {
    let setup = sim.player(path);
    let config = setup.config.clone().input_delay(delay).max_prediction(prediction);
    sim.start(Setup { config, hold, ..setup })
}

#[test]
fn every_prediction_wrong_at_300_ms_raises_no_false_alarm() {
    let mut sim = Sim::new(1);
    let bots = [(); 3].map(|()| start(&mut sim, Path::clean(300), 0, 30, 1));
    sim.run(3.0);
    let before = bots.map(|bot| sim.bots[bot].session.stats().rollbacks);
    sim.run(20.0);
    for (bot, before) in bots.into_iter().zip(before) {
        let stats = sim.bots[bot].session.stats();
        assert!(stats.rollbacks - before >= 20 * 60 - 5, "{stats:?}");
        assert_eq!((stats.desyncs, stats.late_inputs, stats.input_delay), (0, 0, 0));
        assert!(stats.round_trip.abs_diff(seconds(0.3)) < seconds(0.003), "{stats:?}");
    }
    sim.settle();
}

#[test]
fn a_right_prediction_is_not_run_again() {
    let mut sim = Sim::new(2);
    let bot = start(&mut sim, Path::clean(100), 0, 12, 1);
    start(&mut sim, Path::clean(100), 0, 12, u64::MAX);
    sim.run(2.0);
    let before = sim.bots[bot].session.stats();
    sim.run(10.0);
    let after = sim.bots[bot].session.stats();
    assert_eq!(after.rollbacks, before.rollbacks);
    assert!((after.predicted_ticks - before.predicted_ticks).abs_diff(600) <= 1);
    sim.settle();
}

#[test]
fn pure_lockstep_shows_only_confirmed_ticks_and_shows_them_smoothly() {
    let mut sim = Sim::new(3);
    let path = Path { jitter: seconds(0.03), loss: 0.02, ..Path::clean(100) };
    let bot = start(&mut sim, path, 0, 0, 1);
    start(&mut sim, path, 2, 12, 1);
    sim.run(30.0);
    let stats = sim.bots[bot].session.stats();
    assert_eq!((stats.predicted_ticks, stats.rollbacks), (0, 0));
    assert!(stats.stalls < 10 && (9..=14).contains(&stats.input_delay), "{stats:?}");
    assert!(sim.bots[bot].events.iter().all(|report| report.fate == Fate::Happened));
    let view = sim.bots[bot].session.view().unwrap();
    assert_eq!(totals(view.previous).tick + 1, totals(view.current).tick);
    sim.settle();
}

#[test]
fn input_delay_stands_in_for_prediction() {
    let mut sim = Sim::new(4);
    let (patient, eager) =
        (start(&mut sim, Path::clean(50), 10, 12, 1), start(&mut sim, Path::clean(50), 1, 12, 1));
    sim.run(5.0);
    let stats = [patient, eager].map(|bot| sim.bots[bot].session.stats());
    assert_eq!((stats[0].input_delay, stats[0].rollbacks), (10, 0));
    assert!(stats[1].input_delay == 1 && stats[1].rollbacks > 200, "{stats:?}");
    sim.settle();
}

#[test]
fn a_correction_reaches_a_stalled_prediction() {
    let mut sim = Sim::new(5);
    let bot = start(&mut sim, Path::clean(100), 0, 10, 1);
    start(&mut sim, Path::clean(100), 0, 10, 1);
    sim.run(2.0);
    sim.cut(bot, seconds(0.25));
    sim.run(0.15);
    let look = |sim: &Sim| {
        let view = sim.bots[bot].session.view().unwrap();
        (view.tick, view.confirmed_tick, totals(view.current).hash)
    };
    let stalled = look(&sim);
    assert_eq!(stalled.0, stalled.1 + 10);
    sim.run(0.1);
    assert_eq!(look(&sim), stalled);
    let rollbacks = sim.bots[bot].session.stats().rollbacks;
    sim.run_until(|sim| look(sim).1 > stalled.0);
    assert!(sim.bots[bot].session.stats().rollbacks > rollbacks);

    // What is shown must be the new confirmed world, stepped with the new guesses.
    let view = sim.bots[bot].session.view().unwrap();
    let mut frame = sim.frames().swap_remove(view.confirmed_tick.get() as usize - 1);
    let mut world = view.confirmed.clone();
    while frame.tick < view.tick {
        frame.tick = frame.tick + 1;
        let own = frame.inputs.iter_mut().find(|input| input.player == sim.seat(bot)).unwrap();
        (own.bytes, own.late) = (sim.bots[bot].input(frame.tick).to_vec().into(), false);
        frame.run(&Ledger::default(), &mut world).unwrap();
    }
    assert!(view.tick > view.confirmed_tick);
    assert_eq!(totals(view.current).hash, totals(&world).hash);
    sim.settle();
}

#[test]
fn a_late_input_is_replaced_and_flagged_and_nobody_waits() {
    let mut sim = Sim::new(6);
    let (flaky, steady) = (start(&mut sim, Path::clean(60), 2, 12, 1), sim.join(Path::clean(60)));
    sim.run(2.0);
    sim.cut(flaky, seconds(0.3));
    sim.run(2.0);
    let inputs: Vec<_> =
        sim.frames().iter().filter_map(|frame| frame.input(sim.seat(flaky)).cloned()).collect();
    let first = inputs.iter().position(|input| input.late).unwrap();
    assert!((14..=19).contains(&inputs.iter().filter(|input| input.late).count()));
    assert!(inputs[first..first + 10].iter().all(|input| input.bytes == inputs[first - 1].bytes));
    let stats = sim.bots[steady].session.stats();
    assert_eq!((stats.stalls, stats.late_inputs), (0, 0));
    sim.settle();
}

#[test]
fn events_are_reported_once_then_settled_and_never_while_catching_up() {
    let mut sim = Sim::new(7);
    let other = start(&mut sim, Path::clean(150), 0, 20, 2);
    sim.run(2.9);
    let bot = start(&mut sim, Path::clean(150), 0, 20, 2);
    sim.run(10.0);
    sim.settle();

    let (own, other, bot) = (sim.seat(bot), sim.seat(other), &sim.bots[bot]);
    let [_, Notice::SnapshotLoaded { tick: loaded, .. }, Notice::CaughtUp { tick: live, .. }] =
        bot.notices[..]
    else {
        panic!("{:?}", bot.notices);
    };
    assert!(live.since(loaded) > 20, "bells rang on the way");
    assert!(bot.events.iter().all(|report| report.tick > live));

    let fates = |sound: Sound, fate: Fate| -> Vec<Tick> {
        let reports = bot.events.iter().filter(|report| report.tick > live + 60);
        reports
            .filter(|each| each.event == sound && each.fate == fate)
            .map(|each| each.tick)
            .collect()
    };
    let bells = fates(Sound::Bell, Fate::Predicted);
    assert!(bells.len() > 50 && bells.windows(2).all(|pair| pair[0] + 10 == pair[1]), "{bells:?}");
    assert!(bells.starts_with(&fates(Sound::Bell, Fate::Confirmed)));
    assert!(fates(Sound::Jump(own), Fate::Confirmed).len() > 20);
    for sure in [Sound::Bell, Sound::Jump(own)] {
        assert_eq!([fates(sure, Fate::Cancelled), fates(sure, Fate::Happened)], [[], []]);
    }
    for fate in [Fate::Confirmed, Fate::Cancelled, Fate::Happened] {
        assert!(!fates(Sound::Jump(other), fate).is_empty(), "{fate:?}");
    }
}
