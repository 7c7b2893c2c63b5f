//! Letting clients in.

use std::time::Instant;

use sync_protocol::wire::{Hello, Protocol, Role, ServerMessage, Terms, Welcome};
use sync_protocol::{Cause, Game, PlayerId, Reason};

use super::Room;
use crate::room::connection::Connection;
use crate::room::job::EncodedSnapshot;
use crate::room::output::{ConnectionId, Output};
use crate::room::replication::{Admission, Joiner};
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
        let tick = result.tick;
        self.report(match &result.bytes {
            Some(bytes) => RoomEvent::SnapshotEncoded { tick, bytes: bytes.len() },
            None => RoomEvent::Nondeterministic { tick },
        });
        if self.closed.is_none() {
            let (replication, mut cx) = self.replication(now);
            replication.handle_encoded(&mut cx, result);
        }
    }

    fn find_place(&mut self, now: Instant, hello: &Hello) -> Result<Option<PlayerId>, Reason> {
        if let Some(reason) = &self.closed {
            return Err(reason.clone());
        }
        let (Role::Join(token) | Role::Resume(token)) = &hello.role else {
            let limit = self.config.max_spectators;
            if self.spectator_count() >= limit {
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
        let (mode, epoch) = (self.config.mode_for::<G>(), self.epoch);
        let have = hello.have.and_then(|(of, tick)| (of == epoch).then_some(tick));
        let connection = Connection::new(player, hello.protocol(), now);
        if connection.protocol > Protocol::V1 {
            let silence = self.config.timeouts.longest_silence();
            let terms = ServerMessage::Terms(Terms { protocol: connection.protocol, silence });
            self.outputs.push_back(Output::Message(to, terms.encode()));
        }
        let first_output = self.outputs.len();
        let (replication, mut cx) = self.replication(now);
        let Admission { start, spacing } =
            replication.admit(&mut cx, Joiner { connection: to, player, hello, have });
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
        let welcome = Output::Message(to, ServerMessage::Welcome(welcome).encode());
        self.outputs.insert(first_output, welcome);
        self.connections.insert(to, connection);
    }
}
