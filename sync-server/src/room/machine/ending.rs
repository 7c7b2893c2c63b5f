//! Ending connections and matches on purpose: clients first get every tick that ran.

use std::time::Instant;

use bytes::Bytes;
use sync_protocol::wire::{Goodbye, Protocol, ServerMessage};
use sync_protocol::{Cause, Game, PlayerId, Reason};

use super::Room;
use crate::RoomEvent;
use crate::limits::MAX_RESULT_DELAY;
use crate::room::output::{ConnectionId, Output};

/// Who has yet to hear that the match is over.
#[derive(Default)]
pub(super) struct Finish {
    /// When to tell the clients at the latest, until they have been told.
    pub(super) announce_by: Option<Instant>,
    /// Whether the host has yet to take the result.
    pub(super) owes_result: bool,
    /// Whether no crash can undo it.
    pub(super) is_stored: bool,
}

impl<G: Game> Room<G> {
    /// Takes a player's seat away, connected or not. Returns whether there was one.
    pub fn kick(&mut self, now: Instant, player: PlayerId, why: &str) -> bool {
        self.remove_player(now, player, Reason::new(Cause::Kicked, why))
    }

    /// Stops the room. Each client gets the ticks that it lacks, and then the reason.
    pub fn close(&mut self, reason: Reason) {
        // A step that panicked has left the world half changed, so nothing of it may be sent.
        if let Some(now) = self.now().filter(|_| self.unfinished_frame().is_none()) {
            self.announce_result(now);
            for connection in Vec::from_iter(self.connections.keys().copied()) {
                self.say_goodbye(now, connection, &reason);
                self.connections.remove(&connection);
                self.outputs.push_back(Output::Close(connection, reason.clone()));
            }
        }
        self.abort(reason);
    }

    /// Whether `step` has finished the match. The room then runs no tick, tells whoever connects the
    /// result, and closes after [`linger`](crate::RoomConfig::linger).
    pub fn is_finished(&self) -> bool {
        self.state.is_finished()
    }

    /// What `step` finished the match with, unless another version of the game did so.
    pub fn result(&self) -> Option<G::Event> {
        self.state.result::<G>()
    }

    /// Whether the match is over for good, and the host has yet to take its result.
    pub(crate) fn owes_result(&self) -> bool {
        self.finish.owes_result && self.finish.is_stored
    }

    /// Whether the match is over, and the room still waits for that to be stored.
    pub(crate) fn is_finishing(&self) -> bool {
        self.finish.announce_by.is_some() && !self.finish.is_stored
    }

    /// The posts that the room has taken and that have not run, as they never will after a finish.
    pub(crate) fn take_waiting_posts(&mut self) -> Vec<Bytes> {
        self.seats.take_waiting_posts()
    }

    /// Notes that the host has the result, so that a restart does not hand it over again.
    pub(crate) fn note_result_taken(&mut self) {
        self.finish.owes_result = false;
        self.outputs.push_back(Output::Checkpoint);
    }

    /// Stops the room at once, after a fault that may undo its last ticks.
    pub(crate) fn abort(&mut self, reason: Reason) {
        if self.closed.is_none() {
            for connection in std::mem::take(&mut self.connections).into_keys() {
                self.outputs.push_back(Output::Close(connection, reason.clone()));
            }
            self.closed = Some(reason.clone());
            self.report(RoomEvent::Closed { reason });
        }
    }

    pub(super) fn remove_player(&mut self, now: Instant, player: PlayerId, reason: Reason) -> bool {
        let Some(seat) = self.seats.get_mut(player) else { return false };
        match seat.connection().filter(|it| self.connections.contains_key(it)) {
            Some(connection) => self.disconnect(now, connection, reason),
            None => seat.leave(),
        }
        true
    }

    /// The last step has finished the match. Clients hear of it once no crash can undo that.
    pub(super) fn begin_finish(&mut self, now: Instant) {
        self.report(RoomEvent::Finished { tick: self.tick() });
        self.outputs.push_back(Output::Checkpoint);
        let announce_by = Some(if self.seats.is_stored() { now + MAX_RESULT_DELAY } else { now });
        self.finish = Finish { announce_by, owes_result: true, is_stored: !self.seats.is_stored() };
    }

    /// Sends every client away with the result, if that is still to do.
    pub(super) fn announce_result(&mut self, now: Instant) {
        if self.finish.announce_by.take().is_some() {
            for connection in Vec::from_iter(self.connections.keys().copied()) {
                self.disconnect(now, connection, Cause::Finished.into());
            }
        }
    }

    /// Sends a client all that it lacks, ahead of the `Close` that the caller adds.
    pub(super) fn say_goodbye(&mut self, now: Instant, to: ConnectionId, reason: &Reason) {
        if self.connections.get(&to).is_some_and(|it| it.protocol >= Protocol::V2) {
            let (replication, mut cx) = self.replication(now);
            replication.flush(&mut cx, to);
            self.send_goodbye(to, reason);
        }
    }

    pub(super) fn send_goodbye(&mut self, to: ConnectionId, reason: &Reason) {
        let result = self.state.encoded_result::<G>().filter(|_| reason.cause() == Cause::Finished);
        let result = result.map(Bytes::copy_from_slice);
        let goodbye = Goodbye { tick: self.tick(), reason: reason.clone(), result };
        self.outputs.push_back(Output::Message(to, ServerMessage::Goodbye(goodbye).encode()));
        self.outputs.push_back(Output::Flush(to));
    }
}
