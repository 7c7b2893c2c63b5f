//! The seats, in the form that outlasts a process.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use sync_protocol::wire::Frame;
use sync_protocol::{Account, Game, Name, PlayerId, SeatChange};

use super::access::NO_TOKEN;
use super::extension::Extension;
use super::{Commands, Holder, Presence, Seat, Seats};
use crate::room::ConnectionId;

/// Who has a seat at one tick, with each token's hash. It also holds the waiting commands of the
/// host and of players who have left, since nobody would send those again after a crash.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Encoded", into = "Encoded")]
pub struct Roster {
    pub(super) next_player: Option<PlayerId>,
    pub(super) seats: Vec<Entry>,
    pub(super) host_commands: Vec<Vec<u8>>,
    pub(crate) extension: Extension,
    /// What [`Seats::claims`] was. It is not stored.
    pub(crate) claims: u64,
}

/// A roster in the layout of the store's format 1.
#[derive(Serialize, Deserialize)]
struct Encoded(Option<PlayerId>, Vec<Entry>, Vec<Vec<u8>>);

impl From<Roster> for Encoded {
    fn from(mut roster: Roster) -> Self {
        roster.extension.append_to(&mut roster.host_commands);
        Self(roster.next_player, roster.seats, roster.host_commands)
    }
}

impl TryFrom<Encoded> for Roster {
    type Error = serde_json::Error;

    fn try_from(
        Encoded(next_player, seats, mut host_commands): Encoded,
    ) -> serde_json::Result<Self> {
        let extension = Extension::take_from(&mut host_commands)?;
        Ok(Self { next_player, seats, host_commands, extension, claims: 0 })
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) player: PlayerId,
    pub(super) name: Name,
    pub(super) token_digest: [u8; 32],
    /// Whether `step` knows the player.
    pub(super) announced: bool,
    pub(super) commands_run: u64,
    /// For a player who has left: the commands that run first.
    pub(super) last_commands: Option<Vec<Vec<u8>>>,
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
    /// Whose it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<Account>,
}

impl Default for Roster {
    fn default() -> Self {
        let (seats, host_commands, extension, claims) = Default::default();
        Self { next_player: Some(PlayerId::new(0)), seats, host_commands, extension, claims }
    }
}

impl Roster {
    /// The host's waiting commands, and those of the players who have left.
    pub(crate) fn waiting_commands(
        &mut self,
    ) -> (&mut Vec<Vec<u8>>, impl Iterator<Item = &mut Vec<u8>>) {
        let left = self.seats.iter_mut().filter_map(|seat| seat.last_commands.as_mut());
        (&mut self.host_commands, left.flatten())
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
        self.extension.accounts.extend(unfinished.context.accounts.iter().cloned());
        for change in &unfinished.changes {
            match change {
                SeatChange::Joined(player, _) => {
                    let seats = self.seats.iter_mut().filter(|seat| seat.player == *player);
                    seats.for_each(|seat| seat.announced = false);
                }
                &SeatChange::Left(player) => self.seats.push(Entry {
                    player,
                    name: player.to_string().parse().expect("a number is a name"),
                    token_digest: NO_TOKEN,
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
        let reserved = self.seats.iter().filter(|(_, seat)| seat.holder == Holder::Reserved);
        let reserved = reserved.map(|(&player, _)| player).collect();
        let accounts = self.accounts().into_iter().collect();
        Roster {
            extension: Extension { accounts, reserved, ..Extension::default() },
            claims: self.claims,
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
            seat.account = roster.extension.accounts.get(&entry.player).cloned();
            let is_reserved = roster.extension.reserved.contains(&entry.player);
            seat.vacate(now);
            if is_reserved {
                seat.holder = Holder::Reserved;
            }
            if let Some(commands) = entry.last_commands {
                unreadable += seat.commands.requeue::<G>(commands);
                seat.leave();
            }
            (entry.player, seat)
        });
        let (seats, next_player) = (seats.collect(), roster.next_player);
        let posts_until = host.received();
        (
            Self {
                seats,
                next_player,
                claims: 0,
                limit: usize::MAX,
                posts_until,
                host,
                is_stored: false,
            },
            unreadable,
        )
    }

    pub(in crate::room) fn expect_storage(&mut self) {
        self.is_stored = true;
        self.seats.values_mut().for_each(|seat| seat.commands.stored = Some(seat.commands.run));
    }

    pub(in crate::room) fn is_stored(&self) -> bool {
        self.is_stored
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
            account: seat.account.clone(),
        };
        self.seats.iter().filter(|(_, seat)| seat.holder != Holder::Leaving).map(info).collect()
    }

    pub(in crate::room) fn next_player(&self) -> Option<PlayerId> {
        self.next_player
    }
}
