//! Each view's projection of the world, and the states of it that some client may still build on.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use snapshot_core::{Checksum, DeltaCodec, Projection, World};
use sync_protocol::wire::ViewKey;
use sync_protocol::{Game, Sight, Tick};

use crate::limits::{MAX_KEPT_STATE_BYTES, MAX_SPARE_STATES};

/// One view at one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StateId {
    pub(super) tick: Tick,
    pub(super) view: ViewKey,
}

#[derive(Default)]
struct View {
    projection: Projection,
    /// The checksum of the newest state, and the first tick since which it has not changed.
    steady: Option<(Checksum, Tick)>,
    /// Old states. Overwriting one costs only what has changed since.
    spare: Vec<World>,
}

#[derive(Default)]
pub(super) struct Views {
    views: BTreeMap<ViewKey, View>,
    states: BTreeMap<StateId, World>,
    /// The deltas of this tick, by base and result.
    deltas: BTreeMap<[StateId; 2], Bytes>,
    codec: DeltaCodec,
}

const KEPT: &str = "a state is kept while a client may build on it";

impl Views {
    /// Makes the state of this tick, unless a client with the same view already has.
    pub(super) fn capture<G: Game>(&mut self, id: StateId, sight: &mut Sight<G>, world: &World) {
        self.states.entry(id).or_insert_with(|| {
            let view = self.views.entry(id.view).or_default();
            let mut state = view.spare.pop().unwrap_or_default();
            state.clone_from(sight.project(world, &mut view.projection));
            let checksum = state.checksum();
            view.steady.take_if(|(last, _)| *last != checksum);
            view.steady.get_or_insert((checksum, id.tick));
            state
        });
    }

    /// Whether the view was already at rest before `old`, and still is at the newest state.
    pub(super) fn rests_since(&self, old: StateId) -> bool {
        let steady = self.views.get(&old.view).and_then(|view| view.steady);
        steady.is_some_and(|(_, since)| since < old.tick)
    }

    pub(super) fn world(&mut self, id: StateId) -> &mut World {
        self.states.get_mut(&id).expect(KEPT)
    }

    /// Encodes once for all who ask in this tick.
    pub(super) fn delta(&mut self, base: StateId, result: StateId) -> Bytes {
        let encode = || {
            let mut world = self.states.remove(&result).expect(KEPT);
            let delta = self.codec.encode(self.states.get_mut(&base).expect(KEPT), &mut world);
            self.states.insert(result, world);
            delta.into()
        };
        self.deltas.entry([base, result]).or_insert_with(encode).clone()
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.states.values().map(World::packed_size).sum::<u64>() > MAX_KEPT_STATE_BYTES
    }

    /// Ends a tick. A view goes with its last state.
    pub(super) fn retain(&mut self, needed: &BTreeSet<StateId>) {
        self.deltas.clear();
        let viewed: BTreeSet<_> = needed.iter().map(|id| id.view).collect();
        self.views.retain(|key, _| viewed.contains(key));
        for (id, state) in self.states.extract_if(.., |id, _| !needed.contains(id)) {
            match self.views.get_mut(&id.view) {
                Some(view) if view.spare.len() < MAX_SPARE_STATES => view.spare.push(state),
                _ => {}
            }
        }
    }
}
