//! When a session connects again, and when it stops: after a failure, and when the player leaves.

use sync_protocol::wire::{ClientMessage, Hello, Role};
use sync_protocol::{Cause, Game, Reason};
use web_time::Instant;

use super::{Phase, Session};
use crate::Notice;
use crate::limits::{LEAVE_TIMEOUT, QUICK_LEAVE_TIMEOUT};
use crate::session::output::Output;

impl<G: Game> Session<G> {
    /// Gives up the seat after the commands so far. The session then closes with [`Cause::Left`].
    /// Without a connection it makes one to say so, for up to [`LEAVE_TIMEOUT`], or for
    /// [`QUICK_LEAVE_TIMEOUT`] if it was never let in.
    pub fn leave(&mut self, now: Instant) {
        if self.leaving.is_some() {
            return;
        }
        let patience = if self.epoch.is_some() { LEAVE_TIMEOUT } else { QUICK_LEAVE_TIMEOUT };
        self.leaving = Some(now + patience);
        match &mut self.phase {
            Phase::Joined(_) => self.send(&ClientMessage::Leave),
            Phase::PlayingOut(_, goodbye) => {
                let goodbye = goodbye.clone();
                self.obey(now, goodbye);
            }
            _ if self.config.role == Role::Spectate => self.disconnect(now, Cause::Left.into()),
            Phase::Waiting(until) => *until = now,
            _ => {}
        }
    }

    /// Whether a player has left, and the server has not yet answered or said goodbye.
    pub(crate) fn is_leaving(&self) -> bool {
        let plays = self.config.role != Role::Spectate;
        plays
            && self.leaving.is_some()
            && !matches!(self.phase, Phase::PlayingOut(..) | Phase::Closed(_))
    }

    /// Ends the connection, or notes that it has ended or could not be made. If the cause is
    /// transient, the session tries again.
    pub fn disconnect(&mut self, now: Instant, reason: Reason) {
        match self.phase {
            Phase::PlayingOut(..) | Phase::Closed(_) => return,
            // The goodbye with the result was lost. The room repeats it to whoever connects.
            Phase::Joined(_) if reason.cause() == Cause::Finished => {
                return self.disconnect(now, Reason::new(Cause::Closed, reason));
            }
            Phase::Waiting(_) => {}
            _ => self.out.outputs.push_back(Output::Close(reason.clone())),
        }
        self.retry_or_close(now, reason);
    }

    pub(super) fn retry_or_close(&mut self, now: Instant, reason: Reason) {
        self.replica.interrupt(&mut self.out);
        if reason.cause() == Cause::Moved {
            self.backoff.hurry();
        }
        // A game that is seldom polled falls behind however fast it steps, and may yet come back.
        let was_hidden = reason.cause() == Cause::TooSlow && self.backoff.is_polled_seldom(now);
        self.wants_snapshot |= was_hidden;
        let retry = self.backoff.failed(now, self.config.give_up_after);
        self.phase = match retry.filter(|_| reason.cause().is_transient() || was_hidden) {
            None if self.leaving.is_some() => Phase::Closed(Cause::Left.into()),
            Some(at) => {
                self.out.notices.push(Notice::Reconnecting { reason });
                Phase::Waiting(at)
            }
            None => Phase::Closed(reason),
        };
    }

    pub(super) fn connect(&mut self, now: Instant) {
        if let Role::Join(token) = self.config.role
            && self.leaving.is_some()
            && self.commands.len() == 0
        {
            // There may be a seat to give up, and there is no reason to ask for a new one.
            self.config.role = Role::Resume(token);
        }
        let mut hello = Hello {
            build: self.build.clone(),
            room: self.config.room.clone(),
            name: self.config.name.clone(),
            role: self.config.role,
            attempt: self.next_attempt,
            credentials: self.config.credentials.clone(),
            have: self.epoch.zip(self.replica.mode().have()).filter(|_| !self.wants_snapshot),
            send_rate: self.config.send_rate,
        };
        if self.epoch.is_some() && !hello.is_reconnecting() {
            hello.build = hello.build.returning();
        }
        self.next_attempt.number += 1;
        self.out.outputs.push_back(Output::Connect(hello.encode()));
        self.phase = Phase::Joining { since: now, terms: None, snapshot: None };
    }
}
