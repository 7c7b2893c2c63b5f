//! A room: connections, seats and the world, driven by a clock.

mod admit;
mod durable;
mod tick;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use snapshot_core::World;
use sync_protocol::limits::MAX_INPUT_LEAD;
use sync_protocol::wire::{ClientDatagram, ClientMessage, Epoch, Frame, encode_command};
use sync_protocol::{Cause, Game, Mode, PlayerId, Reason, Tick};

use super::clock::Clock;
use super::job::{SnapshotJob, Work};
use super::keyframes::Still;
use super::lockstep::Lockstep;
use super::mirror::Mirror;
use super::output::{ConnectionId, Output};
use super::peer::Peer;
use super::seats::Seats;
use crate::{RoomConfig, RoomEvent};

/// What a room starts from.
#[must_use]
pub struct Origin {
    world: World,
    epoch: Epoch,
    /// The frame that produced the world.
    frame: Frame,
    first_player: PlayerId,
}

impl Origin {
    /// A world at tick zero. The epoch must differ from that of any earlier room with this name,
    /// so that a returning client does not take the new ticks for the old; a random one will do.
    pub fn new(world: World, epoch: Epoch) -> Self {
        Self { world, epoch, frame: Frame::default(), first_player: PlayerId::new(0) }
    }

    /// Carries on from a world that has been played in: at this tick, with these numbers unused.
    pub fn continuing(self, tick: Tick, first_player: PlayerId) -> Self {
        Self { frame: Frame { tick, ..Frame::default() }, first_player, ..self }
    }
}

/// One running game. See the [module](super) for how to drive it.
pub struct Room<G: Game> {
    config: RoomConfig,
    epoch: Epoch,
    /// Starts with the first call that has a time, so that copying a large world makes no tick late.
    clock: Option<Clock>,
    lockstep: Lockstep<G>,
    /// Under state sync, this feeds the clients, and no frame leaves the room.
    mirror: Option<Mirror<G>>,
    seats: Seats,
    /// The last frame that was given to `step`. If that panicked, it is after the room's tick.
    attempted: Frame,
    peers: BTreeMap<ConnectionId, Peer>,
    outputs: VecDeque<Output<G>>,
    empty_since: Option<Instant>,
    closed: Option<Reason>,
}

impl<G: Game> Room<G> {
    /// Copies the world twice, which takes a while if it is large. The clock starts at the first
    /// join or [`handle_timeout`](Self::handle_timeout).
    pub fn new(game: Arc<G>, origin: Origin, config: RoomConfig) -> Self {
        Self {
            epoch: origin.epoch,
            clock: None,
            mirror: (config.mode_for::<G>() == Mode::State)
                .then(|| Mirror::new(game.clone(), &config)),
            lockstep: Lockstep::new(game, origin.world, origin.frame, &config),
            seats: Seats::new::<G>(origin.first_player),
            attempted: Frame::default(),
            peers: BTreeMap::new(),
            outputs: VecDeque::from([Output::Event(RoomEvent::Opened)]),
            empty_since: None,
            closed: None,
            config,
        }
    }

    /// The last confirmed tick.
    pub fn tick(&self) -> Tick {
        self.lockstep.frame.tick
    }

    /// The world at that tick.
    pub fn world(&self) -> &World {
        &self.lockstep.world
    }

    /// That world for another thread, at the cost of what has changed lately.
    pub fn still(&mut self) -> Still {
        self.lockstep.still()
    }

    /// Why the room has stopped, if it has. It then refuses everyone, and can be dropped.
    pub fn closed(&self) -> Option<&Reason> {
        self.closed.as_ref()
    }

    /// The next thing for the driver to do.
    pub fn poll_output(&mut self) -> Option<Output<G>> {
        self.outputs.pop_front().or_else(|| {
            let work = Work::Keyframe(self.lockstep.keyframes.take_job()?);
            Some(Output::Encode(SnapshotJob { game: self.lockstep.game.clone(), work }))
        })
    }

    /// Takes a datagram that arrived at `now`. A bad one closes its connection.
    pub fn handle_datagram(&mut self, now: Instant, connection: ConnectionId, bytes: Bytes) {
        if let Err(reason) = self.read_datagram(now, connection, bytes) {
            self.disconnect(now, connection, reason);
        }
    }

    /// Takes a message that follows the connection's first. A bad one closes the connection.
    pub fn handle_message(&mut self, now: Instant, connection: ConnectionId, bytes: Bytes) {
        if let Err(reason) = self.read_message(now, connection, bytes) {
            self.disconnect(now, connection, reason);
        }
    }

