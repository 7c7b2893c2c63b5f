//! However a connection or a room is ended on purpose, clients play out every tick that ran.

use sync_client::Status;
use sync_protocol::wire::Hello;
use sync_protocol::{Cause, PlayerId, Tick};
use sync_server::room::ConnectionId;
use sync_server::{RoomConfig, RoomEvent};
use tests::game::{Avatar, Ledger, Order, Sound};
use tests::referee::Ruling;
use tests::sim::{MODES, Packet, Path, Sim, name, seconds};

const WON: Sound = Sound::Delivery(77);

/// Two players and a spectator. One player loses a fifth of its packets.
fn party(mut sim: Sim) -> Sim {
    sim.log_in("ada");
    sim.log_in("bob");
    let fan = sim.spectator(Path::clean(60));
    sim.enter(fan);
    sim.bots[1].setup.path.loss = 0.2;
    let phase = sim.random.fraction() * 0.2;
    sim.run(0.2 + phase);
    sim
}

#[track_caller]
fn assert_played_out(sim: &mut Sim, bot: usize, cause: Cause) {
    sim.run_until(|sim| !sim.bots[bot].alive);
    assert_eq!(sim.cause(bot), Some(cause));
    assert!(sim.bots[bot].has_heard(WON), "client {bot} missed the last tick's event");
}

#[test]
fn everyone_plays_to_the_finish_and_gets_the_result() {
    for (seed, mode) in (0..8).zip(MODES.into_iter().cycle()) {
        let mut sim = party(Sim::refereed(seed, mode, RoomConfig::default()));
        sim.rule(Ruling::Finish(5), 77);
        let last = sim.room.tick();
        for bot in 0..3 {
            assert_played_out(&mut sim, bot, Cause::Finished);
            assert_eq!(sim.bots[bot].result(), Some((last, Sound::Delivery(5))));
            sim.assert_shows_the_present(bot);
        }
        assert_eq!((sim.room.tick(), sim.room.result()), (last, Some(Sound::Delivery(5))));
        assert!(
            sim.log
                .iter()
                .any(|it| matches!(it, RoomEvent::Finished { tick, .. } if *tick == last))
        );
        sim.verify();
    }
}

#[test]
fn a_room_that_the_host_closes_is_played_out() {
    for (seed, mode) in (0..8).zip(MODES.into_iter().cycle()) {
        let mut sim = party(Sim::refereed(seed, mode, RoomConfig::default()));
        sim.rule(Ruling::Post, 77);
        let posts = Vec::from_iter(sim.posts.iter().map(|it| (it.to.clone(), it.command.number)));
        assert_eq!(posts, [(None, 1), (Some(name("annex")), 2)]);
        sim.room.close(Cause::RoomClosed.into());
        for bot in 0..3 {
            assert_played_out(&mut sim, bot, Cause::RoomClosed);
            sim.assert_shows_the_present(bot);
        }
    }
}

#[test]
fn a_client_that_has_stalled_still_plays_to_the_finish() {
    for mode in MODES {
        let mut sim = party(Sim::refereed(1, mode, RoomConfig::default()));
        sim.cut(0, seconds(1.5));
        sim.run(1.2);
        sim.rule(Ruling::Finish(5), 77);
        assert_played_out(&mut sim, 0, Cause::Finished);
        sim.assert_shows_the_present(0);
    }
}

#[test]
fn a_kicked_player_gets_the_tick_that_kicked_them() {
    for (mode, by_step) in MODES.into_iter().flat_map(|mode| [(mode, true), (mode, false)]) {
        let mut sim = party(Sim::refereed(2, mode, RoomConfig::default()));
        let bob = sim.seat(1);
        sim.rule(if by_step { Ruling::Kick(bob) } else { Ruling::Post }, 77);
        assert!(by_step || sim.room.kick(sim.server_clock(), bob, "by a ruling"));
        let last = sim.room.tick();
        assert_played_out(&mut sim, 1, Cause::Kicked);
        assert_eq!(sim.bots[1].closed.as_ref().unwrap().detail(), "by a ruling");
        assert_eq!(sim.bots[1].session.view().unwrap().tick, last);
        assert_eq!(sim.story(1), ["joined", "left"]);
        let again = sim.log_in("bob");
        assert_eq!(sim.seat(again), PlayerId::new(2));
        sim.settle();
    }
}

#[test]
fn an_orderly_restart_loses_no_event() {
    for mode in MODES {
        let mut sim = party(Sim::stored(3, Ledger::refereed(), RoomConfig::default().mode(mode)));
        sim.rule(Ruling::Speed(100), 77);
        sim.restart(seconds(1.0));
        sim.settle();
        assert!(sim.bots.iter().all(|bot| bot.has_heard(WON)), "{mode}");
    }
}

