//! Brings the session to the present, once a frame.

use std::any::Any;

use bevy_ecs::prelude::*;
use bevy_time::{Time, Virtual};
use snapshot_core::Changes;
use sync_client::{Notice, Status, View};
use sync_protocol::Game;

use crate::frame::Frame;
use crate::input::LocalInput;
use crate::session::{Background, Session};

pub(crate) fn advance<G: Game>(
    session: Option<ResMut<Session<G>>>,
    mut input: ResMut<LocalInput<G>>,
    mut frame: ResMut<Frame<G>>,
    time: Res<Time<Virtual>>,
    background: Res<Background>,
    mut is_present: Local<bool>,
) {
    let id = session.as_ref().map(|session| session.id());
    let has_switched = frame.session != id;
    let last_tick = frame.tick.filter(|_| !has_switched);
    *frame = Frame { session: id, has_switched, ..Frame::default() };
    if has_switched {
        input.drop_presses();
    }
    input.submit();
    let Some(mut session) = session else { return input.drop_presses() };
    if has_switched {
        session.start(&background);
    }

    let was_sought = session.view().map(|view| view.tick) != last_tick;
    frame.notices = session.advance(time.delta(), &mut |_| input.take());
    frame.changes = session.take_changes();
    let was_cut = frame.notices.iter().any(|it| matches!(it, Notice::Reconnecting { .. }));
    *is_present = match session.status() {
        // A long frame can leave a client catching up, and must lose no press. A join takes longer.
        Status::CatchingUp { .. } => *is_present && !has_switched && !was_cut,
        status => matches!(status, Status::Entering | Status::Playing),
    };
    if !*is_present || !takes_input(&session, &time) {
        input.drop_presses();
    }

    let Some(view) = session.view() else { return };
    if last_tick.is_none() {
        // The app may have taken changes itself before it made a session of the game.
        frame.changes = everything(&view);
    }
    let skips = |it: &_| matches!(it, Notice::SnapshotLoaded { .. } | Notice::CaughtUp { .. });
    frame.has_jumped = last_tick.is_none() || was_sought || frame.notices.iter().any(skips);
    frame.tick = Some(view.tick);
}

/// Whether a tick will soon ask, in a session that shows the present.
fn takes_input<G: Game>(session: &Session<G>, time: &Time<Virtual>) -> bool {
    let is_held = session.client().is_none() && time.effective_speed() == 0.0;
    session.player().is_some() && !session.is_paused() && !is_held
}

fn everything(view: &View<'_>) -> Changes {
    let mut changes = Changes::default();
    changes.spawned.extend(view.iter::<dyn Any>().map(|(object, _)| object));
    changes.spawned.sort_unstable();
    changes
}
