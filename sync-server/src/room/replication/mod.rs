//! Replication: bringing the simulation's result to each client. Each mode has a folder, and the
//! room knows it only through [`Replication`].

mod echo;
mod join;
mod lockstep;
mod state_sync;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use sync_protocol::wire::{ClientDatagram, Hello, RefreshLog, Start};
use sync_protocol::{Game, Mode, PlayerId, Reason, Tick};

use self::lockstep::Lockstep;
use self::state_sync::StateSync;
use super::connection::Activity;
use super::job::{EncodedSnapshot, SnapshotJob};
use super::output::{ConnectionId, Output};
use super::simulation::Simulation;
use crate::RoomConfig;

/// How far a distant client trails the room when nothing is wrong.
pub(super) const HEALTHY_LAG: Duration = Duration::from_millis(400);

pub(super) fn for_mode<G: Game>(config: &RoomConfig, tick: Tick) -> Box<dyn Replication<G>> {
    match config.mode_for::<G>() {
        Mode::State => Box::new(StateSync::new::<G>(config)),
        _ => Box::new(Lockstep::new(tick)),
    }
}

/// What a room lends to its replication for one call.
pub(super) struct Context<'a, G: Game> {
    pub(super) now: Instant,
    /// Whether the room is paused or finished, so that no tick may follow the present one.
    pub(super) stands_still: bool,
    pub(super) config: &'a RoomConfig,
    pub(super) simulation: &'a mut Simulation<G>,
    pub(super) outputs: &'a mut VecDeque<Output<G>>,
}

impl<G: Game> Context<'_, G> {
    fn tick(&self) -> Tick {
        self.simulation.tick()
    }

    /// Has the driver run `work` on another thread, for [`Replication::handle_encoded`].
    fn start_job(&mut self, work: impl FnOnce(&G) -> EncodedSnapshot + Send + Sync + 'static) {
        let job = SnapshotJob::new(self.simulation.game.clone(), work);
        self.outputs.push_back(Output::Encode(job));
    }
}

/// A client that the room has let in.
pub(super) struct Joiner<'a> {
    pub(super) connection: ConnectionId,
    /// Nothing for a spectator.
    pub(super) player: Option<PlayerId>,
    /// Whether `step` already knows that player.
    pub(super) returning: bool,
    pub(super) hello: &'a Hello,
    /// The tick of a world that it already has from this room.
    pub(super) have: Option<Tick>,
}

/// The mode's part of a welcome.
pub(super) struct Admission {
    pub(super) start: Start,
    /// The most ticks from one update to the next while nothing holds them up.
    pub(super) spacing: u16,
}

/// One way to keep clients in step with the simulation.
pub(super) trait Replication<G: Game>: Send + Sync {
    /// Takes on a client. The room puts the welcome before whatever this sends.
    fn admit(&mut self, cx: &mut Context<G>, joiner: Joiner) -> Admission;

    /// Forgets a connection that has ended.
    fn remove(&mut self, now: Instant, connection: ConnectionId, may_return: bool);

    /// Takes the acknowledgement in a client's datagram.
    fn acknowledge(&mut self, cx: &mut Context<G>, from: ConnectionId, datagram: &ClientDatagram);

    /// A client's world differs from the server's at `tick`. Returns whether that is news.
    fn handle_desync(
        &mut self,
        cx: &mut Context<G>,
        from: ConnectionId,
        tick: Tick,
    ) -> Result<bool, Reason>;

    /// Takes the result of a job that it started.
    fn handle_encoded(&mut self, cx: &mut Context<G>, result: EncodedSnapshot);

    /// Checks a client's progress against the clock. An error is the reason to drop it, and a
    /// silent client always gets one.
    fn check_timeouts(
        &mut self,
        cx: &mut Context<G>,
        connection: ConnectionId,
        activity: Activity,
    ) -> Result<(), Reason>;

    /// Sends the tick that has just run. It had this encoded frame, and was due at `deadline`.
    fn send_tick(&mut self, cx: &mut Context<G>, frame: &Bytes, deadline: Instant);

    /// No tick has run for a while: tells each client that the room is still there.
    fn send_heartbeats(&mut self, cx: &mut Context<G>);

    /// Reliably sends a client all that it lacks up to the present tick, since no other may follow.
    /// Calling it again sends nothing twice.
    fn flush(&mut self, cx: &mut Context<G>, connection: ConnectionId);

    /// By how many ticks a client that follows the room trails it, beyond [`HEALTHY_LAG`].
    fn lag(&self, cx: &Context<G>, connection: ConnectionId) -> u64;

    /// The most ticks by which what a client drew can trail the room when its input arrives.
    fn longest_view_delay(&self, _connection: ConnectionId) -> u64 {
        0
    }

    /// When a client's objects were refreshed, if a budget may defer them and the game rewinds.
    fn refreshes(&self, _connection: ConnectionId) -> Option<Arc<RefreshLog>> {
        None
    }
}
