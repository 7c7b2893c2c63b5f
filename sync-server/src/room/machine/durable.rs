//! What it takes to store a room and bring it back.

use std::time::Instant;

use bytes::Bytes;
use snapshot_core::{Checksum, World};
use sync_protocol::wire::{Frame, Request, Role, ServerMessage};
use sync_protocol::{Game, PlayerId, Reason, WireError};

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
            Role::Join(token) | Role::Resume(token) => self.seats.find(token).is_some(),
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
    pub(crate) fn run_again(&mut self, world: World, frame: Frame) -> Result<(), WireError> {
        self.simulation.world = world;
        let (bytes, checksum) = self.simulation.advance(frame)?;
        self.outputs.push_back(Output::Confirmed(self.tick(), bytes, checksum));
        Ok(())
    }

    /// What the last step asked for.
    pub(crate) fn take_requests(&mut self) -> Vec<Request<G>> {
        std::mem::take(&mut self.simulation.requests)
    }

    /// As [`command`](Self::command), for one that is encoded and must never be lost.
    pub(crate) fn post(&mut self, command: Bytes) -> Result<(), Reason> {
        self.seats.post::<G>(command)
    }

    /// The number that the next seat gets.
    pub(crate) fn next_player(&self) -> Option<PlayerId> {
        self.seats.next_player()
    }

    /// The seats at the last confirmed tick.
    pub(crate) fn roster(&self) -> Roster {
        match self.unfinished_frame() {
            Some(frame) => self.seats.roster_before(frame),
            None => self.seats.roster(),
        }
    }

    /// Holds the seats of a stored room, before anybody joins. From now on a client keeps each
    /// command until [`handle_stored`](Self::handle_stored) covers it, so that a crash loses none.
    /// Returns how many waiting commands this build cannot read.
    pub(crate) fn restore_seats(&mut self, now: Instant, roster: Roster) -> usize {
        let (seats, unreadable) = Seats::restore::<G>(now, roster, &self.simulation.frame);
        self.seats = seats;
        unreadable
    }

    /// Notes that this roster and its tick would outlast a crash.
    pub(crate) fn handle_stored(&mut self, roster: &Roster) {
        for (connection, count) in self.seats.note_stored(roster) {
            let message = ServerMessage::CommandsRun(count).encode();
            self.outputs.push_back(Output::Message(connection, message));
        }
    }
}
