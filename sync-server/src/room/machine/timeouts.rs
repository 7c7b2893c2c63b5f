//! What a room gives up on as time passes, whether or not it ticks.

use std::time::Instant;

use sync_protocol::{Cause, Game, Reason};

use super::Room;

impl<G: Game> Room<G> {
    /// Drops the clients that are silent or stuck, and frees seats that were held for long enough.
    pub(super) fn enforce_timeouts(&mut self, now: Instant) {
        let clients: Vec<_> = (self.connections.iter())
            .map(|(&id, connection)| {
                (id, connection.activity(now, G::TICK_RATE, &self.config.timeouts))
            })
            .collect();
        for (id, activity) in clients {
            let (replication, mut cx) = self.replication(now);
            if let Err(reason) = replication.check_timeouts(&mut cx, id, activity) {
                self.disconnect(now, id, reason);
            }
        }
        if !self.is_finished() {
            self.seats.expire(now, self.config.grace);
        }
    }

    pub(super) fn close_if_abandoned(&mut self, now: Instant) {
        let is_over =
            if self.is_finished() { self.finish.is_stored } else { self.seats.is_empty() };
        if !self.connections.is_empty() || !is_over {
            self.empty_since = None;
        } else if now - *self.empty_since.get_or_insert(now) >= self.config.linger {
            // Transient, so that a client who arrives just now tries again and gets a new room.
            self.close(Reason::new(Cause::Closed, "the room was empty"));
        }
    }
}
