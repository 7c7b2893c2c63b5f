//! What a room tells `step` about itself, and what it does when `step` asks.

use std::time::Instant;

use sync_protocol::wire::{Control, Frame, Request};
use sync_protocol::{Cause, Game, Reason};

use super::Room;
use crate::room::output::Output;

impl<G: Game> Room<G> {
    /// Adds who lags to a frame that the seats have settled.
    pub(super) fn note_lagging(&mut self, now: Instant, frame: &mut Frame) {
        let lagging = self.lags(now).into_iter().map(|(player, _)| player);
        frame.context.lagging = lagging.filter(|&player| frame.input(player).is_some()).collect();
        frame.context.lagging.sort();
    }

    /// Acts on the last step's requests, and returns its controls for `remove_unwelcome`.
    pub(super) fn take_requests(&mut self, now: Instant) -> Result<Vec<Control>, Reason> {
        let mut controls = Vec::new();
        for request in std::mem::take(&mut self.simulation.requests) {
            match request {
                Request::Checkpoint => self.outputs.push_back(Output::Checkpoint),
                Request::Post(post) => self.outputs.push_back(Output::Post(post)),
                Request::Control(control) => {
                    self.state.apply(&control);
                    controls.push(control);
                }
                Request::Finish(result) => self.state.finish::<G>(&result).map_err(|error| {
                    Reason::new(Cause::RoomClosed, format!("it cannot finish: {error}"))
                })?,
            }
        }
        if self.is_finished() {
            self.begin_finish(now);
        }
        Ok(controls)
    }

    /// Sends away those whom a step has kicked, banned or locked out. They must have its tick by now.
    pub(super) fn remove_unwelcome(&mut self, now: Instant, controls: Vec<Control>) {
        if controls.is_empty() {
            return;
        }
        for control in controls {
            match control {
                Control::Kick(player, reason) => _ = self.remove_player(now, player, reason),
                Control::Ban(account) => {
                    let is_theirs = |it: &Option<_>| it.as_ref() == Some(&account);
                    let watching = self.connections.iter().filter(|it| is_theirs(&it.1.account));
                    for connection in Vec::from_iter(watching.map(|(&id, _)| id)) {
                        self.disconnect(now, connection, Cause::Banned.into());
                    }
                }
                _ => {}
            }
        }
        if let Err(locked) = self.state.check_open() {
            for player in self.seats.unannounced() {
                self.remove_player(now, player, locked.clone());
            }
        }
    }
}
