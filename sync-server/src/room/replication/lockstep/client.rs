//! One client's progress in lockstep.

use std::time::{Duration, Instant};

use sync_protocol::wire::{ClientDatagram, Progress};
use sync_protocol::{Cause, Reason, Tick, TickRate};

use super::downlink::Downlink;
use crate::RoomConfig;
use crate::limits::{HEAL_INTERVAL, MAX_LAG};
use crate::room::replication::join::Stage;

pub(super) struct Client {
    pub(super) downlink: Downlink,
    pub(super) stage: Stage<Tick, Simulating>,
    /// The desync that it needs a snapshot for.
    desync: Option<Desync>,
    healed: Option<Instant>,
}

pub(super) struct Desync {
    pub(super) tick: Tick,
    /// Whether to try for a snapshot of that very tick, which lets the client name the field.
    pub(super) exact: bool,
}

/// A client that has a world at `tick`. It can fall behind in two ways: a slow link leaves frames
/// unreceived, and a slow processor leaves received frames unsimulated.
pub(super) struct Simulating {
    pub(super) tick: Tick,
    unreceived: Lag,
    unsimulated: Lag,
    /// It has desynced, and its message about that has yet to arrive.
    is_healing: bool,
}

impl Simulating {
    pub(super) fn at(tick: Tick) -> Self {
        Self { tick, unreceived: Lag(None), unsimulated: Lag(None), is_healing: false }
    }
}

/// While a client is far behind: the closest that it has come, in ticks, and when.
struct Lag(Option<(u64, Instant)>);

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

impl Client {
    /// A client that needs the frames after `start`.
    pub(super) fn new(start: Tick, stage: Stage<Tick, Simulating>) -> Self {
        Self { downlink: Downlink::new(start), stage, desync: None, healed: None }
    }

    pub(super) fn acknowledge(&mut self, now: Instant, datagram: &ClientDatagram) {
        self.downlink.acknowledge(now, datagram);
        self.stage.note_transfer(now, datagram.progress);
        match (&mut self.stage, datagram.progress) {
            (Stage::Loading(snapshot, _), Progress::Simulated(tick)) if tick >= *snapshot => {
                self.stage = Stage::Following(Simulating::at(tick));
            }
            (Stage::Following(client), Progress::Simulated(tick)) => {
                (client.tick, client.is_healing) = (tick.max(client.tick), false);
            }
            (Stage::Following(client), Progress::Loading(_)) => client.is_healing = true,
            _ => {}
        }
    }

    /// Notes a desync. A client that was healed a moment ago must wait, and then skips ahead.
    pub(super) fn note_desync(&mut self, now: Instant, tick: Tick) -> Result<(), Reason> {
        if matches!(self.stage, Stage::NeedsSnapshot | Stage::Encoding(_)) {
            return Err(Reason::new(Cause::Violation, "a desync without a world"));
        }
        self.stage = Stage::NeedsSnapshot;
        self.desync = Some(Desync { tick, exact: self.may_heal(now) });
        Ok(())
    }

    /// The desync to heal now, if any.
    pub(super) fn take_desync(&mut self, now: Instant) -> Option<Desync> {
        let may_heal = self.may_heal(now);
        self.desync.take_if(|_| may_heal).inspect(|_| self.healed = Some(now))
    }

    fn may_heal(&self, now: Instant) -> bool {
        self.healed.is_none_or(|at| now.saturating_duration_since(at) >= HEAL_INTERVAL)
    }

    /// Starts the watch on its lag afresh.
    pub(super) fn forgive_lag(&mut self) {
        if let Some(client) = self.stage.following_mut() {
            (client.unreceived, client.unsimulated) = (Lag(None), Lag(None));
        }
    }

    /// Fails for a client that is far behind and has not gained for too long.
    pub(super) fn check_lag(
        &mut self,
        now: Instant,
        room_tick: Tick,
        rate: TickRate,
        config: &RoomConfig,
    ) -> Result<(), Reason> {
        let Some(client) = self.stage.following_mut() else { return Ok(()) };
        let slowness = if client.is_healing { Cause::Backlogged } else { Cause::TooSlow };
        let received = self.downlink.acknowledged();
        for (lag, behind, cause) in [
            (&mut client.unsimulated, received.since(client.tick), slowness),
            (&mut client.unreceived, room_tick.since(received), Cause::Backlogged),
        ] {
            if lag.stuck_for(now, behind, rate.ticks(MAX_LAG)) > config.stall_timeout {
                let detail = format!("it is {behind} ticks behind and not gaining");
                return Err(Reason::new(cause, detail));
            }
        }
        Ok(())
    }
}
