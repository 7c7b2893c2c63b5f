//! Each view's projection of the world, and the states of it that some client may still build on.
//!
//! The tick thread refreshes projections and old copies, which costs what has changed. A join's job
//! makes the new ones, so a large world holds up no tick.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use snapshot_core::{Checksum, DeltaCodec, Projection, World};
use sync_protocol::wire::{Frame, Keyframe, ViewKey};
use sync_protocol::{Game, PlayerId, Sight, Tick};

use crate::limits::{MAX_KEPT_STATE_BYTES, MAX_QUICK_COPY_BYTES, MAX_SPARE_STATES};
use crate::room::simulation::{Simulation, WorldImage};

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

/// Encodes the snapshot of a view.
pub(super) struct ViewJob {
    id: StateId,
    source: Source,
    /// The most spare copies to make, and the most bytes in them.
    spare: (usize, u64),
}

enum Source {
    /// A copy of the state.
    State(Box<World>),
    /// The room's world, for a view that nobody has yet.
    World(WorldImage, Option<PlayerId>),
}

/// What a [`ViewJob`] leaves for the room.
pub(super) struct Prepared {
    pub(super) id: StateId,
    /// A new view's projection, whose state is then the last of the copies.
    projection: Option<Projection>,
    copies: Vec<World>,
}

impl ViewJob {
    pub(super) fn run<G: Game>(self, game: &G) -> (Bytes, Prepared) {
        let Self { id, source, spare: (count, bytes) } = self;
        let (mut state, projection) = match source {
            Source::State(state) => (*state, None),
            Source::World(image, player) => {
                let (world, mut projection) = (image.world(), Projection::new());
                (
                    game.sight(world, player).project(world, &mut projection).clone(),
                    Some(projection),
                )
            }
        };
        // The frame is empty, since other players' inputs are hidden too.
        let frame = Frame { tick: id.tick, ..Frame::default() };
        let snapshot = Keyframe::encode(&frame, state.checksum(), &state);
        let count = match state.packed_size() {
            ..=MAX_QUICK_COPY_BYTES => 0,
            size => count.min((bytes / size) as usize),
        };
        (snapshot, Prepared { id, projection, copies: vec![state; count + 1] })
    }
}

#[derive(Default)]
pub(super) struct Views {
    views: BTreeMap<ViewKey, View>,
    states: BTreeMap<StateId, World>,
    /// The deltas of this tick, by baseline and result.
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

    /// Begins the snapshot of this tick's state. Call it after all of the tick's captures.
    pub(super) fn start_job<G: Game>(
        &mut self,
        id: StateId,
        player: Option<PlayerId>,
        room: &mut Simulation<G>,
    ) -> ViewJob {
        let bytes = MAX_KEPT_STATE_BYTES.saturating_sub(self.state_bytes() + self.spare_bytes());
        if !self.views.contains_key(&id.view) {
            let source = Source::World(room.image(), player);
            return ViewJob { id, source, spare: (MAX_SPARE_STATES, bytes) };
        }
        self.capture(id, &mut room.game.sight(&room.world, player), &room.world);
        let spare = &mut self.views.entry(id.view).or_default().spare;
        let mut copy = spare.pop().unwrap_or_default();
        copy.clone_from(&self.states[&id]);
        let spare = (MAX_SPARE_STATES.saturating_sub(spare.len() + 1), bytes);
        ViewJob { id, source: Source::State(copy.into()), spare }
    }

    pub(super) fn finish_job(&mut self, Prepared { id, projection, mut copies }: Prepared) {
        if let Some(projection) = projection {
            self.states.extend(copies.pop().map(|state| (id, state)));
            // A client may have moved to this view meanwhile.
            self.views.entry(id.view).or_insert_with(|| View { projection, ..View::default() });
        }
        if let Some(view) = self.views.get_mut(&id.view) {
            view.spare.extend(copies);
        }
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
        self.state_bytes() > MAX_KEPT_STATE_BYTES
    }

    fn state_bytes(&self) -> u64 {
        self.states.values().map(World::packed_size).sum()
    }

    fn spare_bytes(&self) -> u64 {
        self.views.values().flat_map(|view| &view.spare).map(World::packed_size).sum()
    }

    /// Ends a tick. A view goes with its last state.
    pub(super) fn retain(&mut self, needed: &BTreeSet<StateId>) {
        self.deltas.clear();
        let viewed: BTreeSet<_> = needed.iter().map(|id| id.view).collect();
        self.views.retain(|key, _| viewed.contains(key));
        for (id, state) in self.states.extract_if(.., |id, _| !needed.contains(id)) {
            if let Some(view) = self.views.get_mut(&id.view) {
                view.spare.push(state);
            }
        }
        // Freeing a large spare that is soon made again would hold up a tick each time.
        let is_tight = self.spare_bytes() > MAX_KEPT_STATE_BYTES;
        for view in self.views.values_mut() {
            view.spare.truncate(if is_tight { 1 } else { MAX_SPARE_STATES });
        }
    }
}
