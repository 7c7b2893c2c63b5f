//! What a room does when a tick is due.

use std::collections::BTreeSet;
use std::time::Instant;

use bytes::Bytes;
use sync_protocol::wire::ServerMessage;
use sync_protocol::{Cause, Game, Reason, Tick};

use super::Room;
use crate::RoomEvent;
use crate::room::clock::Clock;
use crate::room::downlink::fits_datagram;
use crate::room::output::Output;

impl<G: Game> Room<G> {
    /// When to call [`handle_timeout`](Self::handle_timeout), once the clock has started and until
    /// the room has closed.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let clock = self.clock.as_ref().filter(|_| self.closed.is_none())?;
        Some(clock.deadline(self.tick() + 1))
    }

    /// Confirms the next tick if it is due. A room that is behind runs one tick for each call, so
    /// that the driver can pass on what arrives in between.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.start_clock(now);
        if self.poll_timeout().is_none_or(|deadline| now < deadline) {
            return;
        }
        let next = self.tick() + 1;
        if let Some(ticks) = self.clock.as_mut().and_then(|clock| clock.slip(next, now)) {
            self.report(RoomEvent::Overloaded { ticks });
        }
        let deadline = self.poll_timeout().unwrap_or(now);
        self.drop_stragglers(now);
        self.seats.expire(now, self.config.grace);
        match self.confirm() {
            Ok(frame) => self.broadcast(&frame, deadline),
            Err(reason) => return self.close(reason),
        }
        self.heal(now);
        self.close_if_abandoned(now);
    }

    pub(super) fn start_clock(&mut self, now: Instant) {
        let tick = self.tick();
        self.clock.get_or_insert_with(|| Clock::new(G::TICK_RATE, tick, now));
    }

    fn drop_stragglers(&mut self, now: Instant) {
        let tick = self.tick();
        let stragglers: Vec<_> = (self.peers.iter_mut())
            .filter_map(|(&connection, peer)| {
                let mut verdict = peer.watch(now, tick, G::TICK_RATE, &self.config);
                if let Some(mirror) = &mut self.mirror {
                    verdict = verdict.and(mirror.watch(now, connection, tick, &self.config));
                }
                Some((connection, verdict.err()?))
            })
            .collect();
        for (connection, reason) in stragglers {
            self.disconnect(now, connection, reason);
        }
    }

    fn confirm(&mut self) -> Result<Bytes, Reason> {
        if self.tick() == Tick::MAX {
            return Err(Reason::new(Cause::RoomClosed, "it has reached the last tick"));
        }
        let frame = self.seats.confirm(&*self.lockstep.game, &self.lockstep.frame);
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
        self.attempted.clone_from(&frame);
        let stepped = self.lockstep.advance(frame);
        let (bytes, checksum) = stepped.map_err(|error| Reason::new(Cause::RoomClosed, error))?;
        self.outputs.push_back(Output::Confirmed(tick, bytes.clone(), checksum));
        Ok(bytes)
    }

    fn broadcast(&mut self, frame: &Bytes, deadline: Instant) {
        if let Some(mirror) = &mut self.mirror {
            self.lockstep.history.forget_through(self.lockstep.frame.tick);
            return mirror.broadcast(&mut self.lockstep, deadline, &mut self.outputs);
        }
        let large = (!fits_datagram(frame))
            .then(|| ServerMessage::Frames(self.tick(), vec![frame.clone()]).encode());
        let next_base = self.lockstep.next_history_base();
        let history = &mut self.lockstep.history;
        for (&connection, peer) in &mut self.peers {
            let messages = match peer.downlink.needs_backlog(history, next_base) {
                true => peer.downlink.backlog(history),
                false => large.iter().cloned().collect(),
            };
            self.outputs.extend(messages.into_iter().map(|each| Output::Message(connection, each)));
            let datagram = peer.downlink.datagram(history, deadline);
            self.outputs.push_back(Output::Datagram(connection, datagram));
        }
        history.forget_through(next_base);
    }

    fn close_if_abandoned(&mut self, now: Instant) {
        if !self.peers.is_empty() || !self.seats.is_empty() {
            self.empty_since = None;
        } else if now - *self.empty_since.get_or_insert(now) >= self.config.linger {
            // Transient, so that a client who arrives just now tries again and gets a new room.
            self.close(Reason::new(Cause::Closed, "the room was empty"));
        }
    }
}
