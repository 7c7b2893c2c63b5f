//! How fast a room ticks, and when it stands still.

use std::time::Instant;

use sync_protocol::wire::{Protocol, ServerMessage};
use sync_protocol::{Game, PlayerId, Speed};

use super::Room;
use crate::room::output::{ConnectionId, Output};
use crate::room::replication::{Context, HEALTHY_LAG};

impl<G: Game> Room<G> {
    /// How fast it ticks: as `step` has set, or slower for a player who lags.
    pub fn speed(&self) -> Speed {
        self.throttle.apply(self.state.speed)
    }

    /// Whether `step` has paused it.
    pub fn is_paused(&self) -> bool {
        self.state.paused
    }

    /// Whether the passing of time alone brings no tick.
    pub(super) fn stands_still(&self) -> bool {
        self.pace().is_none() || self.config.still_when_empty && self.connections.is_empty()
    }

    /// Whether the next tick runs when its time comes.
    pub(super) fn wants_tick(&self) -> bool {
        !self.stands_still() || !self.is_finished() && self.seats.has_news()
    }

    /// The players who lag, each with by how many ticks more than a healthy client does.
    ///
    /// One who has lagged still does until their input is in time again. A client that is catching
    /// up sends none, and would never get there if the room sped up as soon as it came close.
    pub(super) fn lags(&mut self, now: Instant) -> Vec<(PlayerId, u64)> {
        // In a faster room, more ticks pass during the same healthy round trip.
        let extra_percent = self.speed().get().saturating_sub(Speed::NORMAL.get());
        let allowance = G::TICK_RATE.ticks(HEALTHY_LAG) * u64::from(extra_percent) / 100;
        let stands_still = self.pace().is_none();
        let Self { config, simulation, outputs, replication, connections, state, .. } = self;
        let (cx, mut lags) =
            (Context { now, stands_still, config, simulation, outputs }, Vec::new());
        for (&id, connection) in connections {
            let Some(player) = connection.player else { continue };
            let lag = replication.lag(&cx, id).saturating_sub(allowance);
            let input = cx.simulation.frame.input(player);
            let is_in_time = state.paused || input.is_some_and(|input| !input.late);
            connection.lags = lag > 0 || connection.lags && !is_in_time;
            lags.extend(connection.lags.then_some((player, lag.max(1))));
        }
        lags
    }

    /// Follows the slowest player and what `step` has set, and tells the clients of any change.
    pub(super) fn update_pace(&mut self, now: Instant) {
        if self.config.min_speed < Speed::NORMAL && self.throttle.is_due(now) {
            let worst = self.lags(now).into_iter().map(|(_, lag)| lag).max().unwrap_or(0);
            self.throttle.adjust(now, worst, self.config.min_speed);
        }
        let (tick, speed) = (self.tick(), self.speed());
        self.clock.iter_mut().for_each(|clock| clock.set_speed(tick, speed));
        let pace = self.pace();
        // Later ticks repair the loss of this one, unless none follow.
        let needs_word =
            self.connections.iter().filter(|(_, it)| pace.is_none() || it.pace != pace);
        for connection in Vec::from_iter(needs_word.map(|(&id, _)| id)) {
            if pace.is_none() {
                let (replication, mut cx) = self.replication(now);
                replication.flush(&mut cx, connection);
            }
            self.send_pace(connection);
        }
    }

    /// Tells a client the pace, unless it knows.
    pub(super) fn send_pace(&mut self, to: ConnectionId) {
        let pace = self.pace();
        if let Some(connection) = self.connections.get_mut(&to)
            && std::mem::replace(&mut connection.pace, pace) != pace
            && connection.protocol >= Protocol::V2
        {
            self.outputs.push_back(Output::Message(to, ServerMessage::Pace(pace).encode()));
        }
    }

    /// The speed that clients go by, or nothing if they are to wait.
    fn pace(&self) -> Option<Speed> {
        (!self.is_paused() && !self.is_finished()).then(|| self.speed())
    }
}
