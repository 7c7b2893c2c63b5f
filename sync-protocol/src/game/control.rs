//! What `step` may ask about its room, and what it may decide for it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use crate::base::{Account, PlayerId, Reason, Speed};

/// What a room tells one step beyond seats, inputs and commands.
///
/// A frame keeps only the accounts and the lag that its step asked about. So a game that asks
/// nothing pays nothing, and its frames stay those of protocol 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepContext {
    /// Whether the room is paused.
    pub paused: bool,
    /// Ordered by player.
    pub accounts: Vec<(PlayerId, Account)>,
    /// Who has fallen behind, in order.
    pub lagging: Vec<PlayerId>,
}

/// A context, and which parts of it have been read. Atomics keep a `Step` `Sync`.
pub(crate) struct TrackedContext {
    context: StepContext,
    accounts_read: Vec<AtomicBool>,
    lag_read: AtomicBool,
}

impl TrackedContext {
    pub(crate) fn new(context: StepContext) -> Self {
        let accounts_read = context.accounts.iter().map(|_| AtomicBool::new(false)).collect();
        Self { context, accounts_read, lag_read: AtomicBool::new(false) }
    }

    /// The context without the parts that nobody read.
    pub(crate) fn into_read(self) -> StepContext {
        let (mut context, mut read) = (self.context, self.accounts_read.into_iter());
        context.accounts.retain(|_| read.next().is_some_and(AtomicBool::into_inner));
        context.lagging.retain(|_| self.lag_read.load(Relaxed));
        context
    }

    pub(super) fn is_paused(&self) -> bool {
        self.context.paused
    }

    pub(super) fn read_lagging(&self) -> &[PlayerId] {
        self.lag_read.store(true, Relaxed);
        &self.context.lagging
    }

    pub(super) fn read_account(&self, player: PlayerId) -> Option<&Account> {
        let (account, read) = self.find_account(player)?;
        read.store(true, Relaxed);
        Some(account)
    }

    /// An account that `step` does not get to see, so that no frame needs it.
    pub(super) fn peek_account(&self, player: PlayerId) -> Option<&Account> {
        self.find_account(player).map(|(account, _)| account)
    }

    fn find_account(&self, player: PlayerId) -> Option<(&Account, &AtomicBool)> {
        let accounts = &self.context.accounts;
        let index = accounts.binary_search_by_key(&player, |&(player, _)| player).ok()?;
        Some((&accounts[index].1, &self.accounts_read[index]))
    }
}

/// What a step has decided for its room. It takes effect when the tick is over.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is named after its method of `Step`")]
pub enum Control {
    Kick(PlayerId, Reason),
    Ban(Account),
    Unban(Account),
    SetLocked(bool),
    SetPaused(bool),
    SetSpeed(Speed),
}
