//! Who has a seat, what they have sent, and the frame that it adds up to.

mod access;
mod extension;
mod inputs;
mod roster;
mod saved;

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;
use sync_protocol::limits::{MAX_PLAYERS, MAX_STATE_SYNC_PLAYERS};
use sync_protocol::wire::{Attempt, Frame, FrameCommand, FrameInput, decode_untrusted};
use sync_protocol::{Account, Cause, Game, Name, PlayerId, Reason, SeatChange};

pub use roster::{PlayerInfo, Roster};

use self::inputs::Inputs;
use super::output::ConnectionId;
use super::rate_limit::TokenBucket;
use crate::limits::{
    COMMAND_BYTES_PER_SECOND, COMMAND_BYTES_PER_TICK, COMMAND_OVERHEAD_BYTES,
    MAX_QUEUED_COMMAND_BYTES, MAX_QUEUED_COMMANDS, MAX_REPLACED_SESSIONS,
};

/// What `step` has been told about a player so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Unannounced,
    Playing,
    Dropped,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Connected(ConnectionId),
    VacantSince(Instant),
    /// It is from a saved match, and waits for its player without a limit.
    Reserved,
    /// The player has left. The seat is freed once its last commands have run.
    Leaving,
}

pub(super) struct Seat {
    name: Name,
    account: Option<Account>,
    token_digest: [u8; 32],
    holder: Holder,
    presence: Presence,
    /// The hello that was last admitted, and the latest sessions that were taken over.
    attempt: Option<Attempt>,
    replaced_sessions: VecDeque<u64>,
    /// The connection that was playing has ended, and `step` has not heard yet.
    interrupted: bool,
    pub(super) inputs: Inputs,
    pub(super) commands: Commands,
}

/// One sender's commands that have not run yet.
pub(super) struct Commands {
    queue: VecDeque<Bytes>,
    bytes: usize,
    budget: TokenBucket,
    pub(super) run: u64,
    /// In a room that is stored: how many of those that have run would outlast a crash.
    pub(super) stored: Option<u64>,
}

impl Commands {
    fn new<G: Game>() -> Self {
        let budget = TokenBucket::per_second(COMMAND_BYTES_PER_SECOND, G::TICK_RATE);
        Self { queue: VecDeque::new(), bytes: 0, budget, run: 0, stored: None }
    }

    /// How many of its commands the sender need no longer keep for sending again.
    pub(super) fn receipt(&self) -> u64 {
        self.stored.unwrap_or(self.run)
    }

    pub(super) fn received(&self) -> u64 {
        self.run + self.queue.len() as u64
    }

    pub(super) fn push<G: Game>(&mut self, command: Bytes) -> Result<(), Reason> {
        if self.queue.len() == MAX_QUEUED_COMMANDS
            || self.bytes + command.len() > MAX_QUEUED_COMMAND_BYTES
        {
            let detail =
                format!("{} commands of {} bytes are waiting", self.queue.len(), self.bytes);
            return Err(Reason::new(Cause::Flood, detail));
        }
        decode_untrusted::<G::Command>(&command)?;
        self.bytes += command.len();
        self.queue.push_back(command);
        Ok(())
    }

    /// Moves commands into a frame, as far as the sender's budget and the tick's `space` allow.
    fn drain(&mut self, player: Option<PlayerId>, space: &mut u64, frame: &mut Frame) {
        self.budget.refill(1);
        let cost = |command: &Bytes| command.len() as u64 + COMMAND_OVERHEAD_BYTES;
        while let Some(bytes) =
            self.queue.pop_front_if(|command| *space > 0 && self.budget.take(cost(command)))
        {
            *space = space.saturating_sub(cost(&bytes));
            self.bytes -= bytes.len();
            self.run += 1;
            frame.commands.push(FrameCommand { player, bytes });
        }
    }
}

impl Seat {
    fn new<G: Game>(now: Instant, name: Name, token_digest: [u8; 32]) -> Self {
        Self {
            name,
            account: None,
            token_digest,
            holder: Holder::VacantSince(now),
            presence: Presence::Unannounced,
            attempt: None,
            replaced_sessions: VecDeque::new(),
            interrupted: false,
            inputs: Inputs::default(),
            commands: Commands::new::<G>(),
        }
    }

    pub(super) fn connection(&self) -> Option<ConnectionId> {
        match self.holder {
            Holder::Connected(connection) => Some(connection),
            Holder::VacantSince(_) | Holder::Reserved | Holder::Leaving => None,
        }
    }

    /// Whether the last hello that was admitted came from this session.
    pub(super) fn has_session(&self, session: u64) -> bool {
        self.attempt.is_some_and(|last| last.session == session)
    }

