//! Commands, kept until the server says that they have run.

use std::collections::VecDeque;

use bytes::Bytes;
use sync_protocol::limits::{MAX_PENDING_COMMAND_BYTES, MAX_PENDING_COMMANDS};
use sync_protocol::wire::ClientMessage;
use sync_protocol::{Reason, WireError};

/// Why a command was not taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// It is too large, or does not go through serde.
    #[error(transparent)]
    Encode(#[from] WireError),
    /// Too many have not run yet. Try again after a later poll.
    #[error("{commands} commands of {bytes} bytes have not run yet")]
    #[non_exhaustive]
    Full {
        /// How many, of at most [`MAX_PENDING_COMMANDS`].
        commands: usize,
        /// Their size, of at most [`MAX_PENDING_COMMAND_BYTES`].
        bytes: usize,
    },
    /// Only players send commands.
    #[error("a spectator cannot send commands")]
    Spectator,
    /// The client has stopped or is leaving.
    #[error("the client has stopped: {0}")]
    Closed(Reason),
}

#[derive(Default)]
pub(super) struct Commands {
    pending: VecDeque<Bytes>,
    bytes: usize,
    /// The number of the first pending one.
    first: u64,
    /// How many of them have been sent.
    sent: usize,
}

impl Commands {
    pub(super) fn len(&self) -> usize {
        self.pending.len()
    }

    pub(super) fn push(&mut self, command: Bytes) -> Result<(), SendError> {
        if self.pending.len() == MAX_PENDING_COMMANDS
            || self.bytes + command.len() > MAX_PENDING_COMMAND_BYTES
        {
            return Err(SendError::Full { commands: self.pending.len(), bytes: self.bytes });
        }
        self.bytes += command.len();
        self.pending.push_back(command);
        Ok(())
    }

    /// Goes on from the number that the server expects, so that none is lost or repeated. After a
    /// restart, the earlier numbers are those of the last process.
    pub(super) fn resume(&mut self, received: u64, run: u64) {
        self.sent = received.saturating_sub(self.first).min(self.sent as u64) as usize;
        self.first = received - self.sent as u64;
        self.have_run(run);
    }

    pub(super) fn have_run(&mut self, count: u64) {
        let done = count.saturating_sub(self.first).min(self.sent as u64) as usize;
        self.bytes -= self.pending.drain(..done).map(|command| command.len()).sum::<usize>();
        self.first = self.first.wrapping_add(done as u64);
        self.sent -= done;
    }

    pub(super) fn next_unsent(&mut self) -> Option<ClientMessage> {
        let command = self.pending.get(self.sent)?.clone();
        let number = self.first.wrapping_add(self.sent as u64);
        self.sent += 1;
        Some(ClientMessage::Command(number, command))
    }
}
