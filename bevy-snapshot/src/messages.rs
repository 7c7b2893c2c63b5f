//! Commands, events and notices as Bevy's messages.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use bevy_ecs::prelude::*;
use sync_client::{EventId, Fate, GameEvent, Notice, SendError};
use sync_protocol::limits::MAX_PENDING_COMMANDS;
use sync_protocol::{Cause, Game, Reason};

use crate::frame::Frame;
use crate::session::Session;

/// Write this message to send a command from the local player. It leaves in the same frame, and runs
/// exactly once. One that cannot be sent comes back as [`CommandRefused`].
///
/// It goes to the session that the app has when it is written, even if that is about to be replaced.
#[derive(Message)]
pub struct SendCommand<G: Game>(pub G::Command);

/// A command that was not sent. It is a message, and observers get it too.
#[derive(Message, Event)]
#[non_exhaustive]
pub struct CommandRefused<G: Game> {
    /// The command, to send again after [`SendError::Full`].
    pub command: G::Command,
    /// Why.
    pub error: SendError,
}

/// An event from `step`, with its fate. It is a message, and observers get it too. The entities already
/// show its frame.
///
/// One that is predicted comes a second time, as confirmed or cancelled. That holds also if its session
/// ends first.
#[derive(Message, Event)]
pub struct StepEvent<G: Game>(pub GameEvent<G::Event>);

/// Any other notice of the session, such as the match's result or a desync. It is a message, and
/// observers get it too.
#[derive(Message, Event)]
pub struct SessionNotice<G: Game>(pub Notice<G::Event>);

/// The commands for a host whose server is still starting.
#[derive(Resource)]
pub(crate) struct Outbox<G: Game> {
    commands: Vec<G::Command>,
    /// That host.
    session: Option<crate::session::SessionId>,
}

pub(crate) fn send_commands<G: Game>(
    mut session: Option<ResMut<Session<G>>>,
    mut messages: ResMut<Messages<SendCommand<G>>>,
    mut outbox: ResMut<Outbox<G>>,
    mut commands: Commands,
) {
    let id = session.as_ref().map(|session| session.id());
    let closed = |detail| SendError::Closed(Reason::new(Cause::Closed, detail));
    let mut refuse = |command, error: SendError| {
        log::warn!("a command was not sent: {error}");
        publish(&mut commands, CommandRefused::<G> { command, error });
    };
    if std::mem::replace(&mut outbox.session, id) != id {
        outbox.commands.drain(..).for_each(|it| refuse(it, closed("its session has ended")));
    }
    let waiting = std::mem::take(&mut outbox.commands);
    for command in waiting.into_iter().chain(messages.drain().map(|message| message.0)) {
        let sent = match &mut session {
            Some(it) if it.is_starting() && outbox.commands.len() < MAX_PENDING_COMMANDS => {
                outbox.commands.push(command);
                continue;
            }
            Some(session) => session.command(&command),
            None => Err(closed("there is no session")),
        };
        sent.unwrap_or_else(|error| refuse(command, error));
    }
}

/// What was written for a session must not reach the next one.
pub(crate) fn send_last_commands<G: Game>(
    _: On<Discard, Session<G>>,
    session: Option<ResMut<Session<G>>>,
    messages: If<ResMut<Messages<SendCommand<G>>>>,
    outbox: ResMut<Outbox<G>>,
    commands: Commands,
) {
    send_commands(session, messages.0, outbox, commands);
}

pub(crate) fn publish_notices<G: Game>(
    mut frame: ResMut<Frame<G>>,
    mut predicted: Local<BTreeMap<EventId, GameEvent<G::Event>>>,
    mut commands: Commands,
) {
    if frame.has_switched {
        for mut event in std::mem::take(&mut *predicted).into_values() {
            event.fate = Fate::Cancelled;
            publish(&mut commands, StepEvent::<G>(event));
        }
    }
    for notice in frame.notices.drain(..) {
        match &notice {
            Notice::Desync(desync) => log::error!("{desync}"),
            Notice::Reconnecting { reason, .. } => log::warn!("{reason}; trying again"),
            Notice::Event(it) if it.fate == Fate::Predicted => {
                predicted.insert(it.id, it.clone());
            }
            Notice::Event(it) => _ = predicted.remove(&it.id),
            _ => {}
        }
        match notice {
            Notice::Event(event) => publish(&mut commands, StepEvent::<G>(event)),
            other => publish(&mut commands, SessionNotice::<G>(other)),
        }
    }
}

/// Shows something to its observers, and then leaves it for its readers.
pub(crate) fn publish<T>(commands: &mut Commands, mut it: T)
where
    T: Message + for<'a> Event<Trigger<'a>: Default>,
{
    commands.queue(move |world: &mut World| {
        world.trigger_ref(&mut it);
        world.write_message(it);
    });
}

impl<G: Game> Default for Outbox<G> {
    fn default() -> Self {
        Self { commands: Vec::new(), session: None }
    }
}

impl<G: Game> Deref for StepEvent<G> {
    type Target = GameEvent<G::Event>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<G: Game<Command: fmt::Debug>> fmt::Debug for SendCommand<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SendCommand").field(&self.0).finish()
    }
}

impl<G: Game<Command: fmt::Debug>> fmt::Debug for CommandRefused<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, error } = self;
        f.debug_struct("CommandRefused").field("command", command).field("error", error).finish()
    }
}

impl<G: Game<Event: fmt::Debug>> fmt::Debug for StepEvent<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<G: Game<Event: fmt::Debug>> fmt::Debug for SessionNotice<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