    /// Whether the next frame would have a change or a command of this seat, or bring one nearer.
    fn has_news(&self) -> bool {
        self.holder == Holder::Leaving
            || self.presence != Presence::Unannounced && !self.commands.queue.is_empty()
            || if self.presence == Presence::Playing {
                self.interrupted
            } else {
                !self.inputs.is_empty()
            }
    }

    /// Refuses a hello that arrives after a newer one of the same client, and a client that is
    /// retrying because it never heard that another took its seat.
    pub(super) fn check(&self, attempt: Attempt) -> Result<(), Reason> {
        match self.attempt {
            Some(last) if last.session == attempt.session && last.number >= attempt.number => {
                Err(Reason::new(Cause::Closed, "a newer connection has the seat"))
            }
            _ if self.replaced_sessions.contains(&attempt.session) => Err(Cause::Replaced.into()),
            _ => Ok(()),
        }
    }

    /// Returns whether the player has played before.
    pub(super) fn attach(&mut self, connection: ConnectionId, attempt: Attempt) -> bool {
        self.holder = Holder::Connected(connection);
        if let Some(last) = self.attempt.replace(attempt)
            && last.session != attempt.session
        {
            self.replaced_sessions.push_front(last.session);
            self.replaced_sessions.truncate(MAX_REPLACED_SESSIONS);
        }
        self.presence != Presence::Unannounced
    }

    pub(super) fn vacate(&mut self, now: Instant) {
        (self.holder, self.interrupted) = (Holder::VacantSince(now), true);
        self.inputs.clear();
    }

    /// Takes the seat away. The commands of a player whom `step` does not know yet go with it.
    pub(super) fn leave(&mut self) {
        self.holder = Holder::Leaving;
        self.inputs.clear();
    }

    /// The player gives the seat up after their commands, and joins first if those need it.
    pub(super) fn quit<G: Game>(&mut self) {
        self.leave();
        if self.presence == Presence::Unannounced && !self.commands.queue.is_empty() {
            self.inputs.offer_default::<G>();
        }
    }

    /// Whether its client went away before it ever played.
    fn is_abandoned(&self) -> bool {
        self.presence == Presence::Unannounced
            && matches!(self.holder, Holder::VacantSince(_) | Holder::Leaving)
            && self.inputs.is_empty()
    }

    /// Adds this seat's changes and input to a frame. Returns whether the seat remains.
    fn confirm<G: Game>(
        &mut self,
        player: PlayerId,
        game: &G,
        previous: &Frame,
        frame: &mut Frame,
    ) -> bool {
        let announced = self.presence != Presence::Unannounced;
        if self.holder == Holder::Leaving && (self.is_abandoned() || self.commands.queue.is_empty())
        {
            frame.changes.extend(announced.then_some(SeatChange::Left(player)));
            return false;
        }
        if std::mem::take(&mut self.interrupted) && self.presence == Presence::Playing {
            self.presence = Presence::Dropped;
            frame.changes.push(SeatChange::Dropped(player));
        }
        // A client sends input only once it has caught up, so its first one starts its play.
        // Inputs that were on their way as the room paused wait for it to go on.
        let waits = frame.context.paused && self.presence == Presence::Playing;
        let input = if waits { None } else { self.inputs.take(game, frame.tick) };
        if input.is_some() {
            frame.changes.extend(match std::mem::replace(&mut self.presence, Presence::Playing) {
                Presence::Unannounced => Some(SeatChange::Joined(player, self.name.clone())),
                Presence::Dropped => Some(SeatChange::Returned(player)),
                Presence::Playing => None,
            });
        }
        let stand_in = || {
            let last = previous.input(player).filter(|_| self.presence == Presence::Playing)?;
            Some((last.guess_next(game).unwrap_or_else(|_| last.bytes.clone()), true))
        };
        let input = input.or_else(stand_in);
        frame.inputs.extend(input.map(|(bytes, late)| FrameInput { player, bytes, late }));
        true
    }
}

pub(super) struct Seats {
    seats: BTreeMap<PlayerId, Seat>,
    /// Nothing once every number has been used.
    next_player: Option<PlayerId>,
    claims: u64,
    /// The most players, as of the last join.
    limit: usize,
    pub(super) host: Commands,
    /// The number after that of the last post among the host's commands. If `step` panics, those
    /// before it run again, since a post must never be lost.
    posts_until: u64,
    /// Whether senders hear that a command has run only once that is stored.
    is_stored: bool,
}

impl Seats {
    pub(super) fn new<G: Game>(first_player: PlayerId) -> Self {
        Self {
            seats: BTreeMap::new(),
            next_player: Some(first_player),
            claims: 0,
            host: Commands::new::<G>(),
            limit: usize::MAX,
            posts_until: 0,
            is_stored: false,
        }
    }

