//! This player's inputs, until the server has used them.

use std::collections::BTreeMap;

use bytes::Bytes;
use sync_protocol::limits::{MAX_INPUT_LEAD, MAX_INPUTS_PER_DATAGRAM};
use sync_protocol::wire::{Claim, Protocol, encode_input};
use sync_protocol::{Payload, PlayerId, Tick, WireError};

/// What the clock says about inputs that leave now.
#[derive(Clone, Copy)]
pub(super) struct InputSchedule {
    /// The newest tick whose input should have left.
    pub(super) due: Tick,
    /// The newest tick that they would reach with less than the whole loss margin to spare.
    pub(super) risky: Tick,
    /// The newest tick that they would reach with less than half of it to spare, or not at all.
    pub(super) too_late: Tick,
}

/// How far the player's inputs have come.
#[derive(Clone, Copy)]
pub(super) struct InputReceipt {
    /// The newest tick that the server is known to have confirmed.
    pub(super) closed: Tick,
    /// The newest tick whose input is known to have been in time. No earlier one can still count.
    pub(super) used: Tick,
    /// The newest tick that the view will not predict again.
    pub(super) shown: Tick,
}

/// The inputs of one connection. An input never changes once it has been taken.
pub(super) struct Inputs {
    pub(super) player: PlayerId,
    by_tick: BTreeMap<Tick, Bytes>,
    /// What was on screen for each, if the server is to be told.
    claims: BTreeMap<Tick, Claim>,
    /// The ticks of the first and of the newest.
    span: Option<(Tick, Tick)>,
}

impl Inputs {
    pub(super) fn new(player: PlayerId) -> Self {
        Self { player, by_tick: BTreeMap::new(), claims: BTreeMap::new(), span: None }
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

    /// Those up to a tick, oldest first.
    pub(super) fn through(&self, tick: Tick) -> impl DoubleEndedIterator<Item = (Tick, &Bytes)> {
        self.by_tick.range(..=tick).map(|(&tick, input)| (tick, input))
    }

    /// Asks the game for each tick that is due and can still arrive in time. A game hands a tap to
    /// the first tick that asks, so asking for a hopeless one would lose it. Returns whether there
    /// was any.
    pub(super) fn take<I: Payload>(
        &mut self,
        schedule: InputSchedule,
        closed: Tick,
        claim: Option<Claim>,
        mut input: impl FnMut(Tick) -> I,
    ) -> Result<bool, WireError> {
        let due = schedule.due.min(closed + MAX_INPUT_LEAD);
        let mut done = self.newest().unwrap_or(due.back(1));
        if done < schedule.too_late {
            done = done.max(schedule.risky.min(due.back(1)));
        }
        let done = done.max(closed).max(due.back(MAX_INPUTS_PER_DATAGRAM as u64));
        for tick in (1..=due.since(done)).map(|ahead| done + ahead) {
            self.by_tick.insert(tick, encode_input(&input(tick))?);
            self.claims.extend(claim.map(|claim| (tick, claim)));
            self.span = Some((self.first().unwrap_or(tick), tick));
        }
        Ok(due > done)
    }

    /// The inputs to send, for consecutive ticks and newest first. `received` is the tick that the
    /// datagram acknowledges.
    pub(super) fn to_send(&self, protocol: Protocol, received: Tick, used: Tick) -> Vec<Bytes> {
        let Some(newest) = self.newest().filter(|&newest| newest >= received) else {
            return Vec::new();
        };
        let after = |tick: Tick| {
            let count = newest.since(tick).min(MAX_INPUTS_PER_DATAGRAM as u64);
            (0..count).map(|age| self.get(newest.back(age)).cloned())
        };
        if protocol == Protocol::V1 {
            return after(received).map_while(|input| input).collect();
        }
        // An input that missed its tick is still sent, since the game may merge it into a later one.
        let mut inputs = Vec::from_iter(after(used));
        while inputs.pop_if(|input| input.is_none()).is_some() {}
        inputs.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// The claims of the newest `count` ticks, newest first, or none if the newest has none. A tick
    /// without one claims the newest state that it can.
    pub(super) fn claims(&self, count: usize) -> Vec<Claim> {
        let Some(newest) = self.newest().filter(|newest| self.claims.contains_key(newest)) else {
            return Vec::new();
        };
        let claim = |tick| self.claims.get(&tick).copied().unwrap_or(Claim::at(tick));
        (0..count as u64).map(|age| claim(newest.back(age))).collect()
    }

    /// Forgets the inputs that neither the server nor the view has any more use for.
    pub(super) fn forget(&mut self, receipt: InputReceipt) {
        let expired = receipt.closed.back(MAX_INPUTS_PER_DATAGRAM as u64);
        let through = receipt.shown.min(receipt.used.max(expired));
        self.by_tick.retain(|&at, _| at > through);
        self.claims.retain(|&at, _| at > through);
    }
}
