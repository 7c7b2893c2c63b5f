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
use crate::room::simulation::Simulation;

impl<G: Game> Room<G> {
    /// When to call [`handle_timeout`](Self::handle_timeout), once the clock has started and until
    /// the room has closed: at the next tick, or sooner if ticks are far apart.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let clock = self.clock.as_ref().filter(|_| self.closed.is_none())?;
        Some(clock.next_wake(self.wants_tick().then(|| self.tick() + 1)))
    }

    /// Enforces timeouts, and confirms the next tick if it is due or else sends heartbeats. A room
    /// that is behind runs one tick for each call, so that the driver can pass on what arrives in
    /// between.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.start_clock(now);
        let (next, is_due) = (self.tick() + 1, self.poll_timeout().is_some_and(|wake| wake <= now));
        self.hold_clock_if_still(now);
        let Some(clock) = self.clock.as_mut().filter(|_| is_due) else { return };
        clock.note_wake(now);
        let (slipped, deadline) = (clock.slip(next, now), clock.deadline(next));
        if let Some(ticks) = slipped {
            self.report(RoomEvent::Overloaded { ticks });
        }
        self.enforce_timeouts(now);
        if deadline <= now && self.wants_tick() {
            if let Err(reason) = self.run_tick(now, deadline) {
                return self.abort(reason);
            }
        } else {
            let (replication, mut cx) = self.replication(now);
            replication.send_heartbeats(&mut cx);
        }
        if self.finish.announce_by.is_some_and(|due| due <= now) {
            self.announce_result(now);
        }
        self.update_pace(now);
        self.close_if_abandoned(now);
    }

    pub(super) fn start_clock(&mut self, now: Instant) {
        let tick = self.tick();
        self.clock.get_or_insert_with(|| Clock::new(G::TICK_RATE, tick, now));
    }

    /// A room that stands still has no lost time to make up when it goes on.
    pub(super) fn hold_clock_if_still(&mut self, now: Instant) {
        let (next, is_still) = (self.tick() + 1, self.stands_still());
        self.clock.iter_mut().filter(|_| is_still).for_each(|clock| clock.hold(next, now));
    }

    fn run_tick(&mut self, now: Instant, deadline: Instant) -> Result<(), Reason> {
        let frame = self.confirm(now)?;
        let controls = self.take_requests(now)?;
        self.check_secrets(false)?;
        let (replication, mut cx) = self.replication(now);
        replication.send_tick(&mut cx, &frame, deadline);
        self.remove_unwelcome(now, controls);
        Ok(())
    }

    /// Settles the next tick's frame, runs it, and returns its encoding.
    fn confirm(&mut self, now: Instant) -> Result<Bytes, Reason> {
        if self.tick() == Tick::MAX {
            return Err(Reason::new(Cause::RoomClosed, "it has reached the last tick"));
        }
        let Simulation { game, frame: previous, .. } = &self.simulation;
        let mut frame = self.seats.confirm(&**game, previous, self.state.paused);
        self.note_lagging(now, &mut frame);
        let (tick, refreshes) = (frame.tick, self.note_inputs(&mut frame));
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
        let stepped = self.simulation.advance(frame, &refreshes);
        let (bytes, checksum) = stepped.map_err(|error| Reason::new(Cause::RoomClosed, error))?;
        self.outputs.push_back(Output::Confirmed(tick, bytes.clone(), checksum));
        Ok(bytes)
    }
}
