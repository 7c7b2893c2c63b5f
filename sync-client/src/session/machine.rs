//! A session: one stay in a room, over any number of connections.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use snapshot_core::{Changes, Watcher};
use sync_protocol::limits::PULSE_INTERVAL;
use sync_protocol::wire::{
    Attempt, Build, ClientDatagram, ClientMessage, Epoch, Hello, Role, ServerMessage, Welcome,
    encode_command,
};
use sync_protocol::{Cause, Game, Mode, PlayerId, Reason, Tick};

use super::backoff::Backoff;
use super::clock::Clock;
use super::commands::{Commands, SendError};
use super::inputs::Inputs;
use super::load::LoadedSnapshot;
use super::output::{Output, Results};
use super::replica::{Replica, out_of_turn};
use crate::limits::WELCOME_TIMEOUT;
use crate::{ClientConfig, Notice, Stats, Status, View};

enum Link {
    /// There is no connection until this time.
    Waiting(Instant),
    /// The hello is out. The snapshot may overtake the answer.
    Joining {
        since: Instant,
        snapshot: Option<Bytes>,
    },
    Joined(Box<Joined>),
    Closed(Reason),
}

/// What lasts only as long as one connection.
struct Joined {
    clock: Clock,
    inputs: Option<Inputs>,
    heard: Instant,
    next_datagram: Instant,
    /// The tick and the state that the last datagram acknowledged.
    acknowledged: (Tick, Option<Tick>),
}

/// One player or spectator. See the [module](super) for how to drive it.
pub struct Session<G: Game> {
    config: ClientConfig,
    build: Build,
    link: Link,
    next_attempt: Attempt,
    backoff: Backoff,
    leaving: bool,
    epoch: Option<Epoch>,
    player: Option<PlayerId>,
    commands: Commands,
    replica: Replica<G>,
    watcher: Watcher,
    out: Results<G>,
}

impl<G: Game> Session<G> {
    /// A session that connects at its first [`send_input`](Self::send_input).
    pub fn new(game: Arc<G>, config: ClientConfig, now: Instant) -> Self {
        let backoff = match config.role {
            Role::Join(token) | Role::Resume(token) => Backoff::new(&token.digest()),
            Role::Spectate => Backoff::new(config.name.as_str().as_bytes()),
        };
        Self {
            build: Build::of(&*game),
            link: Link::Waiting(now),
            next_attempt: Attempt { session: RandomState::new().hash_one(now), number: 0 },
            backoff,
            leaving: false,
            epoch: None,
            player: None,
            commands: Commands::default(),
            replica: Replica::new(game, config.size_limit),
            watcher: Watcher::new(),
            out: Results::new(),
            config,
        }
    }

    /// What the session is doing.
    pub fn status(&self) -> Status {
        match &self.link {
            Link::Waiting(_) | Link::Joining { .. } => Status::Connecting,
            Link::Joined(joined) => self.replica.status(joined.inputs.as_ref()),
            Link::Closed(reason) => Status::Closed(reason.clone()),
        }
    }

