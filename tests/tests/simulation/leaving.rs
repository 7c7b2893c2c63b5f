//! What `leave` promises holds in every status.

use sync_client::Status;
use sync_client::limits::LEAVE_TIMEOUT;
use sync_client::session::Output;
use sync_protocol::wire::{Goodbye, ServerMessage};
use sync_protocol::{Cause, Mode, PlayerId, SeatChange, Tick};
use sync_server::RoomConfig;
use tests::game::{Ledger, Order};
use tests::sim::{MODES, Path, Sim, seconds};

fn room_for_one(mode: Mode) -> Sim {
    let (game, config) = (Ledger { ballast: 50_000, ..Ledger::default() }, RoomConfig::default());
    let mut sim = Sim::with(1, game, config.mode(mode).max_players(1), Tick::ZERO, 0);
    sim.join(Path { bandwidth: 100_000, ..Path::clean(60) });
    sim
}

fn order_and_leave(sim: &mut Sim, orders: u32, bytes: usize) {
    let (now, session) = (sim.clock(0), &mut sim.bots[0].session);
    (0..orders)
        .for_each(|number| session.command(&Order { number, cargo: vec![0; bytes] }).unwrap());
    session.leave(now);
    sim.run_until(|sim| sim.cause(0).is_some());
    assert_eq!(sim.cause(0), Some(Cause::Left));
}

#[test]
fn the_commands_run_and_the_seat_is_free_whatever_the_client_was_doing() {
    fn play(sim: &mut Sim) {
        sim.run_until(|sim| sim.is_playing(0));
    }
    fn drop_out(sim: &mut Sim) {
        play(sim);
        let now = sim.clock(0);
        sim.bots[0].session.disconnect(now, Cause::Closed.into());
    }
    fn load(sim: &mut Sim) {
        sim.run_until(|sim| matches!(sim.bots[0].session.status(), Status::Loading { .. }));
    }
    type Prepare = fn(&mut Sim);
    let cases: [(Prepare, [&[&str]; 2]); 5] = [
        (|_| (), [&[], &["joined", "left"]]),
        (|sim| sim.run(0.03), [&[], &["joined", "left"]]),
        (load, [&[], &["joined", "left"]]),
        (play, [&["joined", "left"]; 2]),
        (drop_out, [&["joined", "dropped", "left"]; 2]),
    ];
    for mode in MODES {
        for (index, (prepare, stories)) in cases.into_iter().enumerate() {
            for (orders, story) in [0, 3].into_iter().zip(stories) {
                let mut sim = room_for_one(mode);
                prepare(&mut sim);
                order_and_leave(&mut sim, orders, 1);
                sim.run(0.1);
                let told = sim.bots[0].session.player().map_or(Vec::new(), |_| sim.story(0));
                let run = sim.frames().iter().map(|frame| frame.commands.len()).sum::<usize>();
                assert_eq!((&told[..], run), (story, orders as usize), "{mode}, case {index}");
                assert_eq!(sim.room.players(), []);
            }
        }
    }
}

#[test]
fn a_newcomer_gets_the_seat_at_once_and_joins_after_the_last_command_has_run() {
    let mut sim = room_for_one(Mode::Lockstep);
    sim.run_until(|sim| sim.is_playing(0));
    order_and_leave(&mut sim, 30, 60_000);
    let newcomer = sim.join(Path::clean(10));
    sim.run_until(|sim| sim.is_playing(newcomer));
    let mut changes = sim.frames().into_iter().flat_map(|frame| frame.changes);
    assert_eq!(changes.nth(1), Some(SeatChange::Left(PlayerId::new(0))));
}

#[test]
fn a_client_that_cannot_reach_its_server_stops_trying_to_leave() {
    let mut sim = room_for_one(Mode::Lockstep);
    sim.run_until(|sim| sim.is_playing(0));
    sim.cut(0, seconds(100.0));
    let asked = sim.now;
    order_and_leave(&mut sim, 0, 0);
    assert!(sim.now - asked < LEAVE_TIMEOUT + seconds(0.1));
}

#[test]
fn a_seat_that_never_played_makes_way_for_a_newcomer_and_one_that_did_is_held() {
    for mode in MODES {
        for (time, refusal) in [(0.3, None), (2.0, Some(Cause::RoomFull))] {
            let mut sim = room_for_one(mode);
            sim.run(time);
            sim.kill(0);
            sim.run_until(|sim| !sim.disconnects().is_empty());
            let newcomer = sim.join(Path::clean(60));
            sim.run(1.0);
            assert_eq!(
                (sim.cause(newcomer), sim.is_playing(newcomer)),
                (refusal, refusal.is_none())
            );
        }
    }
}

#[test]
fn a_goodbye_does_not_hold_up_a_client_that_leaves_and_no_longer_simulates() {
    for leaves_first in [true, false] {
        let mut sim = room_for_one(Mode::Lockstep);
        sim.run_until(|sim| sim.is_playing(0));
        let goodbye =
            Goodbye { tick: sim.room.tick(), reason: Cause::ShuttingDown.into(), result: None };
        let (now, session) = (sim.clock(0), &mut sim.bots[0].session);
        if leaves_first {
            session.leave(now);
        }
        session.handle_message(now, ServerMessage::Goodbye(goodbye).encode());
        session.leave(now);
        session.send_input(now + seconds(1.0), |_| [0; 4]);
        let mut outputs = std::iter::from_fn(|| session.poll_output());
        assert!(
            outputs.any(|it| matches!(it, Output::Connect(_))),
            "it must go and give up its seat"
        );
    }
}
