//! Pauses, speeds, and rooms that wait for their players.

use std::net::Ipv4Addr;

use sync_protocol::wire::{Hello, Protocol};
use sync_protocol::{Cause, Mode, Speed};
use sync_server::room::{ConnectionId, Gate, Output};
use sync_server::{RoomConfig, RoomEvent};
use tests::game::{Ledger, Order, Sound};
use tests::referee::{Ruling, member};
use tests::sim::{MODES, Path, Sim, seconds};

fn ticks_in(sim: &mut Sim, seconds: f64) -> u64 {
    let start = sim.room.tick();
    sim.run(seconds);
    sim.room.tick().since(start)
}

fn late_inputs_in(sim: &mut Sim, seconds: f64) -> u64 {
    let before = sim.bots[0].session.stats().late_inputs;
    sim.run(seconds);
    sim.bots[0].session.stats().late_inputs - before
}

#[track_caller]
fn assert_calm(sim: &mut Sim) {
    assert!(!sim.log.iter().any(|it| matches!(it, RoomEvent::Overloaded { .. })), "{:?}", sim.log);
    sim.settle();
}

#[test]
fn a_paused_room_runs_only_commands_and_changes_of_seat() {
    for (seed, mode) in (0..4).zip(MODES.into_iter().cycle()) {
        let mut sim = Sim::refereed(seed, mode, RoomConfig::default());
        let (ada, bob) = (sim.log_in("ada"), sim.log_in("bob"));
        sim.bots[bob].setup.path.loss = 0.3;
        sim.bots[ada].session.command(&Ruling::Pause(true).order(1)).unwrap();
        sim.run_until(|sim| sim.room.is_paused());
        // Longer than any timeout.
        assert_eq!(ticks_in(&mut sim, 12.0), 0);
        sim.bots[bob].session.command(&Order { number: 2, cargo: Vec::new() }).unwrap();
        assert_eq!(ticks_in(&mut sim, 2.0), 1);

        let (cy, fan) = (sim.log_in("cy"), sim.spectator(Path::clean(60)));
        let fan = sim.enter(fan);
        sim.run(2.0);
        assert_eq!(member(sim.room.world(), sim.seat(ada)).paused_ticks, 2);
        for bot in [ada, bob, cy, fan] {
            assert!(sim.is_playing(bot) && sim.bots[bot].session.is_paused());
            assert!(sim.bots[bot].retries().is_empty());
            sim.assert_shows_the_present(bot);
        }
        assert!(sim.bots[ada].has_heard(Sound::Delivery(2)));

        sim.bots[cy].session.command(&Ruling::Pause(false).order(3)).unwrap();
        sim.run_until(|sim| !sim.room.is_paused());
        assert!((14..=15).contains(&ticks_in(&mut sim, 0.25)));
        assert_eq!(late_inputs_in(&mut sim, 2.0), 0);
        assert_calm(&mut sim);
    }
}

#[test]
fn a_pause_and_a_speed_outlast_a_crash_and_players_return_during_the_pause() {
    for mode in MODES {
        let mut sim = Sim::stored(1, Ledger::refereed(), RoomConfig::default().mode(mode));
        let ada = sim.log_in("ada");
        sim.run(0.7);
        sim.rule(Ruling::Speed(50), 0);
        sim.rule(Ruling::Pause(true), 0);
        sim.run(1.0);
        assert_eq!(sim.crash(seconds(0.5)), 0);
        sim.run(8.0);
        assert_eq!(sim.story(ada), ["joined", "dropped", "returned"]);
        assert!(sim.is_playing(ada) && ticks_in(&mut sim, 1.0) == 0);
        sim.rule(Ruling::Pause(false), 0);
        assert_eq!(ticks_in(&mut sim, 2.01), 60);
        assert_calm(&mut sim);
    }
}

#[test]
fn clients_follow_any_speed_with_their_inputs_in_time() {
    for mode in MODES {
        let mut sim = Sim::refereed(2, mode, RoomConfig::default());
        sim.log_in("ada");
        sim.run(1.0);
        for percent in [50, 200, 400, 10, 100] {
            sim.rule(Ruling::Speed(percent), 0);
            let start = sim.room.tick();
            // The client hears of the change half a round trip late.
            let (early, later) = (late_inputs_in(&mut sim, 0.5), late_inputs_in(&mut sim, 1.501));
            assert!(
                early <= u64::from(percent) / 10 && later == 0,
                "{mode} {percent}: {early} {later}"
            );
            assert_eq!(sim.room.tick().since(start), u64::from(percent) * 120 / 100);
            assert_eq!(sim.bots[0].session.speed().get(), percent);
            let shown = sim.bots[0].session.view().unwrap().tick.get();
            assert!(shown.abs_diff(sim.room.tick().get()) <= 20, "{mode} {percent}");
        }
        assert_eq!(member(sim.room.world(), sim.seat(0)).lagged_ticks, 0);
        assert_calm(&mut sim);
    }
}

