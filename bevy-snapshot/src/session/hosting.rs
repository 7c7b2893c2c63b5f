//! A host, which plays as a client that is still connecting until its server has started.

use std::time::Duration;

use snapshot_core::Changes;
use sync_client::{Client, Notice, Playable, SendError, Status, View};
use sync_protocol::{Cause, Game, PlayerId, Reason, Tick};
use sync_server::Server;

use super::Capture;
use super::host::{Host, Started};
use crate::background::{Queue, Task};

pub(super) enum Hosting<G: Game> {
    Waiting(Option<Box<Host<G>>>),
    Starting(Task<Result<Box<Started<G>>, Reason>>),
    Running(Box<Started<G>>),
    Failed(Reason),
}

impl<G: Game> Hosting<G> {
    pub(super) fn new(host: Host<G>) -> Self {
        Self::Waiting(Some(Box::new(host)))
    }

    pub(super) fn start(&mut self, servers: &Queue) {
        if let Self::Waiting(host) = self
            && let Some(host) = host.take()
        {
            *self = Self::Starting(servers.run(|| host.start().map(Box::new).map_err(failure)));
        }
    }

    pub(super) fn is_starting(&self) -> bool {
        matches!(self, Self::Waiting(_) | Self::Starting(_))
    }

    pub(super) fn server(&self) -> Option<&Server<G>> {
        if let Self::Running(started) = self { Some(&started.server) } else { None }
    }

    pub(super) fn client(&self) -> Option<&Client<G>> {
        if let Self::Running(started) = self { Some(&started.client) } else { None }
    }

    pub(super) fn client_mut(&mut self) -> Option<&mut Client<G>> {
        if let Self::Running(started) = self { Some(&mut started.client) } else { None }
    }

    /// The answer is awaited in the queue that will stop the server, so it comes before that.
    pub(super) fn capture(&self, servers: &Queue) -> Option<Capture> {
        let Self::Running(started) = self else { return None };
        let reply = started.server.handle().save(&started.room);
        let task = servers.run(|| reply.wait().map_err(|error| error.to_string()));
        Some(Box::new(|| task.wait().map_err(|error| error.to_string())?))
    }
}

fn failure(error: impl std::fmt::Display) -> Reason {
    Reason::new(Cause::RoomClosed, format_args!("cannot host: {error}"))
}

impl<G: Game> Playable<G> for Hosting<G> {
    fn advance(
        &mut self,
        _elapsed: Duration,
        input: &mut dyn FnMut(Tick) -> G::Input,
    ) -> Result<Vec<Notice<G::Event>>, Reason> {
        if let Self::Starting(task) = self
            && let Some(result) = task.poll()
        {
            *self = result.map_err(failure).flatten().map_or_else(Self::Failed, Self::Running);
        }
        match self {
            Self::Waiting(_) | Self::Starting(_) => Ok(Vec::new()),
            Self::Running(started) => started.client.poll(input),
            Self::Failed(reason) => Err(reason.clone()),
        }
    }

    fn view(&self) -> Option<View<'_>> {
        self.client()?.view()
    }

    fn take_changes(&mut self) -> Changes {
        self.client_mut().map(Client::take_changes).unwrap_or_default()
    }

    fn status(&self) -> Status {
        match self {
            Self::Waiting(_) | Self::Starting(_) => Status::Connecting,
            Self::Running(started) => started.client.status(),
            Self::Failed(reason) => Status::Closed(reason.clone()),
        }
    }

    fn player(&self) -> Option<PlayerId> {
        self.client()?.player()
    }

    fn command(&mut self, command: &G::Command) -> Result<(), SendError> {
        match self {
            Self::Waiting(_) | Self::Starting(_) => {
                Err(SendError::Closed(Cause::Unavailable.into()))
            }
            Self::Running(started) => started.client.command(command),
            Self::Failed(reason) => Err(SendError::Closed(reason.clone())),
        }
    }
}
