//! What a session asks of its driver, and tells its game.

use std::collections::VecDeque;

use bytes::Bytes;
use sync_protocol::{Game, Reason};

use super::load::LoadJob;
use crate::{Notice, Stats};

/// Work for the driver, in order. It is exhaustive on purpose: a driver can ignore none of it.
#[derive(Debug)]
pub enum Output<G: Game> {
    /// Open a connection, and send this as its first message.
    Connect(Bytes),
    /// Send this reliably, after the messages before it.
    Message(Bytes),
    /// Send this once. It may be lost, repeated or overtaken.
    Datagram(Bytes),
    /// Close the connection with this reason, and pass on nothing more from it.
    Close(Reason),
    /// Run this off the game's thread, and pass the result to
    /// [`Session::handle_loaded`](super::Session::handle_loaded).
    Load(LoadJob<G>),
}

/// Where the parts of a session leave their results.
pub(super) struct Results<G: Game> {
    pub(super) outputs: VecDeque<Output<G>>,
    pub(super) notices: Vec<Notice<G::Event>>,
    pub(super) stats: Stats,
}

impl<G: Game> Results<G> {
    pub(super) fn new() -> Self {
        Self { outputs: VecDeque::new(), notices: Vec::new(), stats: Stats::default() }
    }

    /// Tells the game that it has missed events, unless this poll already does.
    pub(super) fn report_missed_events(&mut self, reliable: bool) {
        let covers = |notice: &_| matches!(notice, &Notice::EventsMissed { reliable: told } if told >= reliable);
        if !self.notices.iter().rev().any(covers) {
            self.notices.push(Notice::EventsMissed { reliable });
        }
    }
}
