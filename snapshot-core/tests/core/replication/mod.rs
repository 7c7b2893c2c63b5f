//! Views of a replica: what they show, what they hide, and what they cost.

mod budgets;
mod costs;
mod dense;
mod guild;
mod nearby;
mod owners;
mod secrecy;

use std::collections::VecDeque;

use snapshot_core::replication::{ViewEncoder, ViewState};
use snapshot_core::{DeltaCodec, Rng, World};

use crate::support::{below, reloaded};

/// The far end of a link, with the last few states and the worlds that it made of them.
struct Client {
    states: VecDeque<(ViewState, World)>,
    codec: DeltaCodec,
}

impl Client {
    fn new() -> Self {
        Self { states: [(ViewState::default(), World::new())].into(), codec: DeltaCodec::new() }
    }

    /// Forgets some of the older states, as acknowledgements would, and returns the oldest left.
    fn base(&mut self, rng: &mut Rng) -> ViewState {
        self.states.drain(..below(self.states.len(), rng) * below(2, rng));
        self.states[0].0.clone()
    }

    /// Applies the delta from the base, which checks the checksum, and returns it.
    fn receive(&mut self, state: &ViewState, encoder: &mut ViewEncoder) -> Vec<u8> {
        let ((base, old), mut new) = (&mut self.states[0], World::new());
        let delta = encoder.encode(base, state);
        self.codec.apply_into(old, &delta, &mut new).unwrap();
        assert_eq!((new.checksum(), new.packed_size()), (state.checksum(), state.packed_size()));
        self.states.push_back((state.clone(), new));
        delta
    }

    /// Starts again from a snapshot, and returns it.
    fn rejoin(&mut self, state: &ViewState) -> Vec<u8> {
        let mut world = reloaded(&state.to_world());
        assert_eq!(world.checksum(), state.checksum());
        let snapshot = world.to_bytes();
        self.states = [(state.clone(), world)].into();
        snapshot
    }

    fn world(&self) -> &World {
        &self.states.back().unwrap().1
    }
}