    /// Ends a connection, or notes that it has ended. Its seat is held, unless the cause is
    /// [`Cause::Left`] or [`Cause::Kicked`].
    pub fn disconnect(&mut self, now: Instant, connection: ConnectionId, reason: Reason) {
        let Some(Peer { player, .. }) = self.peers.remove(&connection) else { return };
        let may_return = !matches!(reason.cause(), Cause::Left | Cause::Kicked);
        match player.and_then(|player| self.seats.get_mut(player)) {
            Some(seat) if may_return => seat.vacate(now),
            Some(seat) => seat.leave(),
            None => {}
        }
        if let Some(mirror) = &mut self.mirror {
            mirror.remove(connection, may_return);
        }
        self.outputs.push_back(Output::Close(connection, reason.clone()));
        self.report(RoomEvent::Disconnected { player, reason });
    }

    /// Takes a player's seat away, connected or not. Returns whether there was one.
    pub fn kick(&mut self, now: Instant, player: PlayerId, why: &str) -> bool {
        let Some(seat) = self.seats.get_mut(player) else { return false };
        match seat.connection() {
            Some(connection) => self.disconnect(now, connection, Reason::new(Cause::Kicked, why)),
            None => seat.leave(),
        }
        true
    }

    /// Runs a command from the host at the next tick. Fails if it is too large or too many wait.
    pub fn command(&mut self, command: &G::Command) -> Result<(), Reason> {
        self.seats.host.push::<G>(encode_command(command)?)
    }

    /// Stops the room and tells every client why.
    pub fn close(&mut self, reason: Reason) {
        if self.closed.is_none() {
            for connection in std::mem::take(&mut self.peers).into_keys() {
                self.outputs.push_back(Output::Close(connection, reason.clone()));
            }
            self.closed = Some(reason.clone());
            self.report(RoomEvent::Closed { reason });
        }
    }

    fn report(&mut self, event: RoomEvent) {
        self.outputs.push_back(Output::Event(event));
    }

    fn read_datagram(
        &mut self,
        now: Instant,
        from: ConnectionId,
        bytes: Bytes,
    ) -> Result<(), Reason> {
        let tick = self.tick();
        let Some(peer) = self.peers.get_mut(&from) else { return Ok(()) };
        let datagram = ClientDatagram::decode(bytes)?;
        if datagram.received > tick {
            return Err(from_the_future("an acknowledgement", datagram.received, tick));
        }
        if datagram.newest_input > tick + MAX_INPUT_LEAD {
            return Err(from_the_future("an input", datagram.newest_input, tick));
        }
        peer.hear(now, &datagram)?;
        if let Some(mirror) = &mut self.mirror {
            mirror.hear(now, from, tick, &datagram);
        }
        match peer.player.and_then(|player| self.seats.get_mut(player)) {
            Some(seat) => seat.offer::<G>(datagram.newest_input, datagram.inputs),
            None if datagram.inputs.is_empty() => Ok(()),
            None => Err(Reason::new(Cause::Violation, "an input from a spectator")),
        }
    }

    fn read_message(
        &mut self,
        now: Instant,
        from: ConnectionId,
        bytes: Bytes,
    ) -> Result<(), Reason> {
        let room_tick = self.tick();
        let Some(peer) = self.peers.get_mut(&from) else { return Ok(()) };
        let player = peer.player;
        match ClientMessage::decode(bytes)? {
            ClientMessage::Command(number, command) => {
                let seat = player.and_then(|player| self.seats.get_mut(player));
                let unseated = || Reason::new(Cause::Violation, "a command from a spectator");
                let commands = &mut seat.ok_or_else(unseated)?.commands;
                if number != commands.received() {
                    let detail = format!("command {number} in place of {}", commands.received());
                    return Err(Reason::new(Cause::Violation, detail));
                }
                commands.push::<G>(command)
            }
            ClientMessage::Desync(tick) if tick > room_tick => {
                Err(from_the_future("a desync", tick, room_tick))
            }
            ClientMessage::Desync(tick) => {
                let is_news = match &mut self.mirror {
                    Some(mirror) => mirror.desync(from),
                    None => peer.desync(now, tick).map(|()| true)?,
                };
                if is_news {
                    self.report(RoomEvent::Desync { player, tick });
                }
                Ok(())
            }
            ClientMessage::Leave => Err(Cause::Left.into()),
        }
    }
}

fn from_the_future(what: &str, tick: Tick, now: Tick) -> Reason {
    Reason::new(Cause::Violation, format!("{what} for tick {tick}, with the room at tick {now}"))
}
