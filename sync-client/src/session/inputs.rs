//! This player's inputs for the ticks that are not confirmed yet.

use std::collections::BTreeMap;

use bytes::Bytes;
use sync_protocol::limits::{MAX_INPUT_LEAD, MAX_INPUTS_PER_DATAGRAM};
use sync_protocol::wire::encode_input;
use sync_protocol::{Payload, PlayerId, Tick, WireError};

/// The inputs of one connection. An input never changes once it has been taken.
pub(super) struct Inputs {
    pub(super) player: PlayerId,
    by_tick: BTreeMap<Tick, Bytes>,
    /// The ticks of the first and of the newest.
    span: Option<(Tick, Tick)>,
}

impl Inputs {
    pub(super) fn new(player: PlayerId) -> Self {
        Self { player, by_tick: BTreeMap::new(), span: None }
    }

    pub(super) fn first(&self) -> Option<Tick> {
        self.span.map(|(first, _)| first)
    }

    pub(super) fn newest(&self) -> Option<Tick> {
        self.span.map(|(_, newest)| newest)
    }

    pub(super) fn get(&self, tick: Tick) -> Option<&Bytes> {
        self.by_tick.get(&tick)
    }

    /// Asks the game for each tick up to `due` that the server can still use. Returns whether there
    /// was any.
    pub(super) fn take<I: Payload>(
        &mut self,
        due: Tick,
        confirmed: Tick,
        mut input: impl FnMut(Tick) -> I,
    ) -> Result<bool, WireError> {
        let due = due.min(confirmed + MAX_INPUT_LEAD);
        let done = self.newest().unwrap_or(due.back(1));
        let done = done.max(confirmed).max(due.back(MAX_INPUTS_PER_DATAGRAM as u64));
        for tick in (1..=due.since(done)).map(|ahead| done + ahead) {
            self.by_tick.insert(tick, encode_input(&input(tick))?);
            self.span = Some((self.first().unwrap_or(tick), tick));
        }
        Ok(due > done)
    }

    /// The inputs for consecutive ticks after `acknowledged`, newest first.
    pub(super) fn unacknowledged(&self, acknowledged: Tick) -> Vec<Bytes> {
        let newest = self.newest().unwrap_or(acknowledged);
        let count = newest.since(acknowledged).min(MAX_INPUTS_PER_DATAGRAM as u64);
        (0..count).map_while(|age| self.get(newest.back(age)).cloned()).collect()
    }

    pub(super) fn forget_through(&mut self, tick: Tick) {
        self.by_tick.retain(|&at, _| at > tick);
    }
}
