//! The jitter buffer: checked states, and the two of them between which the present lies.

use std::collections::BTreeMap;

use bytes::Bytes;
use snapshot_core::{Changes, Checksum, DeltaCodec, DeltaError, World};
use sync_protocol::Tick;
use sync_protocol::wire::{Receipt, StateNotes};

use super::transitions::Transitions;
use crate::View;
use crate::deferred::Deferred;
use crate::limits::{MAX_BUFFERED_STATE_BYTES, MAX_BUFFERED_STATES, MAX_SPARE_STATES};

struct State {
    world: World,
    checksum: Checksum,
    /// It equals the state before it. The server sends such states less often, so the wait for the
    /// next one says nothing about the network.
    at_rest: bool,
    /// Those of the states since its baseline, until it is shown.
    notes: Option<Vec<StateNotes>>,
}

pub(super) struct JitterBuffer {
    by_tick: BTreeMap<Tick, State>,
    /// The newest baseline that the server has used. It never goes back to an older one.
    baseline: Tick,
    previous: Tick,
    current: Tick,
    blend: f32,
    /// The tick that the blend has reached.
    reached: Tick,
    /// Old states. Overwriting one costs only what has changed since.
    spare: Vec<World>,
    codec: DeltaCodec,
    deferred: Deferred,
    transitions: Transitions,
}

impl JitterBuffer {
    pub(super) fn new(tick: Tick, mut world: World, spare: Vec<World>, size_limit: u64) -> Self {
        let state = State { checksum: world.checksum(), world, at_rest: true, notes: None };
        let (by_tick, codec) =
            (BTreeMap::from([(tick, state)]), DeltaCodec::new().size_limit(size_limit));
        Self {
            by_tick,
            baseline: tick,
            previous: tick,
            current: tick,
            blend: 1.0,
            reached: tick,
            spare,
            codec,
            deferred: Deferred::default(),
            transitions: Transitions::after_snapshot(),
        }
    }

    pub(super) fn newest(&self) -> Tick {
        self.by_tick.last_key_value().map_or(self.current, |(&tick, _)| tick)
    }

    /// The newer of the two that are shown. A state up to it comes too late.
    pub(super) fn current(&self) -> Tick {
        self.current
    }

    pub(super) fn reached(&self) -> Tick {
        self.reached
    }

    pub(super) fn contains(&self, tick: Tick) -> bool {
        self.by_tick.contains_key(&tick)
    }

    pub(super) fn is_at_rest(&self) -> bool {
        self.by_tick[&self.newest()].at_rest
    }

    /// Makes the gap to the next state count as a rest, since a new connection is its cause.
    pub(super) fn pause(&mut self) {
        self.by_tick.values_mut().for_each(|state| state.at_rest = true);
    }

    pub(super) fn view(&self) -> View<'_> {
        let (world, newest) = (|tick| &self.by_tick[&tick].world, self.newest());
        let [previous, current] = [self.previous, self.current].map(|tick| (tick, world(tick)));
        View {
            confirmed_tick: newest,
            confirmed: world(newest),
            deferred: Some(&self.deferred),
            ..View::between(previous, current, self.blend)
        }
    }

    /// Adds the state that a delta leads to, if that has the server's checksum.
    pub(super) fn apply(
        &mut self,
        tick: Tick,
        baseline: Tick,
        bytes: Bytes,
    ) -> Result<(Checksum, Option<Receipt>), DeltaError> {
        let damaged = |error| DeltaError::Damaged(format!("its notes cannot be read: {error}"));
        let (receipt, bytes) = Receipt::split(tick, bytes).map_err(damaged)?;
        let (notes, delta) = StateNotes::split(tick, bytes).map_err(damaged)?;
        let from = self.by_tick.get_mut(&baseline).ok_or(DeltaError::WrongBase)?;
        let mut world = self.spare.pop().unwrap_or_default();
        self.codec.apply_into(&mut from.world, &delta, &mut world)?;
        let checksum = world.checksum();
        let before = self.by_tick.range(..tick).next_back();
        let at_rest = before.is_some_and(|(_, state)| state.checksum == checksum);
        self.by_tick.insert(tick, State { world, checksum, at_rest, notes });
        self.baseline = self.baseline.max(baseline);
        self.trim();
        Ok((checksum, receipt))
    }

    /// The tick from which the movement to `tick` is spread: that of the state before, unless the
    /// world rested for longer than states are usually apart.
    pub(super) fn start_of(&self, tick: Tick, spacing: u64) -> Tick {
        match self.by_tick.range(..tick).next_back() {
            Some((&before, state)) if state.at_rest => before.max(tick.back(spacing)),
            Some((&before, _)) => before,
            None => tick,
        }
    }

    /// Shows a moment, or the newest state if that is earlier. It never goes back.
    pub(super) fn show(&mut self, (tick, fraction): (Tick, f32), spacing: u64) {
        let later = self.by_tick.range((tick + 1).max(self.current)..).next();
        let next = later.map_or(self.newest(), |(&next, _)| next);
        while self.current < next {
            self.show_next(spacing);
        }
        let start = self.start_of(next, spacing);
        if tick >= start && next > start {
            let blend = (tick.since(start) as f32 + fraction) / next.since(start) as f32;
            self.blend = blend.clamp(self.blend, 1.0);
        }
        self.deferred
            .advance(start.get() as f64 + next.since(start) as f64 * f64::from(self.blend));
        self.reached = self.reached.max(next.min(tick + 1));
        self.trim();
    }

    /// Moves on by one state, and takes in what the server has noted since the one before.
    fn show_next(&mut self, spacing: u64) {
        let later = self.by_tick.range_mut(self.current + 1..).next();
        let (&next, state) = later.expect("the caller knows of a later state");
        let mut notes = state.notes.take();
        if let Some(notes) = &mut notes {
            notes.retain(|notes| notes.tick > self.current);
            self.transitions.note(notes);
        }
        (self.previous, self.current, self.blend) = (self.current, next, 0.0);
        let worlds = [self.previous, next].map(|tick| &self.by_tick[&tick].world);
        let ticks = [self.start_of(next, spacing), next];
        self.deferred.start(ticks, worlds, notes.as_deref().unwrap_or_default());
    }

    /// No state may follow, so no object must be left on its way to the last one.
    pub(super) fn finish_blends(&mut self) {
        self.deferred.finish();
    }

    pub(super) fn explain(&mut self, changes: &mut Changes, predicts: bool) {
        // A predicted object comes and goes with the newest state, before the view reaches that.
        let unshown = self.by_tick.range(self.current + 1..);
        let unshown = unshown.filter_map(|(_, state)| state.notes.as_deref());
        unshown.filter(|_| predicts).for_each(|notes| self.transitions.note(notes));
        self.transitions.explain(changes);
    }

    /// Drops what nothing needs any more, and then the oldest of the rest while there is too much.
    fn trim(&mut self) {
        let pinned = [self.baseline, self.previous, self.current, self.newest()];
        while let Some(&oldest) = self.by_tick.keys().find(|tick| !pinned.contains(tick)) {
            let bytes =
                || self.by_tick.values().map(|state| state.world.packed_size()).sum::<u64>();
            if oldest > self.baseline.min(self.current)
                && self.by_tick.len() <= MAX_BUFFERED_STATES
                && bytes() <= MAX_BUFFERED_STATE_BYTES
            {
                break;
            }
            let dropped = self.by_tick.remove(&oldest).map(|state| state.world);
            self.spare.extend(dropped.filter(|_| self.spare.len() < MAX_SPARE_STATES));
        }
    }
}
