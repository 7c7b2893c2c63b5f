//! The plugin, and the order of its systems.

use std::fmt;
use std::sync::Arc;

use bevy_app::{App, Last, MainScheduleOrder, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;
use bevy_time::TimePlugin;
use sync_protocol::Game;

use crate::advance::advance;
use crate::frame::Frame;
use crate::input::{LocalInput, ReadInput};
use crate::messages::{
    CommandRefused, Outbox, SendCommand, SessionNotice, StepEvent, publish_notices, send_commands,
    send_last_commands,
};
use crate::session::{Background, attach, finish_leaving};
use crate::state::{SessionState, update_state};
use crate::{diagnostics, mirror};

/// Plays the app's [`Session`](crate::Session), whenever it has one.
///
/// Add it after `DefaultPlugins`, or after `MinimalPlugins` and `StatesPlugin`. An app has one.
///
/// Each frame, [`ReadInput`] runs after `PreUpdate`. Then the session advances, the entities follow it,
/// its messages are written and its state changes, all before `FixedUpdate` and `Update`.
pub struct SnapshotPlugin<G: Game>(Arc<G>);

#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Play;

impl<G: Game> SnapshotPlugin<G> {
    /// This copy of the game only merges and guesses inputs. Each session has its own.
    pub fn new(game: G) -> Self {
        Self(Arc::new(game))
    }
}

impl<G: Game> Plugin for SnapshotPlugin<G> {
    fn build(&self, app: &mut App) {
        assert!(
            app.is_plugin_added::<TimePlugin>() && app.is_plugin_added::<StatesPlugin>(),
            "add `SnapshotPlugin` after `DefaultPlugins`, or after `MinimalPlugins` and `StatesPlugin`"
        );
        assert!(
            !app.world().contains_resource::<State<SessionState>>(),
            "an app plays one `Game`, and this one has a `SnapshotPlugin` already"
        );
        let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
        order.insert_before(StateTransition, ReadInput);
        order.insert_before(StateTransition, Play);

        app.init_schedule(ReadInput)
            .init_state::<SessionState>()
            .insert_resource(LocalInput::new(self.0.clone()))
            .init_resource::<Background>()
            .init_resource::<Frame<G>>()
            .init_resource::<Outbox<G>>()
            .add_message::<SendCommand<G>>()
            .add_message::<CommandRefused<G>>()
            .add_message::<StepEvent<G>>()
            .add_message::<SessionNotice<G>>()
            .add_observer(attach::<G>)
            .add_observer(send_last_commands::<G>);
        mirror::register(app);
        diagnostics::register(app);

        let frame = (
            send_commands::<G>,
            finish_leaving::<G>,
            advance::<G>,
            update_state::<G>,
            diagnostics::measure::<G>,
            mirror::follow::<G>,
            publish_notices::<G>,
        );
        // Observers run when the last of these has, and none of them could run beside another.
        app.add_systems(Play, frame.chain_ignore_deferred())
            .edit_schedule(Play, |play| _ = play.set_executor(SingleThreadedExecutor::new()))
            .add_systems(Last, (send_commands::<G>, finish_leaving::<G>).chain_ignore_deferred());
        #[cfg(not(target_family = "wasm"))]
        crate::saves::register::<G>(app)
            .add_systems(Play, crate::saves::publish_outcomes::<G>.before(send_commands::<G>));
    }
}

impl<G: Game> fmt::Debug for SnapshotPlugin<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SnapshotPlugin").field(&G::NAME).finish()
    }
}
