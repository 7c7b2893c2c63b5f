//! What a room does when its clock calls.

use std::collections::BTreeSet;
use std::time::Instant;

use bytes::Bytes;
use sync_protocol::wire::ServerMessage;
use sync_protocol::{Cause, Game, Reason, Tick};

use super::Room;
use crate::RoomEvent;
use crate::room::clock::Clock;
use crate::room::output::Output;

impl<G: Game> Room<G> {
    /// When to call [`handle_timeout`](Self::handle_timeout), once the clock has started and until
    /// the room has closed: at the next tick, or sooner if ticks are far apart.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let clock = self.clock.as_ref().filter(|_| self.closed.is_none())?;
        Some(clock.next_wake(self.tick() + 1))
    }

    /// Enforces timeouts, and confirms the next tick if it is due or else sends heartbeats. A room
    /// that is behind runs one tick for each call, so that the driver can pass on what arrives in
    /// between.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.start_clock(now);
        let (next, is_due) = (self.tick() + 1, self.poll_timeout().is_some_and(|wake| wake <= now));
        let Some(clock) = self.clock.as_mut().filter(|_| is_due) else { return };
        clock.note_wake(now);
        let (slipped, deadline) = (clock.slip(next, now), clock.deadline(next));
        if let Some(ticks) = slipped {
            self.report(RoomEvent::Overloaded { ticks });
        }
        self.enforce_timeouts(now);
        let frame = match (deadline <= now).then(|| self.confirm()).transpose() {
            Ok(frame) => frame,
            Err(reason) => return self.close(reason),
        };
        let (replication, mut cx) = self.replication(now);
        match frame {
            Some(frame) => replication.send_tick(&mut cx, &frame, deadline),
            None => replication.send_heartbeats(&mut cx),
        }
        self.close_if_abandoned(now);
    }

    pub(super) fn start_clock(&mut self, now: Instant) {
        let tick = self.tick();
        self.clock.get_or_insert_with(|| Clock::new(G::TICK_RATE, tick, now));
    }

    /// Settles the next tick's frame, runs it, and returns its encoding.
    fn confirm(&mut self) -> Result<Bytes, Reason> {
        if self.tick() == Tick::MAX {
            return Err(Reason::new(Cause::RoomClosed, "it has reached the last tick"));
        }
        let frame = self.seats.confirm(&*self.simulation.game, &self.simulation.frame);
        let tick = frame.tick;
        for change in frame.changes.iter().cloned() {
            self.report(RoomEvent::Seat { tick, change });
        }
        let senders: BTreeSet<_> = frame.commands.iter().filter_map(|each| each.player).collect();
        for player in senders {
            if let Some(seat) = self.seats.get_mut(player)
                && let Some(connection) = seat.connection()
                && seat.commands.stored.is_none()
            {
                let message = ServerMessage::CommandsRun(seat.commands.run);
                self.outputs.push_back(Output::Message(connection, message.encode()));
            }
        }
        let stepped = self.simulation.advance(frame);
        let (bytes, checksum) = stepped.map_err(|error| Reason::new(Cause::RoomClosed, error))?;
        self.outputs.push_back(Output::Confirmed(tick, bytes.clone(), checksum));
        Ok(bytes)
    }
}
