use sync_client::{Notice, Status};
use sync_protocol::{Cause, Tick};
use sync_server::{RoomConfig, RoomEvent};
use tests::game::Ledger;
use tests::sim::{Path, Setup, Sim, seconds};

fn room(config: RoomConfig) -> Sim {
    Sim::with(1, Ledger::default(), config, Tick::ZERO, 0)
}

fn playing(sim: &mut Sim) -> usize {
    let bot = sim.join(Path::clean(100));
    sim.run_until(|sim| sim.is_playing(bot));
    bot
}

#[test]
fn a_late_joiner_reports_progress_and_keeps_to_its_budget() {
    let game = Ledger { ballast: 200_000, ..Ledger::default() };
    let mut sim = Sim::with(1, game, RoomConfig::default(), Tick::ZERO, 0);
    playing(&mut sim);
    let setup = sim.player(Path { bandwidth: 100_000, ..Path::clean(100) });
    let late = sim.start(Setup { steps_per_poll: 4, ..setup });
    sim.run_until(|sim| sim.is_playing(late));

    let (mut bytes, mut ticks) = (Vec::new(), Vec::new());
    for status in &sim.bots[late].statuses {
        match *status {
            Status::Loading { received, .. } => bytes.push(received),
            Status::CatchingUp { done, .. } => ticks.push(done),
            _ => {}
        }
    }
    assert!(bytes.len() > 10 && bytes.is_sorted(), "{bytes:?}");
    assert!(ticks.len() > 30 && ticks.windows(2).all(|pair| pair[1] - pair[0] == 4), "{ticks:?}");
    assert!(sim.bots[late].statuses.ends_with(&[Status::Entering, Status::Playing]));
    sim.settle();
}

#[test]
fn simultaneous_joiners_share_one_encoding() {
    let mut sim = Sim::new(2);
    playing(&mut sim);
    sim.run(2.0);
    sim.log.clear();
    let setup = sim.spectator(Path::clean(100));
    let crowd = [sim.start(setup), sim.join(Path::clean(100)), sim.join(Path::clean(120))];
    sim.settle();
    assert_eq!(
        sim.log.iter().filter(|e| matches!(e, RoomEvent::SnapshotEncoded { .. })).count(),
        1
    );
    assert_eq!(crowd.map(|bot| sim.bots[bot].snapshots()), [1; 3]);
    assert_eq!(sim.bots[crowd[0]].session.stats().predicted_ticks, 0);
    assert_eq!(sim.frames().last().unwrap().inputs.len(), 3);
}

#[test]
fn a_short_drop_costs_only_inputs_and_a_long_one_a_snapshot() {
    for (outage, snapshots) in [(7.0, 1), (20.0, 2)] {
        let mut sim = Sim::new(3);
        let (bot, other) = (playing(&mut sim), playing(&mut sim));
        sim.cut(bot, seconds(outage));
        sim.run(outage + 1.5);
        assert!(sim.is_playing(bot));
        assert_eq!(sim.story(bot), ["joined", "dropped", "returned"]);
        assert_eq!(
            (sim.bots[bot].snapshots(), sim.bots[bot].session.stats().reconnects),
            (snapshots, 1)
        );
        assert_eq!(sim.bots[other].session.stats().stalls, 0);
        sim.settle();
    }
}

#[test]
fn a_drop_at_tick_zero_leaves_one_seat() {
    let mut sim = Sim::new(4);
    let bot = sim.join(Path::clean(100));
    sim.run_until(|sim| sim.room.poll_timeout().is_some());
    assert_eq!(sim.room.tick(), Tick::ZERO);
    let now = sim.clock(bot);
    sim.bots[bot].session.disconnect(now, Cause::Closed.into());
    sim.settle();
    assert_eq!((sim.seat(bot).get(), sim.story(bot)), (0, vec!["joined"]));
}

#[test]
fn a_client_resumes_from_the_world_of_tick_zero() {
    let mut sim = Sim::new(5);
    let bot = sim.join(Path::clean(100));
    sim.run_until(|sim| sim.bots[bot].session.view().is_some());
    assert_eq!(sim.bots[bot].session.view().unwrap().confirmed_tick, Tick::ZERO);
    let now = sim.clock(bot);
    sim.bots[bot].session.disconnect(now, Cause::Closed.into());
    sim.settle();
    assert_eq!(sim.bots[bot].snapshots(), 1);
}