#[test]
fn a_locked_room_takes_back_its_players_and_no_others() {
    for mode in MODES {
        let mut sim = party(Sim::refereed(4, mode, RoomConfig::default()));
        let loading = sim.join(Path::clean(400));
        sim.run_until(|sim| sim.room.players().len() == 3);
        sim.rule(Ruling::Lock(true), 0);
        let (late, back) = (sim.log_in("cy"), sim.log_in("ada"));
        let fan = sim.spectator(Path::clean(60));
        let fan = sim.enter(fan);
        let causes = [loading, late, back, fan].map(|bot| sim.cause(bot));
        assert_eq!(causes, [Some(Cause::Locked), Some(Cause::Locked), None, None]);
        assert_eq!(sim.room.world().iter::<Avatar>().count(), 2);
        sim.rule(Ruling::Lock(false), 0);
        let welcome = sim.log_in("cy");
        assert!(sim.is_playing(welcome));
    }
}

#[test]
fn a_finished_match_comes_back_neither_by_a_reconnect_nor_by_a_crash() {
    for mode in MODES {
        let config = RoomConfig::default().mode(mode).linger(seconds(20.0));
        let mut sim = party(Sim::stored(5, Ledger::refereed(), config));
        sim.cut(1, seconds(8.0));
        sim.cut(2, seconds(8.0));
        sim.rule(Ruling::Finish(5), 77);
        let result = Some((sim.room.tick(), Sound::Delivery(5)));
        sim.run_until(|sim| sim.bots[0].result().is_some());
        assert_eq!(sim.crash(seconds(0.5)), 0);
        sim.log_in("cy");
        sim.run_until(|sim| sim.bots.iter().all(|bot| !bot.alive));
        for bot in 0..4 {
            assert_eq!((sim.cause(bot), sim.bots[bot].result()), (Some(Cause::Finished), result));
        }
        let refusal = sim.room.command(&Order { number: 0, cargo: Vec::new() }).unwrap_err();
        assert_eq!(refusal.cause(), Cause::Finished);
        sim.run_until(|sim| sim.room.closed().is_some());
        assert_eq!(Some(sim.room.tick()), result.map(|(tick, _): (Tick, _)| tick));
    }
}

#[test]
fn nobody_hears_of_a_result_that_a_crash_could_undo() {
    for mode in MODES {
        let mut sim = party(Sim::stored(6, Ledger::refereed(), RoomConfig::default().mode(mode)));
        sim.fail_store(seconds(7.0));
        sim.rule(Ruling::Finish(5), 77);
        sim.run(6.5);
        assert!(sim.bots.iter().all(|bot| bot.result().is_none() && bot.retries().is_empty()));
        sim.run(2.0);
        assert!(sim.bots.iter().all(|bot| bot.result().is_some()));
    }
}

#[test]
fn a_client_that_was_away_at_the_finish_plays_it_out_or_is_told_that_it_missed_events() {
    for (mode, outage) in MODES.into_iter().flat_map(|mode| [(mode, 1.0), (mode, 15.0)]) {
        let game = Ledger { reliable: true, ..Ledger::refereed() };
        let mut sim = party(Sim::with(7, game, RoomConfig::default().mode(mode), Tick::ZERO, 0));
        let now = sim.clock(0);
        sim.cut(0, seconds(outage));
        sim.bots[0].session.disconnect(now, Cause::Closed.into());
        sim.room.disconnect(sim.server_clock(), ConnectionId(0), Cause::Closed.into());
        sim.run(outage - 0.5);
        sim.rule(Ruling::Finish(5), 77);
        sim.run_until(|sim| !sim.bots[0].alive);
        let bot = &sim.bots[0];
        assert_eq!(bot.result(), Some((sim.room.tick(), Sound::Delivery(5))));
        let outcome = (bot.has_heard(WON), bot.missed.contains(&true));
        assert_eq!(outcome, (outage < 10.0, outage > 10.0), "{mode} {outage}");
    }
}

#[test]
fn a_spectator_with_no_world_yet_still_says_that_it_has_been_there() {
    let game = Ledger { ballast: 50_000, ..Ledger::default() };
    let mut sim = Sim::with(1, game, RoomConfig::default(), Tick::ZERO, 0);
    let fan = sim.spectator(Path { bandwidth: 100_000, ..Path::clean(60) });
    sim.start(fan);
    sim.run_until(|sim| matches!(sim.bots[0].session.status(), Status::Loading { .. }));
    let now = sim.clock(0);
    sim.bots[0].session.disconnect(now, Cause::Closed.into());
    sim.run(1.0);
    let hellos = sim.bots[0].sent.iter().filter_map(|(_, packet)| match packet {
        Packet::Hello(bytes) => Some(Hello::decode(bytes.clone()).unwrap()),
        _ => None,
    });
    let said = Vec::from_iter(hellos.map(|hello| (hello.have, hello.is_reconnecting())));
    assert_eq!(said, [(None, false), (None, true)]);
}