    /// Whether no seat is taken or held for a limited time, and nothing waits for a tick.
    pub(super) fn is_empty(&self) -> bool {
        self.seats.values().all(|seat| seat.holder == Holder::Reserved) && !self.has_news()
    }

    /// Whether a command or a change of seat waits for a tick.
    pub(super) fn has_news(&self) -> bool {
        !self.host.queue.is_empty() || self.seats.values().any(Seat::has_news)
    }

    pub(super) fn post<G: Game>(&mut self, command: Bytes) -> Result<(), Reason> {
        self.host.push::<G>(command).map(|()| self.posts_until = self.host.received())
    }

    /// Empties the host's queue, and returns the part of it that counts as posts.
    pub(super) fn take_waiting_posts(&mut self) -> Vec<Bytes> {
        let posts = self.posts_until.saturating_sub(self.host.run) as usize;
        (self.posts_until, self.host.bytes) = (self.host.run, 0);
        self.host.queue.drain(..).take(posts).collect()
    }

    pub(super) fn get_mut(&mut self, player: PlayerId) -> Option<&mut Seat> {
        self.seats.get_mut(&player)
    }

    /// A new seat, for the caller to [`claim`](Self::claim).
    pub(super) fn add<G: Game>(
        &mut self,
        now: Instant,
        name: Name,
        limit: usize,
    ) -> Result<PlayerId, Reason> {
        if !self.make_room(limit) {
            return Err(Reason::new(
                Cause::RoomFull,
                format!("all {limit} seats are taken or held"),
            ));
        }
        let used_up = || Reason::new(Cause::RoomFull, "every player number has been used");
        let player = self.next_player.ok_or_else(used_up)?;
        self.next_player = player.get().checked_add(1).map(PlayerId::new);
        let mut seat = Seat::new::<G>(now, name, access::NO_TOKEN);
        seat.commands.stored = self.is_stored.then_some(0);
        self.seats.insert(player, seat);
        Ok(player)
    }

    /// Whether there is a seat for a newcomer. One that was abandoned before it ever played makes
    /// way, and so does one whose player has left, though its last commands still run.
    fn make_room(&mut self, limit: usize) -> bool {
        self.limit = limit;
        // Only a room under state sync has a limit above that of lockstep.
        let most = if limit > MAX_PLAYERS { MAX_STATE_SYNC_PLAYERS } else { MAX_PLAYERS };
        let is_full = |seats: &BTreeMap<PlayerId, Seat>| {
            let taken = seats.values().filter(|seat| seat.holder != Holder::Leaving);
            taken.count() >= limit || seats.len() >= most
        };
        while is_full(&self.seats) {
            let Some((&abandoned, _)) = self.seats.iter().find(|(_, seat)| seat.is_abandoned())
            else {
                return false;
            };
            self.seats.remove(&abandoned);
        }
        true
    }

    /// Gives up the seats that have been held for long enough.
    pub(super) fn expire(&mut self, now: Instant, grace: Duration) {
        for seat in self.seats.values_mut() {
            if let Holder::VacantSince(since) = seat.holder
                && now.saturating_duration_since(since) >= grace
            {
                seat.leave();
            }
        }
    }

    /// Settles the tick after `previous` with whatever has arrived.
    pub(super) fn confirm<G: Game>(&mut self, game: &G, previous: &Frame, paused: bool) -> Frame {
        let mut frame = Frame { tick: previous.tick + 1, ..Frame::default() };
        (frame.context.paused, frame.context.accounts) = (paused, self.accounts());
        // `step` never has more players than the limit, so a newcomer waits for a leaver's commands.
        let is_draining = |it: &Seat| it.holder == Holder::Leaving && !it.commands.queue.is_empty();
        let is_overbooked = self.seats.len() > self.limit && self.seats.values().any(is_draining);
        self.seats.retain(|&player, seat| {
            let is_newcomer =
                seat.presence == Presence::Unannounced && seat.holder != Holder::Leaving;
            is_overbooked && is_newcomer || seat.confirm(player, game, previous, &mut frame)
        });

        let mut space = COMMAND_BYTES_PER_TICK;
        self.host.drain(None, &mut space, &mut frame);
        // The first turn moves on with every tick, so that nobody always wins a race or starves.
        let turn = frame.tick.get().checked_rem(self.seats.len() as u64).unwrap_or(0);
        let first = self.seats.keys().nth(turn as usize).copied().unwrap_or(PlayerId::new(0));
        let mut drain = |(&player, seat): (&PlayerId, &mut Seat)| {
            if seat.presence != Presence::Unannounced {
                seat.commands.drain(Some(player), &mut space, &mut frame);
            }
        };
        self.seats.range_mut(first..).for_each(&mut drain);
        self.seats.range_mut(..first).for_each(&mut drain);
        frame
    }
}