#[test]
fn a_valid_token_takes_over_at_once_and_a_wrong_one_never() {
    let mut sim = Sim::new(6);
    let old = playing(&mut sim);
    let (setup, wrong) = (sim.bots[old].setup.clone(), sim.token());
    let impostor = sim.start(Setup { config: setup.config.clone().resume(wrong), ..setup.clone() });
    let namesake = sim.start(Setup { config: setup.config.clone().token(wrong), ..setup.clone() });
    sim.bots[namesake].setup.path = Path::clean(200);
    sim.run(2.0);
    assert_eq!(sim.cause(impostor), Some(Cause::UnknownToken));
    assert_ne!(sim.seat(namesake), sim.seat(old));
    assert_eq!(sim.story(old), ["joined"]);

    let new = sim.start(setup);
    sim.run(0.7);
    assert!(sim.is_playing(new));
    assert_eq!((sim.seat(new), sim.cause(old)), (sim.seat(old), Some(Cause::Replaced)));
    assert!(matches!(sim.bots[new].notices[0], Notice::Admitted { returning: true, .. }));
    sim.settle();
}

#[test]
fn a_hello_that_was_overtaken_does_not_unseat_its_own_client() {
    let mut sim = Sim::new(8);
    let bot = sim.join(Path::clean(1000));
    sim.run(0.1);
    sim.bots[bot].setup.path.loss = 1.0; // so that the first connection's closing packet is lost
    let now = sim.clock(bot);
    sim.bots[bot].session.disconnect(now, Cause::Closed.into());
    sim.run(0.02);
    sim.bots[bot].setup.path = Path::clean(20);
    sim.run(3.0);
    assert!(sim.log.iter().any(|event| matches!(event, RoomEvent::Refused { .. })));
    assert_eq!((sim.is_playing(bot), sim.story(bot)), (true, vec!["joined"]));
}

#[test]
fn a_client_that_missed_being_replaced_does_not_take_the_seat_back() {
    let mut sim = Sim::new(9);
    let old = playing(&mut sim);
    let setup = sim.bots[old].setup.clone();
    sim.start(setup.clone());
    sim.cut(old, seconds(7.0));
    sim.run(1.0);
    let new = sim.start(setup);
    sim.run(9.0);
    assert_eq!((sim.cause(old), sim.is_playing(new)), (Some(Cause::Replaced), true));
    sim.settle();
}

#[test]
fn a_seat_is_held_for_its_grace_period_and_no_longer() {
    let mut sim = room(RoomConfig::default().grace(seconds(10.0)).max_players(1));
    let bot = playing(&mut sim);
    sim.cut(bot, seconds(20.0));
    sim.run(13.0);
    let early = sim.join(Path::clean(100));
    sim.run(3.0);
    assert_eq!(sim.cause(early), Some(Cause::RoomFull));
    assert_eq!(sim.story(bot), ["joined", "dropped", "left"]);
    playing(&mut sim);
    sim.run(6.0);
    assert_eq!(sim.cause(bot), Some(Cause::UnknownToken));
    sim.settle();
}

#[test]
fn retries_back_off_and_end() {
    let mut sim = Sim::new(7);
    let setup = sim.player(Path::clean(2));
    let bot =
        sim.start(Setup { config: setup.config.clone().give_up_after(seconds(20.0)), ..setup });
    sim.room.close(Cause::ShuttingDown.into());
    sim.run(1.0);
    assert!((4..=6).contains(&sim.bots[bot].retries().len()));
    sim.run(18.0);
    assert!((13..=24).contains(&sim.bots[bot].retries().len()) && sim.cause(bot).is_none());
    sim.run(4.0);
    assert_eq!(sim.cause(bot), Some(Cause::ShuttingDown));
}

#[test]
fn leaving_and_kicking_free_the_seat_and_an_empty_room_closes() {
    let mut sim = room(RoomConfig::default().linger(seconds(3.0)));
    let (leaver, kicked) = (playing(&mut sim), playing(&mut sim));
    let now = sim.clock(leaver);
    sim.bots[leaver].session.leave(now);
    assert!(sim.room.kick(sim.server_clock(), sim.seat(kicked), "cheating"));
    sim.run(1.0);
    assert_eq!([sim.story(leaver), sim.story(kicked)], [["joined", "left"]; 2]);
    assert_eq!(sim.cause(leaver), Some(Cause::Left));
    assert_eq!(
        sim.bots[kicked].closed.as_ref().unwrap().to_string(),
        "removed from the room: cheating"
    );
    assert!(sim.room.closed().is_none());
    sim.run(3.0);
    assert!(sim.room.closed().is_some());
    sim.verify();
}
