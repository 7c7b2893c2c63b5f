//! Letting clients in, and getting a world to them.

use std::time::Instant;

use sync_protocol::wire::{Hello, Role, ServerMessage, Start, Welcome};
use sync_protocol::{Cause, Game, PlayerId, Reason, Tick};

use super::Room;
use crate::room::job::EncodedSnapshot;
use crate::room::output::{ConnectionId, Output};
use crate::room::peer::{Peer, Phase};
use crate::{JoinRequest, RoomEvent};

impl<G: Game> Room<G> {
    /// Admits a connection, or closes it with the reason why not.
    pub fn handle_join(&mut self, now: Instant, connection: ConnectionId, request: JoinRequest) {
        self.start_clock(now);
        match self.find_place(now, &request.hello) {
            Ok(player) => self.welcome(now, connection, player, &request.hello),
            Err(reason) => {
                self.outputs.push_back(Output::Close(connection, reason.clone()));
                self.report(RoomEvent::Refused { reason });
            }
        }
    }

    /// Takes the result of an [`Output::Encode`] and sends it to all who wait for it.
    pub fn handle_encoded(&mut self, now: Instant, result: EncodedSnapshot) {
        let EncodedSnapshot { tick, ref bytes, view } = result;
        self.report(match bytes {
            Some(bytes) => RoomEvent::SnapshotEncoded { tick, bytes: bytes.len() },
            None => RoomEvent::Nondeterministic { tick },
        });
        if let (Some(mirror), Some(view), Some(bytes)) = (&mut self.mirror, view, bytes) {
            return mirror.deliver(now, *view, bytes, &mut self.outputs);
        }
        self.lockstep.keyframes.finish(tick, bytes.as_ref());
        let waiting = |peer: &Peer| matches!(peer.phase, Phase::Waiting(wanted) if wanted == tick);
        for (&connection, peer) in self.peers.iter_mut().filter(|(_, peer)| waiting(peer)) {
            peer.phase = match bytes {
                Some(bytes) => {
                    self.outputs.push_back(Output::Snapshot(connection, bytes.clone()));
                    Phase::loading(tick, bytes.len(), now)
                }
                None => Phase::Waiting(self.lockstep.request_snapshot(tick)),
            };
        }
        self.send_cached_snapshots(now);
    }

    fn find_place(&mut self, now: Instant, hello: &Hello) -> Result<Option<PlayerId>, Reason> {
        if let Some(reason) = &self.closed {
            return Err(reason.clone());
        }
        let (Role::Join(token) | Role::Resume(token)) = &hello.role else {
            let limit = self.config.max_spectators;
            if self.peers.values().filter(|peer| peer.player.is_none()).count() >= limit {
                return Err(Reason::new(Cause::RoomFull, format!("it takes {limit} spectators")));
            }
            return Ok(None);
        };
        match (self.seats.find(token), hello.role) {
            (Some((player, seat)), _) => seat.check(hello.attempt).map(|()| Some(player)),
            (None, Role::Join(_)) => self
                .seats
                .add::<G>(now, hello.name.clone(), token, self.config.max_players)
                .map(Some),
            (None, _) => {
                Err(Reason::new(Cause::UnknownToken, "it is wrong, or its seat was given up"))
            }
        }
    }

    fn welcome(&mut self, now: Instant, to: ConnectionId, player: Option<PlayerId>, hello: &Hello) {
        if let Some(old) = player.and_then(|player| self.seats.get_mut(player)?.connection()) {
            self.disconnect(now, old, Cause::Replaced.into());
        }
        let (mut returning, mut commands_received, mut commands_run) = (false, 0, 0);
        if let Some(seat) = player.and_then(|player| self.seats.get_mut(player)) {
            returning = seat.attach(to, hello.attempt);
            (commands_received, commands_run) = (seat.commands.received(), seat.commands.receipt());
        }
        let (mode, epoch, present) = (self.config.mode_for::<G>(), self.epoch, self.tick());
        let have = hello.have.and_then(|(of, tick)| (of == epoch).then_some(tick));
        let ((start, spacing), from, phase) = match (&mut self.mirror, have) {
            (Some(mirror), _) => {
                (mirror.admit((to, player), hello, have, present), present, Phase::Mirroring)
            }
            (None, Some(tick)) if self.lockstep.history.reaches(tick) => {
                ((Start::Resume, 1), tick, Phase::simulating(tick))
            }
            (None, _) => {
                let tick = self.lockstep.request_snapshot(Tick::ZERO);
                ((Start::Snapshot(tick), 1), tick, Phase::Waiting(tick))
            }
        };
        let mut peer = Peer::new(player, from, phase, now);
        let welcome = Welcome {
            mode,
            epoch,
            player,
            returning,
            commands_received,
            commands_run,
            start,
            spacing,
        };
        self.outputs.push_back(Output::Message(to, ServerMessage::Welcome(welcome).encode()));
        let backlog = peer.downlink.backlog(&self.lockstep.history);
        self.outputs.extend(backlog.into_iter().map(|message| Output::Message(to, message)));
        self.peers.insert(to, peer);
        self.send_cached_snapshots(now);
    }

    /// Arranges a snapshot for each desynced client whose turn it is.
    pub(super) fn heal(&mut self, now: Instant) {
        for peer in self.peers.values_mut() {
            let Some((tick, exact)) = peer.take_heal(now) else { continue };
            let lockstep = &mut self.lockstep;
            peer.phase = if exact && lockstep.keyframes.request_exact(tick, &lockstep.history) {
                Phase::Waiting(tick)
            } else {
                Phase::Waiting(lockstep.request_snapshot(tick))
            };
        }
        self.send_cached_snapshots(now);
    }

    fn send_cached_snapshots(&mut self, now: Instant) {
        for (&connection, peer) in &mut self.peers {
            if let Phase::Waiting(tick) = peer.phase
                && let Some(bytes) = self.lockstep.keyframes.encoded(tick)
            {
                self.outputs.push_back(Output::Snapshot(connection, bytes.clone()));
                peer.phase = Phase::loading(tick, bytes.len(), now);
            }
        }
    }
}
