//! Clients of a real server, in both modes and on bad links. Every frame also checks that entities and
//! objects match.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_diagnostic::DiagnosticsStore;
use bevy_ecs::prelude::*;
use bevy_snapshot::diagnostics;
use bevy_snapshot::prelude::*;
use bevy_transform::prelude::*;
use snapshot_core::Snapshot;
use sync_client::Smoother;
use sync_protocol::{Conditions, Mode, Timeouts};
use sync_server::RoomConfig;

use crate::apps::{Drive, TELEPORT, Tag, until};
use crate::game::{HORIZON, Happening, Order, Pad, Rock, Runner, Shot, Yard};
use crate::rooms::{Room, stats, tick};

fn far() -> Conditions {
    Conditions::default().round_trip(Duration::from_millis(240))
}

fn lossy() -> Conditions {
    let (round_trip, jitter) = (Duration::from_millis(100), Duration::from_millis(30));
    Conditions::default().round_trip(round_trip).jitter(jitter).loss(0.1)
}

fn figure(app: &App, path: bevy_diagnostic::DiagnosticPath) -> Option<f64> {
    app.world().resource::<DiagnosticsStore>().get(&path).unwrap().value()
}

/// The largest correction that was hidden in the frame after an object had been at rest.
#[derive(Resource, Default)]
struct Smoothed {
    sudden: f32,
}

/// Checks on every frame that objects are where a smoother that visits them all would have them.
fn compare_with_a_smoother<T: Snapshot>(app: &mut App, x: fn(&T) -> f32, tolerance: f32) {
    let (mut smoother, mut exact) = (Smoother::new(TELEPORT), HashSet::new());
    let compare = move |session: Res<Session<Yard>>,
                        all: Query<(Entity, &Mirror<T>, &Transform)>,
                        mut smoothed: ResMut<Smoothed>| {
        let Some(view) = session.view() else { return };
        for (entity, mirror, transform) in &all {
            let (drawn, object) = (transform.translation.x, session.blended(mirror).unwrap());
            let expected = smoother.get(&view, mirror.handle(), x).unwrap();
            assert!((drawn - expected).abs() <= tolerance, "{drawn} is not {expected}");
            if exact.remove(&entity) {
                smoothed.sudden = smoothed.sudden.max((drawn - object.value(TELEPORT, x)).abs());
            }
            exact.extend(
                (drawn == x(object.previous) && drawn == x(object.current)).then_some(entity),
            );
        }
    };
    app.init_resource::<Smoothed>().add_systems(Update, compare);
}

fn count(app: &mut App, fate: Fate) -> usize {
    app.log().events.iter().filter(|it| it.fate == fate).count()
}

fn all_fates_are_known(app: &mut App) -> bool {
    count(app, Fate::Predicted) == count(app, Fate::Confirmed) + count(app, Fate::Cancelled)
}

fn two_players_play_under_loss_and_through_a_reconnect(mode: Mode) {
    let room = Room::of(mode);
    let (mut ada, _link) = room.player(lossy());
    let (mut bob, link) = room.join(lossy(), Timeouts::default().silence(Duration::from_secs(2)));
    room.order(Order::Spawn(0, 5.0));
    until([&mut ada, &mut bob], |[_, bob]| bob.is_playing() && bob.entity(Tag::Rock(0)).is_some());
    let lasting = [Tag::Runner(0), Tag::Runner(1), Tag::Rock(0)];
    let before = lasting.map(|tag| bob.entity(tag).unwrap());

    let (mut frame, start) = (0_u64, tick(&mut bob));
    let mut play = |apps: &mut [&mut App; 2]| {
        frame += 1;
        for (app, period) in apps.iter_mut().zip([5, 7]) {
            app.press(Pad {
                run: (frame / period % 3) as i8 - 1,
                jumps: 0,
                fire: frame % period == 0,
            });
        }
        if frame % 10 == 0 {
            room.order(Order::Spawn(frame, 0.0));
        }
    };
    until([&mut ada, &mut bob], |apps| {
        play(apps);
        let has_a_rate = figure(apps[1], diagnostics::PREDICTED_TICKS) > Some(0.0);
        let have_predicted = apps.iter_mut().all(|app| count(app, Fate::Confirmed) > 0);
        tick(apps[1]) > start + 40 && has_a_rate && have_predicted
    });
    assert!(figure(&bob, diagnostics::ROUND_TRIP) > Some(90.0));

    link.set_conditions(lossy().loss(1.0));
    until([&mut ada, &mut bob], |apps| {
        play(apps);
        apps[1].state() == SessionState::Reconnecting
    });
    bob.order(Order::Say("back".into()));
    link.set_conditions(lossy());
    until([&mut ada, &mut bob], |apps| {
        play(apps);
        apps[1].is_playing()
    });
    [&mut ada, &mut bob].into_iter().for_each(|app| app.press(Pad::default()));
    until([&mut ada, &mut bob], |apps| apps.iter_mut().all(|app| app.said() == ["back"]));
    until([&mut ada, &mut bob], |apps| apps.iter_mut().all(|app| all_fates_are_known(app)));
    until([&mut ada, &mut bob], |[a, b]| lasting.map(|it| a.x(it)) == lasting.map(|it| b.x(it)));
    assert_eq!(lasting.map(|tag| bob.entity(tag).unwrap()), before);
    assert!(figure(&bob, diagnostics::RECONNECTS) >= Some(1.0));
    assert!(mode == Mode::State || stats(&mut ada).rollbacks > 0);

    bob.order(Order::Say("bye".into()));
    bob.session().leave();
    until([&mut ada, &mut bob], |[ada, bob]| {
        bob.state() == SessionState::Closed && ada.entity(Tag::Runner(1)).is_none()
    });
    until([&mut ada], |[ada]| ada.said() == ["back", "bye"]);
    bob.insert_resource(Session::solo(Yard)).update();
    assert_eq!(figure(&bob, diagnostics::ROUND_TRIP), None);
}

