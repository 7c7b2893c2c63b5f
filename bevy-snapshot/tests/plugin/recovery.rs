//! Clients that catch up, desync, or find their room restored.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_snapshot::prelude::*;
use sync_client::Status;
use sync_protocol::{Conditions, Mode, Timeouts};

use crate::apps::{Drive, Health, Tag, until};
use crate::game::{DAMAGE, Order, Pad};
use crate::rooms::{Room, stats, tick};

const ROCK: Tag = Tag::Rock(0);

/// Causes something, and expects the rock to get another entity without missing a frame.
fn expect_a_new_entity<T>(app: &mut App, cause: impl FnOnce(&mut App) -> T) {
    app.order(Order::Spawn(0, 5.0));
    until([app], |[app]| app.entity(ROCK).is_some());
    let (old, _alive) = (app.entity(ROCK).unwrap(), cause(app));
    until([app], |[app]| app.entity(ROCK).unwrap() != old);
    assert!(app.log().vanished.contains(&(ROCK, false)));
    assert_eq!(app.log().appeared.iter().rfind(|it| it.0 == ROCK), Some(&(ROCK, false)));
    assert_eq!(app.x(ROCK), Some(5.0));
}

#[test]
fn a_restored_room_replaces_the_entities_within_a_frame() {
    for mode in [Mode::Lockstep, Mode::State] {
        let room = Room::of(mode);
        let (mut app, _link) = room.player(Conditions::default());
        expect_a_new_entity(&mut app, |_| room.restore(mode));
    }
}

#[test]
fn a_healed_desync_in_lockstep_replaces_the_entities_within_a_frame() {
    let room = Room::of(Mode::Lockstep);
    let (mut app, _link) = room.player(Conditions::default());
    DAMAGE.set(2);
    expect_a_new_entity(&mut app, |app| app.order(Order::Hit(0)));
    let rock = app.entity(ROCK).unwrap();
    assert_eq!((stats(&mut app).desyncs, app.world().get(rock)), (1, Some(&Health(999))));
}

#[test]
fn presses_while_a_reconnect_catches_up_do_not_fire_after_it() {
    let room = Room::of(Mode::Lockstep);
    let (mut app, link) = room.join_with(Conditions::default(), |config| {
        let timeouts = Timeouts::default().silence(Duration::from_secs(2));
        config.timeouts(timeouts).catch_up_budget(Duration::ZERO)
    });
    until([&mut app], |[app]| app.is_playing());
    // After a slow frame, a client may catch up all at once.
    for _ in 0..20 {
        let (before, mut presses) = (app.jumps(), 0);
        link.set_conditions(Conditions::default().loss(1.0));
        until([&mut app], |[app]| app.state() == SessionState::Reconnecting);
        link.set_conditions(Conditions::default());
        until([&mut app], |[app]| {
            if !app.is_playing() && matches!(app.session().status(), Status::CatchingUp { .. }) {
                app.press(Pad { jumps: 1, ..Pad::default() });
                presses += 1;
            }
            app.is_playing()
        });
        let end = tick(&mut app) + 20;
        until([&mut app], |[app]| tick(app) > end);
        // The last one is of the frame that caught up.
        assert!(app.jumps() <= before + 1, "{} of {presses} fired", app.jumps() - before);
        if presses > 2 {
            return;
        }
    }
    panic!("no catch-up took several frames");
}
