//! What a room knows of a connection in either mode.

use std::time::Instant;

use sync_protocol::wire::Protocol;
use sync_protocol::{Cause, PlayerId, Reason, TickRate, Timeouts};

use super::rate_limit::TokenBucket;
use crate::limits::{DATAGRAM_BURST, DATAGRAMS_PER_TICK};

pub(super) struct Connection {
    /// Nothing for a spectator.
    pub(super) player: Option<PlayerId>,
    /// What both ends speak. It must be sent nothing that a later protocol added.
    pub(super) protocol: Protocol,
    opened: Instant,
    last_datagram: Instant,
    datagrams: TokenBucket,
    /// How many ticks' worth of datagrams it has been allowed since it opened.
    ticks_allowed: u64,
}

impl Connection {
    pub(super) fn new(player: Option<PlayerId>, protocol: Protocol, now: Instant) -> Self {
        let datagrams = TokenBucket::per_tick(DATAGRAMS_PER_TICK, DATAGRAM_BURST);
        Self { player, protocol, opened: now, last_datagram: now, datagrams, ticks_allowed: 0 }
    }

    /// Counts a datagram. The allowance follows the clock, since a client keeps sending at the
    /// game's rate while a room runs slower.
    pub(super) fn count_datagram(&mut self, now: Instant, rate: TickRate) -> Result<(), Reason> {
        let ticks = rate.ticks(now.saturating_duration_since(self.opened)).max(self.ticks_allowed);
        self.datagrams.refill(ticks - std::mem::replace(&mut self.ticks_allowed, ticks));
        if !self.datagrams.take(1) {
            let detail = format!("more than {DATAGRAMS_PER_TICK} datagrams a tick");
            return Err(Reason::new(Cause::Flood, detail));
        }
        self.last_datagram = self.last_datagram.max(now);
        Ok(())
    }

    pub(super) fn is_silent(&self, now: Instant, timeouts: &Timeouts) -> bool {
        timeouts.is_over(now.saturating_duration_since(self.last_datagram))
    }
}