/// The shot of an input that comes late is another one in lockstep, so only timely ones count.
fn a_predicted_shot_keeps_its_entity_when_its_handle_changes(mode: Mode) {
    let room = Room::of(mode);
    let (mut app, _link) = room.player(far());
    for serial in 0..100 {
        app.log().events.clear();
        app.press(Pad { fire: true, ..Pad::default() });
        // The client cannot know of this rock, which takes the slot that it gives the shot.
        room.order(Order::Spawn(serial, 0.0));
        let (start, mut seen) = (tick(&mut app), Vec::new());
        until([&mut app], |[app]| {
            let mut shots = app.world_mut().query::<(Entity, &Mirror<Shot>)>();
            seen.push(shots.iter(app.world()).next().map(|(it, mirror)| (it, mirror.handle())));
            tick(app) > start + 32 && seen.last() == Some(&None)
        });
        if app.log().events.iter().map(|it| it.fate).eq([Fate::Predicted, Fate::Confirmed]) {
            seen.dedup();
            seen.pop();
            let life = Vec::from_iter(seen.iter().skip_while(|it| it.is_none()));
            let entity = |at: usize| life[at].map(|(entity, _)| entity);
            assert!((0..life.len()).all(|at| entity(at) == entity(0)), "it flickered: {life:?}");
            if life.len() > 1 {
                return;
            }
        }
    }
    panic!("no shot ever got another handle");
}

fn no_press_is_lost_under_loss_in_short_and_long_frames(mode: Mode) {
    let room = Room::of(mode);
    let ((mut app, _link), mut presses) = (room.player(lossy()), 0);
    for frame in 0..120 {
        let jumps = u8::from(frame % 3 == 0);
        presses += u32::from(jumps);
        app.press(Pad { jumps, ..Pad::default() });
        app.update();
        std::thread::sleep(Duration::from_millis(if frame % 20 == 2 { 180 } else { 4 }));
    }
    until([&mut app], |[app]| app.jumps() >= presses);
    let end = tick(&mut app) + 10;
    until([&mut app], |[app]| tick(app) > end);
    assert_eq!(app.jumps(), presses);
}

macro_rules! in_both_modes {
    ($($test:ident),+) => {$(
        mod $test {
            #[test]
            fn in_lockstep() {
                super::$test(super::Mode::Lockstep);
            }

            #[test]
            fn under_state_sync() {
                super::$test(super::Mode::State);
            }
        }
    )+};
}

in_both_modes!(
    two_players_play_under_loss_and_through_a_reconnect,
    a_predicted_shot_keeps_its_entity_when_its_handle_changes,
    no_press_is_lost_under_loss_in_short_and_long_frames
);

#[test]
fn a_rollback_that_sets_a_resting_runner_off_is_smoothed() {
    const SPEED: i8 = 2;
    let room = Room::of(Mode::Lockstep);
    let (mut ada, _link) = room.player(far());
    // A rollback can change a resting object's previous tick alone, which only the smoother sees.
    compare_with_a_smoother(&mut ada, |it: &Runner| it.position.x, f32::from(SPEED) + 0.1);
    let (mut bob, _link) = room.join(Conditions::default(), Timeouts::default());
    until([&mut ada, &mut bob], |[ada, bob]| {
        let has_begun = bob.is_playing() && tick(bob) % 30 > 25;
        bob.press(Pad { run: if has_begun { SPEED } else { 0 }, ..Pad::default() });
        ada.world().resource::<Smoothed>().sudden > 2.0 * f32::from(SPEED)
    });
    bob.press(Pad::default());
    until([&mut ada, &mut bob], |[ada, bob]| ada.x(Tag::Runner(1)) == bob.x(Tag::Runner(1)));
}

