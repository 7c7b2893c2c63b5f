//! Letting clients in.

use std::time::Instant;

use sync_protocol::wire::{Hello, Protocol, Role, ServerMessage, Terms, Welcome};
use sync_protocol::{Cause, Game, PlayerId, Reason, Speed};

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
        self.hold_clock_if_still(now);
        if self.closed.is_none()
            && let Err(reason) = self.check_secrets(true)
        {
            self.abort(reason);
        }
        match self.find_place(now, &request) {
            Ok(player) => {
                self.welcome(now, connection, player, &request);
                if self.is_finished() {
                    self.disconnect(now, connection, Cause::Finished.into());
                }
            }
            Err(reason) => {
                if reason.cause() == Cause::Finished && request.hello.protocol() >= Protocol::V2 {
                    self.send_goodbye(connection, &reason);
                }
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

    fn find_place(
        &mut self,
        now: Instant,
        request: &JoinRequest,
    ) -> Result<Option<PlayerId>, Reason> {
        self.check_entry(request)?;
        let (hello, account) = (&request.hello, request.account());
        let (Role::Join(token) | Role::Resume(token)) = &hello.role else {
            let limit = self.config.max_spectators;
            if self.spectator_count() >= limit {
                return Err(Reason::new(Cause::RoomFull, format!("it takes {limit} spectators")));
            }
            return Ok(None);
        };
        let player = match (self.seats.find(token, account), hello.role) {
            (Some((player, seat)), _) => seat.check(hello.attempt).map(|()| player)?,
            (None, Role::Join(_)) => {
                self.state.check_open()?;
                self.seats.add::<G>(now, hello.name.clone(), self.config.seats_for::<G>())?
            }
            (None, _) => {
                let detail = "it is wrong, or its seat was given up";
                return Err(Reason::new(Cause::UnknownToken, detail));
            }
        };
        self.seats.claim(player, hello.role, account).map(|()| Some(player))
    }

    /// Refuses a client that may neither play nor watch.
    fn check_entry(&self, request: &JoinRequest) -> Result<(), Reason> {
        if let Some(reason) = &self.closed {
            return Err(reason.clone());
        }
        if self.finish.announce_by.is_some() {
            return Err(Reason::new(Cause::Unavailable, "its result is being stored"));
        }
        if self.config.min_speed < Speed::NORMAL && request.hello.protocol() < Protocol::V2 {
            let detail = "the room changes its speed, which needs a later build of the client";
            return Err(Reason::new(Cause::Incompatible, detail));
        }
        // A client that was away as the match ended comes in for the ticks that it missed.
        let Hello { role, have, .. } = request.hello;
        let was_away = !matches!(role, Role::Join(_)) && have.is_some_and(|it| it.0 == self.epoch);
        match self.state.check_visitor(request.account()) {
            Err(reason) if reason.cause() == Cause::Finished && was_away => Ok(()),
            verdict => verdict,
        }
    }

    /// Closes the connection that has a seat, for a client that has come to take it.
    fn replace(&mut self, now: Instant, player: PlayerId, session: u64) {
        let Some(seat) = self.seats.get_mut(player) else { return };
        let (Some(old), is_reconnect) = (seat.connection(), seat.has_session(session)) else {
            return;
        };
        let reason = Reason::from(Cause::Replaced);
        // A client that reconnects no longer reads its old connection.
        if !is_reconnect {
            self.say_goodbye(now, old, &reason);
        }
        self.disconnect(now, old, reason);
    }

    fn welcome(
        &mut self,
        now: Instant,
        to: ConnectionId,
        player: Option<PlayerId>,
        request: &JoinRequest,
    ) {
        let hello = &request.hello;
        if let Some(player) = player {
            self.replace(now, player, hello.attempt.session);
        }
        let (mut returning, mut commands_received, mut commands_run) = (false, 0, 0);
        if let Some(seat) = player.and_then(|player| self.seats.get_mut(player)) {
            returning = seat.attach(to, hello.attempt);
            (commands_received, commands_run) = (seat.commands.received(), seat.commands.receipt());
        }
        let (mode, epoch) = (self.config.mode_for::<G>(), self.epoch);
        let have = hello.have.and_then(|(of, tick)| (of == epoch).then_some(tick));
        let connection = Connection::new(player, request, now);
        if connection.protocol > Protocol::V1 {
            let silence = self.config.timeouts.longest_silence();
            let terms = ServerMessage::Terms(Terms { protocol: connection.protocol, silence });
            self.outputs.push_back(Output::Message(to, terms.encode()));
        }
        let first_output = self.outputs.len();
        let (replication, mut cx) = self.replication(now);
        let Admission { start, spacing } =
            replication.admit(&mut cx, Joiner { connection: to, player, returning, hello, have });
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
        self.send_pace(to);
        self.check_sight(player);
    }
}
