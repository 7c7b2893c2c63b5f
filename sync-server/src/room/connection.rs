//! What a room knows of a connection in either mode.

use std::time::Instant;

use sync_protocol::wire::Protocol;
use sync_protocol::{Account, Cause, PlayerId, Reason, Speed, TickRate, Timeouts};

use super::rate_limit::TokenBucket;
use crate::JoinRequest;
use crate::limits::{DATAGRAM_BURST, DATAGRAMS_PER_TICK};

pub(super) struct Connection {
    /// Nothing for a spectator.
    pub(super) player: Option<PlayerId>,
    /// What both ends speak. It must be sent nothing that a later protocol added.
    pub(super) protocol: Protocol,
    pub(super) account: Option<Account>,
    /// The speed that it was last told, or nothing for a pause.
    pub(super) pace: Option<Speed>,
    pub(super) lags: bool,
    opened: Instant,
    last_datagram: Instant,
    datagrams: TokenBucket,
    /// How many ticks' worth of datagrams it has been allowed since it opened.
    ticks_allowed: u64,
}

impl Connection {
    pub(super) fn new(player: Option<PlayerId>, request: &JoinRequest, now: Instant) -> Self {
        Self {
            player,
            protocol: request.hello.protocol(),
            account: request.account().cloned(),
            pace: Some(Speed::NORMAL),
            lags: false,
            opened: now,
            last_datagram: now,
            datagrams: TokenBucket::per_tick(DATAGRAMS_PER_TICK, DATAGRAM_BURST),
            ticks_allowed: 0,
        }
    }

    /// Counts a datagram. The allowance follows the clock, since a client keeps sending at the
    /// game's rate while a room runs slower, and grows while it runs faster.
    pub(super) fn count_datagram(&mut self, now: Instant, rate: TickRate) -> Result<(), Reason> {
        let ticks = rate.ticks(now.saturating_duration_since(self.opened)).max(self.ticks_allowed);
        let haste = self.pace.unwrap_or_default().get().div_ceil(Speed::NORMAL.get());
        let elapsed = ticks - std::mem::replace(&mut self.ticks_allowed, ticks);
        self.datagrams.refill(elapsed * u64::from(haste));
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
