//! From what clients claim to have had on screen to what `step` is told.

use std::sync::Arc;

use sync_protocol::wire::{Claim, ClientDatagram, Frame, FrameClaim, RefreshLog};
use sync_protocol::{Game, PlayerId};

use super::Room;
use crate::limits::MAX_CLAIMED_LATENESS;
use crate::room::output::ConnectionId;

impl<G: Game> Room<G> {
    /// A client cannot have drawn a state that it has not heard of, nor one that is older than its
    /// round trip and a jitter buffer explain.
    pub(super) fn clamp_claims(&self, from: ConnectionId, datagram: &mut ClientDatagram) {
        if datagram.claims.is_empty() {
            return;
        }
        let delay = self.replication.longest_view_delay(from);
        let earliest = self.tick().back(G::TICK_RATE.ticks(MAX_CLAIMED_LATENESS));
        for (age, claim) in (0..).zip(&mut datagram.claims) {
            // A late input was made in time for its own tick.
            let oldest = datagram.newest_input.back(age).clamp(earliest, self.tick()).back(delay);
            *claim = claim.within(oldest, datagram.received.max(oldest));
        }
    }

    /// Adds the claims of a frame's inputs to it. Returns the logs of those players whose objects a
    /// budget defers.
    pub(super) fn note_inputs(&mut self, frame: &mut Frame) -> Vec<(PlayerId, Arc<RefreshLog>)> {
        let (simulation, mut refreshes) = (&mut self.simulation, Vec::new());
        let rewinds = simulation.history.capacity() > 0;
        simulation.inputs_used.clear();
        for input in frame.inputs.iter().filter(|_| rewinds || simulation.predicts) {
            let Some(seat) = self.seats.get_mut(input.player) else { continue };
            let (ticks, claim) = seat.inputs.used_in(frame.tick);
            if simulation.predicts {
                simulation.inputs_used.insert(input.player, ticks);
            }
            if rewinds {
                let present = Claim::at(frame.tick.back(1));
                frame.claims.push(FrameClaim::new(input.player, claim.unwrap_or(present)));
                let log =
                    claim.and(seat.connection()).and_then(|it| self.replication.refreshes(it));
                refreshes.extend(log.map(|log| (input.player, log)));
            }
        }
        refreshes
    }
}
