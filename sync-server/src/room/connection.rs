//! What a room knows of a connection in either mode.

use std::time::{Duration, Instant};

use sync_protocol::limits::MAX_ANNOUNCED_SILENCE;
use sync_protocol::wire::Protocol;
use sync_protocol::{Account, Cause, PlayerId, Reason, Speed, TickRate, Timeouts};

use super::rate_limit::TokenBucket;
use crate::JoinRequest;
use crate::limits::{DATAGRAM_BURST, DATAGRAMS_PER_TICK, GAP_RECOVERY, MAX_STEADY_GAP};

/// What a client's datagrams say about its game loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    Steady,
    /// They have had a gap lately, as from a hidden window or a game that loads a level.
    Irregular,
    /// They have stopped, as the client said that they would.
    Announced,
    /// They have stopped for longer than is allowed.
    Silent,
}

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
    /// When the last long gap between datagrams ended.
    gap_ended: Option<Instant>,
    /// The end of the silence that the client has announced.
    announced_until: Instant,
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
            gap_ended: None,
            announced_until: now,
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
        if self.is_in_gap(now, rate) {
            self.gap_ended = Some(now);
        }
        self.last_datagram = self.last_datagram.max(now);
        Ok(())
    }

    /// The client's silence counts only from the end of this time, or of a longer one that it has
    /// announced before.
    pub(super) fn expect_silence(&mut self, now: Instant, time: Duration) {
        self.announced_until = self.announced_until.max(now + time.min(MAX_ANNOUNCED_SILENCE));
    }

    pub(super) fn activity(&self, now: Instant, rate: TickRate, timeouts: &Timeouts) -> Activity {
        let ago = |then| now.saturating_duration_since(then);
        if timeouts.is_over(ago(self.last_datagram.max(self.announced_until))) {
            Activity::Silent
        } else if self.is_in_gap(now, rate) && now < self.announced_until {
            Activity::Announced
        } else if self.is_in_gap(now, rate)
            || self.gap_ended.is_some_and(|at| ago(at) < GAP_RECOVERY)
        {
            Activity::Irregular
        } else {
            Activity::Steady
        }
    }

    /// A polled client sends at least every other tick, which in a slow game is a long time.
    fn is_in_gap(&self, now: Instant, rate: TickRate) -> bool {
        now.saturating_duration_since(self.last_datagram) > MAX_STEADY_GAP.max(rate.duration(3))
    }
}
