//! The seats, in the form that outlasts a process.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use sync_protocol::wire::Frame;
use sync_protocol::{Game, Name, PlayerId, SeatChange};

use super::{Commands, Holder, Presence, Seat, Seats};
use crate::room::ConnectionId;

/// Who has a seat at one tick, with each token's hash. It also holds the waiting commands of the
/// host and of players who have left, since nobody would send those again after a crash.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster {
    next_player: Option<PlayerId>,
    seats: Vec<Entry>,
    host_commands: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    player: PlayerId,
    name: Name,
    token_digest: [u8; 32],
    /// Whether `step` knows the player.
    announced: bool,
    commands_run: u64,
    /// For a player who has left: the commands that run first.
    last_commands: Option<Vec<Vec<u8>>>,
}

/// A seat in a running room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlayerInfo {
    /// Its number.
    pub player: PlayerId,
    /// The name that its player gave.
    pub name: Name,
    /// Whether a client has it now. Otherwise it is held.
    pub connected: bool,
}

impl Default for Roster {
    fn default() -> Self {
        Self { next_player: Some(PlayerId::new(0)), seats: Vec::new(), host_commands: Vec::new() }
    }
}

impl Roster {
    pub(crate) fn next_player(&self) -> Option<PlayerId> {
        self.next_player
    }

    /// Takes back the joins, leaves and players' commands of a frame, so that they happen again. A
    /// client sends again what its seat does not count as run.
    fn rewind(&mut self, unfinished: &Frame) {
        for seat in &mut self.seats {
            let own = unfinished.commands.iter().filter(|it| it.player == Some(seat.player));
            let own: Vec<_> = own.map(|command| command.bytes.to_vec()).collect();
            seat.commands_run -= own.len() as u64;
            if let Some(waiting) = &mut seat.last_commands {
                waiting.splice(..0, own);
            }
        }
        for change in &unfinished.changes {
            match change {
                SeatChange::Joined(player, _) => {
                    let seats = self.seats.iter_mut().filter(|seat| seat.player == *player);
                    seats.for_each(|seat| seat.announced = false);
                }
                &SeatChange::Left(player) => self.seats.push(Entry {
                    player,
                    name: player.to_string().parse().expect("a number is a name"),
                    token_digest: [0; 32],
                    announced: true,
                    commands_run: 0,
                    last_commands: Some(Vec::new()),
                }),
                _ => {}
            }
        }
    }
}

impl Commands {
    fn waiting(&self) -> Vec<Vec<u8>> {
        self.queue.iter().map(|command| command.to_vec()).collect()
    }

    /// Returns how many of them this build cannot read.
    fn requeue<G: Game>(&mut self, commands: Vec<Vec<u8>>) -> usize {
        commands.into_iter().filter_map(|command| self.push::<G>(command.into()).err()).count()
    }
}

impl Seats {
    pub(in crate::room) fn roster(&self) -> Roster {
        let entry = |(&player, seat): (&PlayerId, &Seat)| Entry {
            player,
            name: seat.name.clone(),
            token_digest: seat.token_digest,
            announced: seat.presence != Presence::Unannounced,
            commands_run: seat.commands.run,
            last_commands: (seat.holder == Holder::Leaving).then(|| seat.commands.waiting()),
        };
        Roster {
            next_player: self.next_player,
            seats: self.seats.iter().map(entry).collect(),
            host_commands: self.host.waiting(),
        }
    }

    /// The seats before a frame whose step did not finish. Its posts wait again, and so do its
    /// players' commands. The host's other commands stay spent.
    pub(in crate::room) fn roster_before(&self, unfinished: &Frame) -> Roster {
        let mut roster = self.roster();
        roster.rewind(unfinished);
        let posts = &unfinished.commands[..self.posts_in(unfinished)];
        roster.host_commands.splice(..0, posts.iter().map(|post| post.bytes.to_vec()));
        roster
    }

    /// How many of the latest frame's first commands count as posts.
    pub(in crate::room) fn posts_in(&self, frame: &Frame) -> usize {
        let from_host = frame.commands.iter().take_while(|it| it.player.is_none()).count() as u64;
        self.posts_until.saturating_sub(self.host.run - from_host).min(from_host) as usize
    }

    /// The seats after `frame`, all held from `now`, and how many commands could not be read.
    pub(in crate::room) fn restore<G: Game>(
        now: Instant,
        roster: Roster,
        frame: &Frame,
    ) -> (Self, usize) {
        let mut host = Commands::new::<G>();
        let mut unreadable = host.requeue::<G>(roster.host_commands);
        let seats = roster.seats.into_iter().map(|entry| {
            let mut seat = Seat::new::<G>(now, entry.name, entry.token_digest);
            seat.presence = match frame.input(entry.player) {
                Some(_) => Presence::Playing,
                None if entry.announced => Presence::Dropped,
                None => Presence::Unannounced,
            };
            seat.commands.run = entry.commands_run;
            seat.commands.stored = Some(entry.commands_run);
            seat.vacate(now);
            if let Some(commands) = entry.last_commands {
                unreadable += seat.commands.requeue::<G>(commands);
                seat.leave();
            }
            (entry.player, seat)
        });
        let (seats, next_player) = (seats.collect(), roster.next_player);
        (
            Self { seats, next_player, posts_until: host.received(), host, is_stored: true },
            unreadable,
        )
    }

    /// Returns the connections that may now forget commands, and how many.
    pub(in crate::room) fn note_stored(&mut self, roster: &Roster) -> Vec<(ConnectionId, u64)> {
        let receipt = |entry: &Entry| {
            let seat = self.seats.get_mut(&entry.player)?;
            let before = seat.commands.stored.replace(entry.commands_run);
            seat.connection().zip(seat.commands.stored.filter(|&now| before != Some(now)))
        };
        roster.seats.iter().filter_map(receipt).collect()
    }

    pub(in crate::room) fn players(&self) -> Vec<PlayerInfo> {
        let info = |(&player, seat): (&PlayerId, &Seat)| PlayerInfo {
            player,
            name: seat.name.clone(),
            connected: seat.connection().is_some(),
        };
        self.seats.iter().filter(|(_, seat)| seat.holder != Holder::Leaving).map(info).collect()
    }

    pub(in crate::room) fn next_player(&self) -> Option<PlayerId> {
        self.next_player
    }
}
