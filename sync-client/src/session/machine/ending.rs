//! A connection that the server ends on purpose: the session plays every tick that ran, and only then
//! acts on the reason.

use std::mem::replace;

use sync_protocol::wire::{Goodbye, decode_accepted};
use sync_protocol::{Cause, Game};
use web_time::Instant;

use super::{Phase, Session};
use crate::Notice;
use crate::session::output::Output;

impl<G: Game> Session<G> {
    pub(super) fn read_goodbye(&mut self, now: Instant, goodbye: Goodbye) {
        self.out.outputs.push_back(Output::Close(goodbye.reason.clone()));
        match replace(&mut self.phase, Phase::Closed(Cause::Closed.into())) {
            // A player who is leaving may no longer poll, and has nothing more to see.
            Phase::Joined(connection) if self.leaving.is_none() => {
                self.phase = Phase::PlayingOut(connection, goodbye)
            }
            _ => self.obey(now, goodbye),
        }
    }

    pub(super) fn play_out(&mut self, now: Instant, in_budget: &mut dyn FnMut() -> bool) {
        let Self { phase: Phase::PlayingOut(connection, goodbye), replica, config, out, .. } = self
        else {
            return;
        };
        // A client that will reconnect keeps its prediction, so that the view does not jump back.
        let (rewind, outputs) = (!goodbye.reason.cause().is_transient(), out.outputs.len());
        let played = connection.play_out(replica.mode_mut(), (config, in_budget), rewind, out);
        // There is no connection left to report a desync on.
        out.outputs.truncate(outputs);
        if played.unwrap_or(true) && !replica.is_loading() {
            let goodbye = goodbye.clone();
            self.obey(now, goodbye);
        }
    }

    pub(super) fn obey(&mut self, now: Instant, Goodbye { tick, reason, result }: Goodbye) {
        let fell_short = self.epoch.is_some() && self.replica.mode().have() < Some(tick);
        if fell_short && !reason.cause().is_transient() {
            self.out.report_missed_events(true);
        }
        self.retry_or_close(now, reason);
        let result = result.and_then(|bytes| decode_accepted(&bytes).ok());
        self.out.notices.extend(result.map(|result| Notice::Finished { tick, result }));
    }
}
