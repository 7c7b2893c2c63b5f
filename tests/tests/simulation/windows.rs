//! A game that polls seldom, or not at all for a while, keeps its seat.

use std::sync::Arc;
use std::time::Instant;

use sync_client::Status;
use sync_client::session::Session;
use sync_protocol::wire::{ServerMessage, Start, Welcome};
use sync_protocol::{Cause, Epoch, Mode, PlayerId, Tick, Timeouts};
use sync_server::RoomConfig;
use tests::game::Ledger;
use tests::sim::{MODES, Packet, Path, Setup, Sim, To, seconds};

fn playing(mode: Mode) -> Sim {
    let mut sim = Sim::in_mode(mode, Ledger::default());
    let setup = sim.player(Path::clean(60));
    // So many steps of 0.25 ms fit in the default budget.
    sim.start(Setup { steps_per_poll: 32, ..setup });
    sim.run_until(|sim| sim.is_playing(0));
    sim
}

#[test]
fn a_window_that_polls_once_a_second_is_never_dropped() {
    for mode in MODES {
        let mut sim = playing(mode);
        let frame_time = std::mem::replace(&mut sim.bots[0].setup.frame_time, seconds(1.0));
        sim.run(30.0);
        sim.bots[0].setup.frame_time = frame_time;
        sim.settle();
        assert!(sim.is_playing(0), "{mode}: {:?}", sim.bots[0].closed);
        assert_eq!((sim.story(0), sim.disconnects()), (vec!["joined"], vec![]), "{mode}");
    }
}

#[test]
fn a_hidden_window_that_a_first_release_calls_too_slow_comes_back() {
    let mut sim = playing(Mode::Lockstep);
    let frame_time = std::mem::replace(&mut sim.bots[0].setup.frame_time, seconds(1.0));
    sim.run(5.0);
    sim.forge(0, To::Client, Packet::Close(Cause::TooSlow.into()));
    sim.run(3.0);
    sim.bots[0].setup.frame_time = frame_time;
    sim.settle();
    assert!(sim.is_playing(0) && sim.bots[0].snapshots() == 2);
}

#[test]
fn a_window_that_polls_less_often_than_the_timeout_does_not_give_up() {
    let mut sim = playing(Mode::Lockstep);
    let frame_time = std::mem::replace(&mut sim.bots[0].setup.frame_time, seconds(20.0));
    sim.run(130.0);
    sim.bots[0].setup.frame_time = frame_time;
    sim.settle();
    assert!(sim.is_playing(0), "{:?}", sim.bots[0].closed);
}

#[test]
fn a_game_that_announces_its_silence_is_not_dropped_until_that_is_over() {
    for mode in MODES {
        for (announced, story) in
            [(15.0, &["joined"][..]), (3.0, &["joined", "dropped", "returned"])]
        {
            let mut sim = playing(mode);
            let now = sim.clock(0);
            sim.bots[0].session.announce_silence(now, seconds(announced));
            sim.block(0, seconds(14.0));
            sim.run(14.0);
            sim.settle();
            assert_eq!(sim.story(0), story, "{mode}");
        }
    }
}

#[test]
fn a_game_may_announce_its_silence_while_its_snapshot_is_on_the_way() {
    for mode in MODES {
        let mut sim = Sim::in_mode(mode, Ledger { ballast: 100_000, ..Ledger::default() });
        sim.join(Path { bandwidth: 50_000, ..Path::clean(60) });
        let now = sim.clock(0);
        sim.bots[0].session.announce_silence(now, seconds(15.0));
        sim.run(0.5);
        sim.block(0, seconds(14.0));
        sim.run(14.0);
        sim.settle();
        assert_eq!((sim.story(0), sim.disconnects()), (vec!["joined"], vec![]), "{mode}");
    }
}

#[test]
fn an_announced_silence_outlasts_the_snapshots_timeout_and_a_shorter_announcement() {
    for mode in MODES {
        let config = RoomConfig::default().mode(mode).snapshot_timeout(seconds(6.0));
        let game = Ledger { ballast: 100_000, ..Ledger::default() };
        let mut sim = Sim::with(1, game, config, Tick::ZERO, 0);
        sim.join(Path { bandwidth: 50_000, ..Path::clean(60) });
        sim.run(0.5);
        let now = sim.clock(0);
        [15.0, 1.0]
            .into_iter()
            .for_each(|it| sim.bots[0].session.announce_silence(now, seconds(it)));
        sim.run(0.1);
        sim.block(0, seconds(14.0));
        sim.run(14.0);
        sim.settle();
        assert_eq!((sim.story(0), sim.disconnects()), (vec!["joined"], vec![]), "{mode}");
    }
}

#[test]
fn a_snapshot_that_keeps_arriving_counts_as_word_from_the_server() {
    let (start, config) = (Instant::now(), tests::live::player("room"));
    let mut session = Session::new(Arc::new(Ledger::default()), config, start);
    session.send_input(start, |_| [0; 4]);
    let welcome = Welcome {
        mode: Mode::State,
        epoch: Epoch(1),
        player: Some(PlayerId::new(0)),
        returning: false,
        commands_received: 0,
        commands_run: 0,
        start: Start::Snapshot(Tick::ZERO),
        spacing: 1,
    };
    session.handle_message(start, ServerMessage::Welcome(welcome).encode());
    for second in 1..=40 {
        if second <= 20 {
            session.handle_snapshot_progress(second, 100);
        }
        session.send_input(start + seconds(second as f64), |_| [0; 4]);
        assert_eq!(session.status() == Status::Connecting, second > 25, "after {second} s");
    }
}

#[test]
fn a_client_waits_as_long_as_its_server_unless_it_has_a_silence_of_its_own() {
    for mode in MODES {
        let silence = |time| Timeouts::default().silence(seconds(time));
        let config = RoomConfig::default().mode(mode).timeouts(silence(30.0));
        let mut sim = Sim::with(1, Ledger::default(), config, Tick::ZERO, 0);
        let (patient, setup) = (sim.join(Path::clean(60)), sim.player(Path::clean(60)));
        let own = sim.start(Setup { config: setup.config.clone().timeouts(silence(4.0)), ..setup });
        sim.run(1.0);
        [patient, own].into_iter().for_each(|bot| sim.cut(bot, seconds(20.0)));
        sim.run(20.0);
        sim.settle();
        assert_eq!(sim.story(patient), ["joined"], "{mode}");
        assert_eq!(sim.story(own), ["joined", "dropped", "returned"], "{mode}");
    }
}
