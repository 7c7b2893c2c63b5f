//! What it takes to store a room and bring it back.

use std::time::Instant;

use bytes::Bytes;
use snapshot_core::{Checksum, World};
use sync_protocol::wire::{Frame, Role, ServerMessage};
use sync_protocol::{Cause, Game, Reason};

use super::ending::Finish;
use super::{Origin, Room};
use crate::JoinRequest;
use crate::room::output::Output;
use crate::room::seats::{PlayerInfo, Roster, Seats};

impl Origin {
    /// Carries on after this frame.
    pub(crate) fn after(self, frame: Frame) -> Self {
        Self { frame, ..self }
    }
}

impl<G: Game> Room<G> {
    /// Everyone who has a seat.
    pub fn players(&self) -> Vec<PlayerInfo> {
        self.seats.players()
    }

    /// Whether a client asks for a seat that it already has.
    pub(crate) fn has_seat_for(&self, request: &JoinRequest) -> bool {
        match &request.hello.role {
            Role::Join(token) | Role::Resume(token) => {
                self.seats.find(token, request.account()).is_some()
            }
            Role::Spectate => false,
        }
    }

    /// How many clients only watch.
    pub fn spectator_count(&self) -> usize {
        self.connections.values().filter(|connection| connection.player.is_none()).count()
    }

    /// The checksum of the world.
    pub fn checksum(&mut self) -> Checksum {
        self.simulation.world.checksum()
    }

    /// The frame that produced the world.
    pub(crate) fn frame(&self) -> &Frame {
        &self.simulation.frame
    }

    /// The frame in whose step the game panicked, if it did.
    pub(crate) fn unfinished_frame(&self) -> Option<&Frame> {
        self.simulation.unfinished_frame()
    }

    /// How many of that frame's first commands are posts.
    pub(crate) fn unfinished_posts(&self) -> usize {
        self.unfinished_frame().map_or(0, |frame| self.seats.posts_in(frame))
    }

    /// Runs a frame in place of the unfinished one, on a sound copy of the world before it. No
    /// client is sent the result.
    pub(crate) fn run_again(
        &mut self,
        now: Instant,
        world: World,
        frame: Frame,
    ) -> Result<(), Reason> {
        self.simulation.world = world;
        let (bytes, checksum) = self.simulation.advance(frame, &[])?;
        self.outputs.push_back(Output::Confirmed(self.tick(), bytes, checksum));
        // Its clients have been sent away already.
        self.connections.clear();
        self.take_requests(now).map(|controls| self.remove_unwelcome(now, controls))
    }

    /// As [`command`](Self::command), for one that is encoded and must never be lost.
    pub(crate) fn post(&mut self, command: Bytes) -> Result<(), Reason> {
        self.state
            .check_visitor(None)
            .map_err(|_| Reason::new(Cause::Finished, "the match is over"))?;
        self.seats.post::<G>(command)
    }

    /// How often a seat has been given, or has got another token or account.
    pub(crate) fn claims(&self) -> u64 {
        self.seats.claims()
    }

    /// The seats at the last confirmed tick, and what `step` has decided up to it.
    pub(crate) fn roster(&self) -> Roster {
        let mut roster = match self.unfinished_frame() {
            Some(frame) => self.seats.roster_before(frame),
            None => self.seats.roster(),
        };
        roster.extension.state.clone_from(&self.state);
        roster.extension.owes_result = self.finish.owes_result;
        roster
    }

    /// Holds the seats of a stored or saved room, before anybody joins. Returns how many waiting
    /// commands this build cannot read.
    pub(crate) fn restore_seats(&mut self, now: Instant, mut roster: Roster) -> usize {
        self.state = std::mem::take(&mut roster.extension.state);
        let (owes_result, is_stored) = (roster.extension.owes_result, self.is_finished());
        self.finish = Finish { announce_by: None, owes_result, is_stored };
        let (seats, unreadable) = Seats::restore::<G>(now, roster, &self.simulation.frame);
        self.seats = seats;
        unreadable
    }

    /// From now on a client keeps each command until [`handle_stored`](Self::handle_stored) covers
    /// it, so that a crash loses none, and hears of the result only then.
    pub(crate) fn expect_storage(&mut self) {
        self.seats.expect_storage();
    }

    /// Notes that this roster and its tick would outlast a crash.
    pub(crate) fn handle_stored(&mut self, roster: &Roster) {
        for (connection, count) in self.seats.note_stored(roster) {
            let message = ServerMessage::CommandsRun(count).encode();
            self.outputs.push_back(Output::Message(connection, message));
        }
        self.finish.is_stored = roster.extension.state.is_finished();
        if let Some(now) = self.now().filter(|_| self.finish.is_stored) {
            self.announce_result(now);
        }
    }
}
