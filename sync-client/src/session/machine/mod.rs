//! A session: one stay in a room, over any number of connections.

mod ending;
mod reconnect;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use snapshot_core::Changes;
use sync_protocol::limits::MAX_ANNOUNCED_SILENCE;
use sync_protocol::wire::{
    Attempt, Build, ClientMessage, Epoch, Goodbye, Role, ServerMessage, Terms, Welcome,
    encode_command,
};
use sync_protocol::{Cause, Game, Mode, PlayerId, Reason, ResumeToken, Speed, Tick};
use twox_hash::XxHash3_64;
use web_time::Instant;

use super::backoff::Backoff;
use super::changes::ChangeTracker;
use super::commands::{Commands, SendError};
use super::connection::Connection;
use super::load::LoadedSnapshot;
use super::output::{Output, Results};
use super::replica::Replica;
use super::replication::out_of_turn;
use crate::limits::WELCOME_TIMEOUT;
use crate::{ClientConfig, Notice, Stats, Status, View};

enum Phase {
    /// There is no connection until this time.
    Waiting(Instant),
    /// The hello is out. The snapshot may overtake the answer.
    Joining {
        since: Instant,
        terms: Option<Terms>,
        snapshot: Option<Bytes>,
    },
    Joined(Box<Connection>),
    /// The server has said goodbye, and the connection is closed. Its last ticks are being played.
    PlayingOut(Box<Connection>, Goodbye),
    Closed(Reason),
}

/// One player or spectator. See the [module](super) for how to drive it.
pub struct Session<G: Game> {
    config: ClientConfig,
    build: Build,
    phase: Phase,
    next_attempt: Attempt,
    backoff: Backoff,
    /// Once the player leaves: until when the session reconnects to say so.
    leaving: Option<Instant>,
    /// The end of a silence that was announced without a connection.
    silent_until: Option<Instant>,
    /// Its world is too far behind to be worth resuming.
    wants_snapshot: bool,
    epoch: Option<Epoch>,
    player: Option<PlayerId>,
    commands: Commands,
    replica: Replica<G>,
    changes: ChangeTracker,
    started: Instant,
    /// When it last simulated, from that start.
    time: Duration,
    out: Results<G>,
}

impl<G: Game> Session<G> {
    /// A session that connects at its first [`send_input`](Self::send_input).
    pub fn new(game: Arc<G>, config: ClientConfig, now: Instant) -> Self {
        let backoff = match config.role {
            Role::Join(token) | Role::Resume(token) => Backoff::new(token.to_string().as_bytes()),
            Role::Spectate => Backoff::new(config.name.as_str().as_bytes()),
        };
        Self {
            build: Build::of(&*game),
            phase: Phase::Waiting(now),
            next_attempt: Attempt { session: session_id(), number: 0 },
            backoff,
            leaving: None,
            silent_until: None,
            wants_snapshot: false,
            epoch: None,
            player: None,
            commands: Commands::default(),
            replica: Replica::new(game, config.size_limit),
            changes: ChangeTracker::default(),
            started: now,
            time: Duration::ZERO,
            out: Results::new(),
            config,
        }
    }

    /// What the session is doing.
    pub fn status(&self) -> Status {
        match &self.phase {
            Phase::Waiting(_) | Phase::Joining { .. } => Status::Connecting,
            Phase::Joined(joined) | Phase::PlayingOut(joined, _) => {
                self.replica.status(joined.inputs())
            }
            Phase::Closed(reason) => Status::Closed(reason.clone()),
        }
    }

