//! The core without a room: sparse views of one replica, and a dense projection for each viewer.

use std::collections::VecDeque;
use std::hint::black_box;

use cpu_time::ThreadTime;
use snapshot_core::replication::{Replica, View, ViewEncoder, ViewState};
use snapshot_core::{DeltaCodec, Handle, Projection, World};

use crate::zone::{Cost, ROUND_TRIP, Replicator, Unit, Zone, avatar};

/// The first viewer's client. Each delta is from the state of a round trip before.
struct Client(VecDeque<World>, DeltaCodec);

impl Client {
    fn new() -> Self {
        Self(vec![World::new(); ROUND_TRIP].into(), DeltaCodec::new())
    }

    fn receive(&mut self, delta: &[u8], zone: &Zone) {
        let mut world = self.0.pop_front().expect("the ring is full");
        self.1.apply(&mut world, delta).expect("the delta applies");
        zone.assert_seen(world.as_slice::<Unit>().iter().map(|unit| unit.position));
        self.0.push_back(world);
    }
}

/// One way to make the deltas of a tick.
pub trait Viewers {
    fn follow(&mut self, _world: &World) {}

    fn delta(&mut self, viewer: usize, eyes: &Unit, world: &World) -> Vec<u8>;
}

pub struct CoreOnly<V> {
    zone: Zone,
    world: World,
    handles: Vec<Handle<Unit>>,
    viewers: (V, usize),
    client: Client,
}

impl<V: Viewers> CoreOnly<V> {
    pub fn new(size: usize, count: usize, viewers: fn(usize) -> V) -> Self {
        let zone = Zone::new(size);
        let (world, handles) = zone.to_world();
        Self { zone, world, handles, viewers: (viewers(count), count), client: Client::new() }
    }
}

impl<V: Viewers> Replicator for CoreOnly<V> {
    fn tick(&mut self) -> Cost {
        let Self { zone, world, handles, viewers: (viewers, count), client } = self;
        zone.step_in(world, handles);
        let start = ThreadTime::now();
        viewers.follow(world);
        let mut delta = |viewer| {
            let eyes = &world[handles[avatar(viewer)]];
            black_box(zone.hits.iter().filter(|hit| eyes.is_near(hit.0)).count());
            viewers.delta(viewer, eyes, world)
        };
        let first = delta(0);
        let bytes = first.len() + (1..*count).map(|it| black_box(delta(it)).len()).sum::<usize>();
        let cost = Cost { bytes, time: start.elapsed() };
        client.receive(&first, zone);
        cost
    }
}

pub struct Views(Replica, ViewEncoder, Vec<(View, VecDeque<ViewState>)>);

impl Views {
    pub fn new(count: usize) -> Self {
        let viewer = |_| (View::new(None), vec![ViewState::default(); ROUND_TRIP].into());
        Self(Replica::new(), ViewEncoder::default(), (0..count).map(viewer).collect())
    }
}

impl Viewers for Views {
    fn follow(&mut self, world: &World) {
        self.0.update(world, 0);
    }

    fn delta(&mut self, viewer: usize, eyes: &Unit, _: &World) -> Vec<u8> {
        let (Self(replica, encoder, viewers), area) = (self, eyes.area());
        let (view, states) = &mut viewers[viewer];
        let state = view.update(replica, encoder, |interest| interest.show_near::<Unit>(area));
        let delta = encoder.encode(&states.pop_front().expect("the ring is full"), &state);
        states.push_back(state);
        delta
    }
}

/// What the first release's room did for each viewer of `Sight::objects`.
pub struct Projections(DeltaCodec, Vec<(Projection, VecDeque<World>)>);

impl Projections {
    pub fn new(count: usize) -> Self {
        let viewer = |_| (Projection::new(), vec![World::new(); ROUND_TRIP + 1].into());
        Self(DeltaCodec::new(), (0..count).map(viewer).collect())
    }
}

impl Viewers for Projections {
    fn delta(&mut self, viewer: usize, eyes: &Unit, world: &World) -> Vec<u8> {
        let (projection, states) = &mut self.1[viewer];
        let mut state = states.pop_front().expect("the ring is full");
        state.clone_from(projection.update_visible(world, is_in_sight(world, *eyes)));
        let delta = self.0.encode(&mut states[0], &mut state);
        states.push_back(state);
        delta
    }
}

/// The predicate of a game that was written for `Sight::objects`.
pub fn is_in_sight(world: &World, eyes: Unit) -> impl FnMut(Handle<dyn std::any::Any>) -> bool {
    move |object| world.downcast::<Unit>(object).is_some_and(|it| eyes.is_near(world[it].position))
}
