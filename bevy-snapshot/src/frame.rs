//! What the session has done in this frame, for the systems that pass it on.

use bevy_ecs::prelude::*;
use snapshot_core::Changes;
use sync_client::Notice;
use sync_protocol::{Game, Tick};

use crate::session::SessionId;

#[derive(Resource)]
pub(crate) struct Frame<G: Game> {
    pub(crate) session: Option<SessionId>,
    /// Whether the last frame had another session, or only one of the two has any.
    pub(crate) has_switched: bool,
    /// That of the view, if there is one.
    pub(crate) tick: Option<Tick>,
    /// Whether the view got here without playing the ticks on the way, as after a join or a seek.
    pub(crate) has_jumped: bool,
    pub(crate) changes: Changes,
    pub(crate) notices: Vec<Notice<G::Event>>,
}

impl<G: Game> Default for Frame<G> {
    fn default() -> Self {
        let (session, has_switched, tick, has_jumped, changes, notices) = Default::default();
        Self { session, has_switched, tick, has_jumped, changes, notices }
    }
}