    /// What to draw, from the first snapshot on.
    pub fn view(&self) -> Option<View<'_>> {
        self.replica.view()
    }

    /// The objects that were spawned, changed or despawned in the view's `current` world since the
    /// last call. To the first call, every object is new.
    pub fn take_changes(&mut self) -> Changes {
        self.replica.view().map(|view| self.watcher.look(view.current)).unwrap_or_default()
    }

    /// The room's mode, once the server has let the client in.
    pub fn mode(&self) -> Option<Mode> {
        self.epoch.map(|_| self.replica.mode())
    }

    /// The seat, once the server has given one.
    pub fn player(&self) -> Option<PlayerId> {
        self.player
    }

    /// The counters and measurements so far.
    pub fn stats(&self) -> Stats {
        self.out.stats
    }

    /// How many commands are not known to have run.
    pub fn pending_commands(&self) -> usize {
        self.commands.len()
    }

    /// Queues a command, connected or not. It runs exactly once, after those before it.
    pub fn command(&mut self, command: &G::Command) -> Result<(), SendError> {
        match &self.link {
            _ if self.config.role == Role::Spectate => return Err(SendError::Spectator),
            Link::Closed(reason) => return Err(SendError::Closed(reason.clone())),
            _ if self.leaving => return Err(SendError::Closed(Cause::Left.into())),
            _ => self.commands.push(encode_command(command)?)?,
        }
        self.send_commands();
        Ok(())
    }

    /// Gives up the seat after the commands so far. The session then closes with [`Cause::Left`].
    /// Without a connection it closes at once, and the seat goes when its grace period ends.
    pub fn leave(&mut self, now: Instant) {
        match (&self.link, std::mem::replace(&mut self.leaving, true)) {
            (_, true) => {}
            (Link::Joined(_), _) => self.send(&ClientMessage::Leave),
            _ => self.disconnect(now, Cause::Left.into()),
        }
    }

    /// The next thing for the driver to do.
    pub fn poll_output(&mut self) -> Option<Output<G>> {
        self.out.outputs.pop_front()
    }

    /// Takes a message. A bad one closes the session.
    pub fn handle_message(&mut self, now: Instant, bytes: Bytes) {
        self.attempt(now, |session| session.read_message(now, bytes));
    }

    /// Takes a datagram with its time of arrival, which the session sets its clock by.
    pub fn handle_datagram(&mut self, arrived: Instant, bytes: Bytes) {
        self.attempt(arrived, |session| {
            let Link::Joined(joined) = &mut session.link else { return Ok(()) };
            joined.heard = joined.heard.max(arrived);
            session.replica.read_datagram(arrived, bytes, &mut joined.clock, &mut session.out)
        });
    }

    /// Notes how much of a snapshot has arrived. The server drops a client that reports no progress.
    pub fn handle_snapshot_progress(&mut self, received: u64, total: u64) {
        self.replica.note_transfer(received, total);
    }

    /// Takes a whole snapshot.
    pub fn handle_snapshot(&mut self, now: Instant, bytes: Bytes) {
        match &mut self.link {
            Link::Joining { snapshot, .. } => *snapshot = Some(bytes),
            Link::Joined(_) => {
                self.attempt(now, |session| session.replica.load(bytes, &mut session.out))
            }
            Link::Waiting(_) | Link::Closed(_) => {}
        }
    }

    /// Takes the result of an [`Output::Load`].
    pub fn handle_loaded(&mut self, now: Instant, loaded: LoadedSnapshot) {
        self.attempt(now, |session| session.replica.adopt(loaded, &mut session.out));
    }

    /// Ends the connection, or notes that it has ended or could not be made. If the cause is
    /// transient, the session tries again.
    pub fn disconnect(&mut self, now: Instant, reason: Reason) {
        match self.link {
            Link::Closed(_) => return,
            Link::Waiting(_) => {}
            _ => self.out.outputs.push_back(Output::Close(reason.clone())),
        }
        self.replica.interrupt(&mut self.out);
        if reason.cause() == Cause::Moved {
            self.backoff.hurry();
        }
        let retry = self.backoff.failed(now, self.config.give_up_after);
        self.link = match retry.filter(|_| reason.cause().is_transient()) {
            _ if self.leaving => Link::Closed(Cause::Left.into()),
            Some(at) => {
                self.out.notices.push(Notice::Reconnecting { reason });
                Link::Waiting(at)
            }
            None => Link::Closed(reason),
        };
    }

    /// Moves the clock to `now`, asks `input` once for each tick that has fallen due, and sends.
    /// It also connects and times out. It is apart from `simulate` so that no step delays an input.
    pub fn send_input(&mut self, now: Instant, input: impl FnMut(Tick) -> G::Input) {
        let ago = |then| now.saturating_duration_since(then);
        match &self.link {
            Link::Waiting(until) if now >= *until => self.connect(now),
            Link::Joining { since, .. } if ago(*since) > WELCOME_TIMEOUT => {
                self.disconnect(now, Reason::new(Cause::TimedOut, "the join was not answered"));
            }
            Link::Joined(joined) if self.config.timeouts.is_over(ago(joined.heard)) => {
                self.disconnect(now, Cause::TimedOut.into());
            }
            _ => self.attempt(now, |session| session.send_datagram(now, input)),
        }
    }

    /// Steps the world to the present, and returns what has happened since the last call. While
    /// catching up, it asks `in_budget` after each step whether to go on.
    ///
    /// # Errors
    ///
    /// Once the session has closed and all else has been reported, with the reason.
    pub fn simulate(
        &mut self,
        now: Instant,
        in_budget: impl FnMut() -> bool,
    ) -> Result<Vec<Notice<G::Event>>, Reason> {
        self.attempt(now, |session| session.step(in_budget));
        if self.status() == Status::Playing {
            self.backoff.succeeded();
        }
        match &self.link {
            Link::Closed(reason) if self.out.notices.is_empty() => Err(reason.clone()),
            _ => Ok(std::mem::take(&mut self.out.notices)),
        }
    }

    fn attempt(&mut self, now: Instant, action: impl FnOnce(&mut Self) -> Result<(), Reason>) {
        if let Err(reason) = action(self) {
            self.disconnect(now, reason);
        }
    }

    fn send(&mut self, message: &ClientMessage) {
        self.out.outputs.push_back(Output::Message(message.encode()));
    }

    fn send_commands(&mut self) {
        while matches!(self.link, Link::Joined(_))
            && let Some(message) = self.commands.next_unsent()
        {
            self.send(&message);
        }
    }

    fn connect(&mut self, now: Instant) {
        let hello = Hello {
            build: self.build.clone(),
            room: self.config.room.clone(),
            name: self.config.name.clone(),
            role: self.config.role,
            attempt: self.next_attempt,
            credentials: self.config.credentials.clone(),
            have: self.epoch.zip(self.replica.have()),
            send_rate: self.config.send_rate,
        };
        self.next_attempt.number += 1;
        self.out.outputs.push_back(Output::Connect(hello.encode()));
        self.link = Link::Joining { since: now, snapshot: None };
    }

    fn read_message(&mut self, now: Instant, bytes: Bytes) -> Result<(), Reason> {
        match (&mut self.link, ServerMessage::decode(bytes)) {
            (Link::Waiting(_) | Link::Closed(_), _) => {}
            (_, Err(error)) => return Err(error.into()),
            (Link::Joining { snapshot, .. }, Ok(ServerMessage::Welcome(welcome))) => {
                let early = snapshot.take();
                self.enter(now, &welcome)?;
                if let Some(bytes) = early {
                    self.handle_snapshot(now, bytes);
                }
            }
            (Link::Joined(_), Ok(ServerMessage::CommandsRun(count))) => {
                self.commands.have_run(count)
            }
            (Link::Joined(_), Ok(message)) => self.replica.read_message(now, message)?,
            _ => return Err(out_of_turn()),
        }
        Ok(())
    }

    fn enter(&mut self, now: Instant, welcome: &Welcome) -> Result<(), Reason> {
        let &Welcome { player, returning, epoch, .. } = welcome;
        match (self.config.role, player) {
            // From now on a seat that is gone is an error, not a reason to become somebody else.
            (Role::Join(token) | Role::Resume(token), Some(_)) => {
                self.config.role = Role::Resume(token);
            }
            (Role::Spectate, None) => {}
            _ => return Err(Reason::new(Cause::Violation, "a welcome in another role")),
        }
        self.replica.start(welcome, self.epoch != Some(epoch))?;
        self.out.stats.reconnects += u64::from(returning || self.epoch.is_some());
        self.out.notices.push(Notice::Admitted { player, returning });
        (self.epoch, self.player) = (Some(epoch), player);
        let (clock, inputs) = (Clock::new(G::TICK_RATE, now), player.map(Inputs::new));
        self.link = Link::Joined(Box::new(Joined {
            clock,
            inputs,
            heard: now,
            next_datagram: now,
            acknowledged: (Tick::ZERO, None),
        }));
        self.commands.resume(welcome.commands_received, welcome.commands_run);
        self.send_commands();
        Ok(())
    }

    fn send_datagram(
        &mut self,
        now: Instant,
        input: impl FnMut(Tick) -> G::Input,
    ) -> Result<(), Reason> {
        let Link::Joined(joined) = &mut self.link else { return Ok(()) };
        let Joined { clock, inputs, next_datagram, acknowledged, .. } = &mut **joined;
        let ((received, gap), live) = (self.replica.received(), self.replica.is_live());
        let playing = inputs.as_ref().is_none_or(|inputs| inputs.first().is_some());
        clock.advance(now, &self.config, live && playing);
        let fresh = match (inputs.as_mut().filter(|_| live), clock.input_due()) {
            (Some(inputs), Some(due)) => inputs.take(due, received, input)?,
            _ => false,
        };
        // States come less often than frames, so a spectator answers each and is otherwise quiet.
        let quiet = self.replica.mode() == Mode::State && inputs.is_none() && live;
        let news = (received, self.replica.have());
        let answers = quiet && news != *acknowledged;
        if fresh || answers || now >= *next_datagram {
            // The next input or state brings the next datagram, unless it fails to come.
            let wait = G::TICK_RATE.duration(if fresh { 2 } else { 1 });
            *next_datagram = now + if quiet { 2 * PULSE_INTERVAL } else { wait };
            *acknowledged = news;
            let datagram = ClientDatagram {
                received,
                gap,
                stamp: clock.stamp(now),
                progress: self.replica.take_progress(),
                newest_input: inputs.as_ref().and_then(Inputs::newest).unwrap_or(received),
                inputs: inputs.as_ref().map_or_else(Vec::new, |own| own.unacknowledged(received)),
            };
            self.out.outputs.push_back(Output::Datagram(datagram.encode()));
        }
        Ok(())
    }

    fn step(&mut self, in_budget: impl FnMut() -> bool) -> Result<(), Reason> {
        let Link::Joined(joined) = &mut self.link else { return Ok(()) };
        let Joined { clock, inputs, .. } = &mut **joined;
        self.out.stats.round_trip = clock.round_trip();
        self.replica.advance((clock, inputs.as_mut()), &self.config, in_budget, &mut self.out)
    }
}

impl<G: Game> fmt::Debug for Session<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("status", &self.status())
            .field("player", &self.player)
            .finish_non_exhaustive()
    }
}
