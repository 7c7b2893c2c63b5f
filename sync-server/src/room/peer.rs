//! One connection in a room, and the watch on its progress.

use std::time::{Duration, Instant};

use sync_protocol::wire::{ClientDatagram, Progress};
use sync_protocol::{Cause, PlayerId, Reason, Tick, TickRate};

use super::bucket::Bucket;
use super::downlink::Downlink;
use super::transfer::Transfer;
use crate::RoomConfig;
use crate::limits::{DATAGRAM_BURST, DATAGRAMS_PER_TICK, HEAL_INTERVAL, MAX_LAG};

pub(super) struct Peer {
    pub(super) player: Option<PlayerId>,
    pub(super) downlink: Downlink,
    pub(super) phase: Phase,
    heard: Instant,
    datagrams: Bucket,
    healed: Option<Instant>,
}

pub(super) enum Phase {
    /// It desynced at `tick`, and gets a snapshot of that very tick or else of a later one.
    Desynced {
        tick: Tick,
        exact: bool,
    },
    /// It waits for the snapshot of this tick to be encoded.
    Waiting(Tick),
    Loading(Transfer),
    /// It has a world at `tick`. Frames that it lacks are the link's fault; the rest are its own.
    Simulating {
        tick: Tick,
        unreceived: Lag,
        unsimulated: Lag,
        /// It has desynced, and its message about that has yet to arrive.
        is_healing: bool,
    },
    /// It gets states and no frames, and the mirror follows its progress.
    Mirroring,
}

/// While a client is far behind: the closest that it has come, in ticks, and when.
#[derive(Default)]
pub(super) struct Lag(Option<(u64, Instant)>);

impl Lag {
    /// How long the client has been more than `allowed` ticks behind without gaining.
    fn stuck_for(&mut self, now: Instant, behind: u64, allowed: u64) -> Duration {
        self.0 = match self.0 {
            _ if behind <= allowed => None,
            Some((best, since)) if best <= behind => Some((best, since)),
            _ => Some((behind, now)),
        };
        self.0.map_or(Duration::ZERO, |(_, since)| now.saturating_duration_since(since))
    }
}

impl Phase {
    pub(super) fn simulating(tick: Tick) -> Self {
        let (unreceived, unsimulated, is_healing) = Default::default();
        Self::Simulating { tick, unreceived, unsimulated, is_healing }
    }

    pub(super) fn loading(tick: Tick, total: usize, now: Instant) -> Self {
        Self::Loading(Transfer::new(tick, total, now))
    }
}

impl Peer {
    pub(super) fn new(player: Option<PlayerId>, start: Tick, phase: Phase, now: Instant) -> Self {
        let datagrams = Bucket::per_tick(DATAGRAMS_PER_TICK, DATAGRAM_BURST);
        Self { player, downlink: Downlink::new(start), phase, heard: now, datagrams, healed: None }
    }

    pub(super) fn hear(&mut self, now: Instant, datagram: &ClientDatagram) -> Result<(), Reason> {
        if !self.datagrams.take(1) {
            let detail = format!("more than {DATAGRAMS_PER_TICK} datagrams a tick");
            return Err(Reason::new(Cause::Flood, detail));
        }
        self.heard = self.heard.max(now);
        self.downlink.acknowledge(now, datagram);
        match (&mut self.phase, datagram.progress) {
            (Phase::Loading(transfer), Progress::Loading(bytes)) => transfer.note(now, bytes),
            (Phase::Loading(transfer), Progress::Simulated(tick)) if tick >= transfer.tick => {
                self.phase = Phase::simulating(tick);
            }
            (Phase::Simulating { tick, is_healing, .. }, Progress::Simulated(reached)) => {
                (*tick, *is_healing) = (reached.max(*tick), false);
            }
            (Phase::Simulating { is_healing, .. }, Progress::Loading(_)) => *is_healing = true,
            _ => {}
        }
        Ok(())
    }

    /// Notes a desync. A client that was healed a moment ago must wait, and then skips ahead.
    pub(super) fn desync(&mut self, now: Instant, tick: Tick) -> Result<(), Reason> {
        if matches!(self.phase, Phase::Desynced { .. } | Phase::Waiting(_)) {
            return Err(Reason::new(Cause::Violation, "a desync without a world"));
        }
        self.phase = Phase::Desynced { tick, exact: self.may_heal(now) };
        Ok(())
    }

    /// The desync to heal now, if any, and whether to try for its very tick.
    pub(super) fn take_heal(&mut self, now: Instant) -> Option<(Tick, bool)> {
        let Phase::Desynced { tick, exact } = self.phase else { return None };
        self.may_heal(now).then(|| {
            self.healed = Some(now);
            (tick, exact)
        })
    }

    fn may_heal(&self, now: Instant) -> bool {
        self.healed.is_none_or(|at| now.saturating_duration_since(at) >= HEAL_INTERVAL)
    }

    /// Called once a tick. An error is the reason to drop the peer.
    pub(super) fn watch(
        &mut self,
        now: Instant,
        room_tick: Tick,
        rate: TickRate,
        config: &RoomConfig,
    ) -> Result<(), Reason> {
        self.datagrams.refill();
        let silent = config.timeouts.is_over(now.saturating_duration_since(self.heard));
        match &mut self.phase {
            Phase::Loading(transfer) if silent => return Err(transfer.stalled()),
            Phase::Loading(transfer) => transfer.watch(now, config)?,
            _ if silent => return Err(Cause::TimedOut.into()),
            Phase::Simulating { tick, unreceived, unsimulated, is_healing } => {
                let slowness = if *is_healing { Cause::Backlogged } else { Cause::TooSlow };
                let received = self.downlink.acknowledged();
                for (lag, behind, cause) in [
                    (unsimulated, received.since(*tick), slowness),
                    (unreceived, room_tick.since(received), Cause::Backlogged),
                ] {
                    if lag.stuck_for(now, behind, rate.ticks(MAX_LAG)) > config.stall_timeout {
                        let detail = format!("it is {behind} ticks behind and not gaining");
                        return Err(Reason::new(cause, detail));
                    }
                }
            }
            Phase::Desynced { .. } | Phase::Waiting(_) | Phase::Mirroring => {}
        }
        Ok(())
    }
}
