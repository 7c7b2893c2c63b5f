//! The session's status as one of Bevy's states.

use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use sync_client::{Notice, Status};
use sync_protocol::{Cause, Game};

use crate::frame::Frame;
use crate::session::Session;

/// What the [`Session`] is doing. It changes before `Update`, in the frame whose entities show it.
/// [`Session::status`] has the progress of a join and the reason for an end.
///
/// A new session enters its state anew, even if the last one was in the same.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SessionState {
    /// There is no session.
    #[default]
    Idle,
    /// It is reaching its server, or starting its own.
    Connecting,
    /// It is getting the world and catching up with the room.
    Loading,
    /// It shows the present. A client that catches up after a long frame stays in this state.
    Playing,
    /// It has played and lost its connection. The entities stand still until it plays again.
    Reconnecting,
    /// It has stopped. The entities stay until it is removed.
    Closed,
}

pub(crate) fn update_state<G: Game>(
    session: Option<Res<Session<G>>>,
    frame: Res<Frame<G>>,
    mut last: Local<SessionState>,
    mut next: ResMut<NextState<SessionState>>,
) {
    let has_played =
        !frame.has_switched && matches!(*last, SessionState::Playing | SessionState::Reconnecting);
    let was_cut = frame.notices.iter().any(|it| matches!(it, Notice::Reconnecting { .. }));
    let status = session.map(|session| session.status());
    let state = match &status {
        None => SessionState::Idle,
        Some(Status::Closed(_)) => SessionState::Closed,
        Some(Status::Playing) => SessionState::Playing,
        Some(status) if has_played && (was_cut || *status == Status::Connecting) => {
            SessionState::Reconnecting
        }
        Some(_) if has_played => *last,
        Some(Status::Connecting) => SessionState::Connecting,
        Some(_) => SessionState::Loading,
    };
    if std::mem::replace(&mut *last, state) == state && !frame.has_switched {
        return;
    }
    next.set(state);
    if let Some(Status::Closed(reason)) = status
        && !matches!(reason.cause(), Cause::Left | Cause::Finished)
    {
        log::error!("the session has closed: {reason}");
    }
}