    /// What to draw, from the first snapshot on.
    pub fn view(&self) -> Option<View<'_>> {
        self.replica.mode().view().map(|view| View { time: self.time, ..view })
    }

    /// The objects that were spawned, changed or despawned since the last call, as [`View::get`]
    /// finds them. To the first call, every object is new.
    pub fn take_changes(&mut self) -> Changes {
        let Some(view) = self.replica.mode().view() else { return Changes::default() };
        let mut changes = self.changes.look(&view);
        self.replica.mode_mut().explain(&mut changes);
        self.replica.mode().view().inspect(|view| self.changes.finish(view, &mut changes));
        changes
    }

    /// The room's mode, once the server has let the client in.
    pub fn mode(&self) -> Option<Mode> {
        self.epoch.map(|_| self.replica.kind())
    }

    /// The seat, once the server has given one.
    pub fn player(&self) -> Option<PlayerId> {
        self.player
    }

    /// How fast the room ticks, as far as the client knows.
    pub fn speed(&self) -> Speed {
        self.connection().and_then(Connection::pace).unwrap_or_default()
    }

    /// Whether the room is paused. The view then shows its last tick, and no input is asked for.
    pub fn is_paused(&self) -> bool {
        self.connection().is_some_and(|connection| connection.pace().is_none())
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
        match &self.phase {
            _ if self.config.role == Role::Spectate => return Err(SendError::Spectator),
            Phase::Closed(reason) => return Err(SendError::Closed(reason.clone())),
            _ if self.leaving.is_some() => return Err(SendError::Closed(Cause::Left.into())),
            _ => self.commands.push(encode_command(command)?)?,
        }
        self.send_commands();
        Ok(())
    }

    /// Tells the server that the session may not be driven for this long, up to
    /// [`MAX_ANNOUNCED_SILENCE`], so that the player is not dropped meanwhile.
    pub fn announce_silence(&mut self, now: Instant, time: Duration) {
        let time = time.min(MAX_ANNOUNCED_SILENCE);
        match &mut self.phase {
            Phase::Joined(joined) => joined.announce_silence(time, &mut self.out),
            _ => self.silent_until = Some(now + time),
        }
    }

    /// As [`Client::set_prediction`](crate::Client::set_prediction).
    pub fn set_prediction(&mut self, is_on: bool) {
        self.config.predicts = is_on;
    }

    /// As [`Client::set_rewind`](crate::Client::set_rewind).
    pub fn set_rewind(&mut self, is_on: bool) {
        self.config.claims = is_on;
    }

    /// Replaces the credentials that later connections show.
    pub fn set_credentials(&mut self, credentials: impl Into<Vec<u8>>) {
        self.config.credentials = credentials.into();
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
            let Phase::Joined(joined) = &mut session.phase else { return Ok(()) };
            joined.read_datagram(arrived, bytes, session.replica.mode_mut(), &mut session.out)
        });
    }

    /// Notes how much of a snapshot has arrived. The server drops a client that reports no progress.
    pub fn handle_snapshot_progress(&mut self, received: u64, total: u64) {
        if let Phase::Joined(joined) = &mut self.phase {
            joined.is_snapshot_moving = true;
        }
        self.replica.mode_mut().note_transfer(received, total);
    }

    /// Takes a whole snapshot.
    pub fn handle_snapshot(&mut self, now: Instant, bytes: Bytes) {
        match &mut self.phase {
            Phase::Joining { snapshot, .. } => *snapshot = Some(bytes),
            Phase::Joined(_) => {
                self.attempt(now, |session| session.replica.load(bytes, &mut session.out))
            }
            Phase::Waiting(_) | Phase::PlayingOut(..) | Phase::Closed(_) => {}
        }
    }

    /// Notes how much of the last [`Output::Load`] is done, from 0 to 1.
    pub(crate) fn handle_load_progress(&mut self, progress: f64) {
        self.replica.note_load_progress(progress);
    }

    /// Whether the result of the last [`Output::Load`] still counts.
    pub(crate) fn is_loading(&self) -> bool {
        self.replica.is_loading()
    }

    /// Takes the result of an [`Output::Load`].
    pub fn handle_loaded(&mut self, now: Instant, loaded: LoadedSnapshot) {
        self.attempt(now, |session| session.replica.adopt(loaded, &mut session.out));
    }

    /// Moves the clock to `now`, asks `input` once for each tick that has fallen due and can still
    /// reach the server in time, and sends. It also connects and times out. It is apart from `simulate` so that no step delays an input.
    pub fn send_input(&mut self, now: Instant, input: impl FnMut(Tick) -> G::Input) {
        self.backoff.note_poll(now);
        let is_out_of_time = self.leaving.is_some_and(|until| now >= until);
        let result = match &mut self.phase {
            Phase::Waiting(_) | Phase::Joining { .. } if is_out_of_time => Err(Cause::Left.into()),
            Phase::Waiting(until) if now >= *until => return self.connect(now),
            Phase::Joining { since, .. } if now > *since + WELCOME_TIMEOUT => {
                Err(Reason::new(Cause::TimedOut, "the join was not answered"))
            }
            Phase::Joined(joined) => {
                joined.send_input(now, input, self.replica.mode_mut(), &self.config, &mut self.out)
            }
            _ => Ok(()),
        };
        self.attempt(now, |_| result);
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
        mut in_budget: impl FnMut() -> bool,
    ) -> Result<Vec<Notice<G::Event>>, Reason> {
        self.time = now.saturating_duration_since(self.started);
        self.attempt(now, |Self { phase, replica, config, out, .. }| match phase {
            Phase::Joined(joined) => {
                joined.advance(replica.mode_mut(), config, &mut in_budget, out)
            }
            _ => Ok(()),
        });
        self.play_out(now, &mut in_budget);
        if self.status() == Status::Playing {
            self.backoff.succeeded();
        }
        match &self.phase {
            Phase::Closed(reason) if self.out.notices.is_empty() => Err(reason.clone()),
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
        while matches!(self.phase, Phase::Joined(_))
            && let Some(message) = self.commands.next_unsent()
        {
            self.send(&message);
        }
    }

    fn read_message(&mut self, now: Instant, bytes: Bytes) -> Result<(), Reason> {
        match (&mut self.phase, ServerMessage::decode(bytes)) {
            (Phase::Waiting(_) | Phase::PlayingOut(..) | Phase::Closed(_), _) => {}
            (_, Err(error)) => return Err(error.into()),
            (Phase::Joining { terms: terms @ None, .. }, Ok(ServerMessage::Terms(offered))) => {
                *terms = Some(offered);
            }
            (Phase::Joining { terms, snapshot, .. }, Ok(ServerMessage::Welcome(welcome))) => {
                let (terms, early) = (terms.unwrap_or(Terms::FIRST_PROTOCOL), snapshot.take());
                self.enter(now, terms, &welcome)?;
                if let Some(bytes) = early {
                    self.handle_snapshot(now, bytes);
                }
            }
            (_, Ok(ServerMessage::Goodbye(goodbye))) => self.read_goodbye(now, goodbye),
            (Phase::Joined(joined), Ok(ServerMessage::Pace(pace))) => joined.set_pace(now, pace),
            (Phase::Joined(_), Ok(ServerMessage::CommandsRun(count))) => {
                self.commands.have_run(count)
            }
            (Phase::Joined(_), Ok(message)) => {
                self.replica.mode_mut().read_message(now, message, &mut self.out)?
            }
            _ => return Err(out_of_turn()),
        }
        Ok(())
    }

    fn connection(&self) -> Option<&Connection> {
        if let Phase::Joined(connection) = &self.phase { Some(connection) } else { None }
    }

    fn enter(&mut self, now: Instant, terms: Terms, welcome: &Welcome) -> Result<(), Reason> {
        let &Welcome { player, returning, epoch, .. } = welcome;
        match (self.config.role, player) {
            // From now on a seat that is gone is an error, not a reason to become somebody else.
            (Role::Join(token) | Role::Resume(token), Some(_)) => {
                self.config.role = Role::Resume(token);
            }
            (Role::Spectate, None) => {}
            _ => return Err(Reason::new(Cause::Violation, "a welcome in another role")),
        }
        self.replica.start(welcome, self.epoch != Some(epoch), &mut self.out)?;
        if self.epoch.is_some_and(|earlier| earlier != epoch) {
            self.out.report_missed_events(true);
        }
        self.out.stats.reconnects += u64::from(returning || self.epoch.is_some());
        self.out.notices.push(Notice::Admitted { player, returning });
        (self.epoch, self.player, self.wants_snapshot) = (Some(epoch), player, false);
        self.phase = Phase::Joined(Box::new(Connection::new::<G>(now, terms, welcome)));
        self.commands.resume(welcome.commands_received, welcome.commands_run);
        self.send_commands();
        if self.leaving.is_some() {
            self.send(&ClientMessage::Leave);
        } else if let Some(until) = self.silent_until.take().filter(|&until| until > now) {
            self.announce_silence(now, until - now);
        }
        Ok(())
    }
}

/// Tells this session's hellos from those of another with the same token.
fn session_id() -> u64 {
    XxHash3_64::oneshot(ResumeToken::generate().to_string().as_bytes())
}

impl<G: Game> fmt::Debug for Session<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("status", &self.status())
            .field("player", &self.player)
            .finish_non_exhaustive()
    }
}