#[test]
fn a_rollback_that_corrects_nothing_keeps_no_object_awake() {
    let room = Room::of(Mode::Lockstep);
    let ((mut app, _link), was_read) =
        (room.join(far(), Timeouts::default()), Arc::new(AtomicBool::new(false)));
    let note = was_read.clone();
    app.mirror_transform(TELEPORT, move |it: &Runner| {
        note.store(true, Ordering::Relaxed);
        Transform::from_xyz(it.position.x, 0.0, 0.0)
    });
    until([&mut app], |[app]| app.is_playing());
    let moves = |app: &mut App| {
        let session = app.session();
        let mut runners = session.view().unwrap().iter::<Runner>();
        runners.any(|(_, it)| it.previous.position != it.current.position)
    };
    // A late input makes a real correction.
    let rests_at_once = (0..20).any(|_| {
        app.press(Pad { run: 1, ..Pad::default() });
        until([&mut app], |[app]| moves(app));
        let before = stats(&mut app).rollbacks;
        room.order(Order::Say("no client can guess this".into()));
        until([&mut app], |[app]| stats(app).rollbacks > before);
        app.press(Pad::default());
        until([&mut app], |[app]| !moves(app));
        was_read.store(false, Ordering::Relaxed);
        app.update();
        !was_read.load(Ordering::Relaxed)
    });
    assert!(rests_at_once);
}

#[test]
fn objects_that_a_budget_defers_move_as_a_smoother_has_them_and_keep_their_components_fresh() {
    let room = Room::new(RoomConfig::default().mode(Mode::State).send_budget(2000));
    (0..150).for_each(|serial| room.order(Order::Spawn(serial, 0.0)));
    let (mut app, _link) = room.player(Conditions::default());
    compare_with_a_smoother(&mut app, |it: &Rock| it.x, 0.0);
    room.order(Order::Storm(72));
    let mut have_trailed = false;
    until([&mut app], |[app]| {
        let session = app.session();
        let view = session.view().unwrap();
        have_trailed |= view.iter::<Rock>().any(|(_, it)| !std::ptr::eq(it.world, view.current));
        (0..150).all(|serial| app.x(Tag::Rock(serial)) > Some(49.0))
    });
    assert!(have_trailed);
}

#[test]
fn crossing_the_edge_of_the_sight_is_no_birth_and_no_death() {
    let room = Room::of(Mode::State);
    room.order(Order::Spawn(0, 0.0));
    let (mut app, _link) = room.player(Conditions::default());
    let orders =
        [Order::Move(0, HORIZON), Order::Move(0, 1.0), Order::Remove(0), Order::Spawn(0, 2.0)];
    for (order, x) in orders.into_iter().zip([None, Some(1.0), None, Some(2.0)]) {
        app.order(order);
        until([&mut app], |[app]| app.x(Tag::Rock(0)) == x);
    }
    let rocks = |all: &[(Tag, bool)]| {
        Vec::from_iter(all.iter().filter(|it| it.0 == Tag::Rock(0)).map(|it| it.1))
    };
    assert_eq!(rocks(&app.log().appeared), [false, false, true]);
    assert_eq!(rocks(&app.log().vanished), [false, true]);
}

#[test]
fn a_session_that_is_removed_cancels_its_predictions_and_still_leaves() {
    let room = Room::of(Mode::Lockstep);
    let (mut app, _link) = room.player(far());
    until([&mut app], |[app]| {
        app.press(Pad { fire: true, ..Pad::default() });
        app.log().events.last().is_some_and(|it| it.fate == Fate::Predicted)
    });
    let predicted = app.log().events.last().unwrap().id;
    app.session().leave();
    app.world_mut().remove_resource::<Session<Yard>>();
    app.update();
    let last = app.log().events.pop().unwrap();
    assert!(matches!(last.event, Happening::Fired(_)));
    assert_eq!((last.id, last.fate), (predicted, Fate::Cancelled));
    until([&mut app], |_| room.server.handle().players(&room.name).wait().unwrap().is_empty());
}

#[test]
fn an_app_that_quits_keeps_its_seat_unless_it_leaves_on_drop() {
    let room = Room::of(Mode::Lockstep);
    let seats = || {
        let all = room.server.handle().players(&room.name).wait().unwrap();
        Vec::from_iter(all.iter().map(|seat| (seat.player.get(), seat.connected)))
    };
    let (keeper, _link) = room.player(Conditions::default());
    drop(keeper);
    let (mut leaver, _link) = room.player(Conditions::default());
    let session = leaver.world_mut().remove_resource::<Session<Yard>>().unwrap();
    leaver.insert_resource(session.leave_on_drop());
    drop(leaver);
    until([], |_| seats() == [(0, false)]);
}

#[test]
fn a_system_can_have_a_last_word_and_start_the_next_session() {
    fn surrender(
        mut session: ResMut<Session<Yard>>,
        mut orders: MessageWriter<SendCommand<Yard>>,
        mut commands: Commands,
    ) {
        orders.write(SendCommand(Order::Say("I give up".into())));
        session.leave();
        commands.insert_resource(Session::solo(Yard));
    }

    let room = Room::of(Mode::Lockstep);
    let [(mut ada, _a), (mut bob, _b)] = [(); 2].map(|()| room.player(Conditions::default()));
    bob.add_systems(PostUpdate, surrender.run_if(run_once));
    until([&mut ada, &mut bob], |apps| apps.iter_mut().any(|app| !app.said().is_empty()));
    assert_eq!((ada.said(), bob.said()), (vec!["I give up".to_owned()], Vec::new()));
}