#[test]
fn a_room_slows_down_to_its_floor_for_a_player_who_lags_and_step_sees_who() {
    for mode in MODES {
        let mut sim = Sim::refereed(3, mode, RoomConfig::default().min_speed(Speed::percent(50)));
        let (ada, bob) = (sim.log_in("ada"), sim.log_in("bob"));
        assert_eq!(ticks_in(&mut sim, 1.0), 60);
        sim.cut(bob, seconds(4.0));
        sim.run(2.0);
        assert_eq!(late_inputs_in(&mut sim, 0.5), 0);
        assert_eq!((ticks_in(&mut sim, 1.0), sim.bots[ada].session.speed().get()), (30, 50));
        sim.run(1.5);
        assert_eq!((late_inputs_in(&mut sim, 8.0), sim.room.speed()), (0, Speed::NORMAL));
        let lagged = [ada, bob].map(|bot| member(sim.room.world(), sim.seat(bot)).lagged_ticks);
        assert!(lagged[0] == 0 && lagged[1] > 90, "{lagged:?}");
        assert_calm(&mut sim);
    }
}

#[test]
fn a_machine_that_manages_two_thirds_of_the_rate_gets_to_play_only_in_a_room_that_slows_down() {
    for (floor, plays) in [(50, true), (100, false)] {
        let config = RoomConfig::default().min_speed(Speed::percent(floor));
        let mut sim = Sim::refereed(4, Mode::Lockstep, config.join_snapshot_interval(seconds(3.0)));
        sim.log_in("ada");
        sim.run(2.0);
        let mut slow = sim.player(Path::clean(60));
        (slow.frame_time, slow.steps_per_poll) = (seconds(0.025), 1);
        let slow = sim.start(slow);
        sim.run(25.0);
        assert_eq!(sim.story(slow) == ["joined"], plays);
    }
}

#[test]
fn a_room_that_slows_down_refuses_a_client_of_protocol_1_by_name() {
    let mut sim =
        Sim::refereed(5, Mode::Lockstep, RoomConfig::default().min_speed(Speed::percent(50)));
    sim.log_in("ada");
    let hello = Hello::decode(sim.bots[0].sent[0].1.bytes().to_vec().into()).unwrap();
    let hello = Hello { build: hello.build.clone().speaking(Protocol::V1), ..hello };
    let request =
        Gate::new(&Ledger::refereed()).check(hello.encode(), (Ipv4Addr::LOCALHOST, 0).into());
    sim.room.handle_join(sim.server_clock(), ConnectionId(99), request.unwrap());
    let Some(Output::Close(_, reason)) = sim.room.poll_output() else { panic!("it was let in") };
    assert!(reason.cause() == Cause::Incompatible && reason.detail().contains("speed"), "{reason}");
}

#[test]
fn a_room_stands_still_while_nobody_is_in_it() {
    for mode in MODES {
        let config = RoomConfig::default().still_when_empty(true).grace(seconds(20.0));
        let mut sim = Sim::refereed(6, mode, config);
        let (ada, bob) = (sim.log_in("ada"), sim.log_in("bob"));
        [ada, bob].into_iter().for_each(|bot| sim.kill(bot));
        sim.run(5.5);
        assert_eq!((ticks_in(&mut sim, 10.0), sim.story(ada)), (0, vec!["joined", "dropped"]));
        sim.room.command(&Order { number: 1, cargo: Vec::new() }).unwrap();
        assert_eq!(ticks_in(&mut sim, 1.05), 1);

        sim.start(sim.bots[ada].setup.clone());
        sim.run_until(|sim| sim.room.players()[0].connected);
        assert!((30..=31).contains(&ticks_in(&mut sim, 0.5)));
        assert_calm(&mut sim);
        assert_eq!(sim.story(ada), ["joined", "dropped", "returned"]);
    }
}
