//! Hidden data is in no byte: two worlds that differ only in it give a viewer the same bytes.

use std::any::Any;

use rand::RngExt;
use snapshot_core::replication::{Choice, Replica, View, ViewEncoder};
use snapshot_core::{Interest, Owner, Rng, World};

use super::Client;
use super::guild::{Player, Thing, Viewer, seen, step};
use crate::support::{below, each_seed};

/// A room with one viewer.
struct Room {
    replica: Replica,
    view: View,
    encoder: ViewEncoder,
    client: Client,
    rng: Rng,
}

impl Room {
    fn new(viewer: Viewer, seed: u64) -> Self {
        let (replica, encoder, view) =
            (Replica::new(), ViewEncoder::default(), View::new(viewer.player.owner_id()));
        Self { replica, view, encoder, client: Client::new(), rng: Rng::new(seed) }
    }

    /// Returns all that the room could tell the client, or could decide by.
    fn send(&mut self, world: &World, tick: u64, viewer: Viewer, budget: Option<usize>) -> String {
        let Self { replica, view, encoder, client, rng } = self;
        replica.update(world, tick);
        let (base, mut offered) = (client.base(rng), String::new());
        let tell = |interest: &mut Interest| viewer.tell(world, interest);
        let state = match budget {
            None => view.update(replica, encoder, tell),
            Some(bytes) => view.update_within(replica, encoder, &base, tell, |it: &mut Choice| {
                offered = format!("{it:?}");
                it.fill(bytes);
            }),
        };
        let bytes = match below(20, rng) {
            0 => client.rejoin(&state),
            _ => client.receive(&state, encoder),
        };
        format!("{bytes:?} {offered} {:?} {:?}", state.transitions(), state.deferred())
    }
}

#[test]
fn a_viewer_gets_all_that_it_may_see_and_no_bit_of_the_rest() {
    each_seed(24, |rng| {
        let player = [None, Some(Player(0)), Some(Player(1))][below(3, rng)];
        let (mut viewer, seed) = (Viewer { player, salt: None }, rng.random());
        let [mut room, mut twin] = [(); 2].map(|()| Room::new(viewer, seed));
        let (mut world, mut budget, mut history) = (World::new(), None, Vec::new());
        for tick in 0..150 {
            match below(24, rng) {
                0 => viewer.salt = [None, Some(0), Some(1)][below(3, rng)],
                1 => budget = [None, Some(0), Some(120)][below(3, rng)],
                _ => step(&mut world, rng),
            }
            let sent = room.send(&world, tick, viewer, budget);
            assert_eq!(sent, twin.send(&viewer.scrambled(&world, rng), tick, viewer, budget));

            history.push(viewer.should_see(&world));
            let (state, shown) = room.client.states.back().unwrap();
            let allowed = &history[tick as usize];
            for (handle, description) in seen(shown) {
                assert!(allowed.contains_key(&handle));
                assert_eq!(description, history[state.tick_of(handle) as usize][&handle]);
            }
            assert!(budget.is_some() || shown.count::<dyn Any>() == allowed.len());
            for (handle, is_own) in viewer.may_see(&world) {
                let Some(thing): Option<&Thing> = shown.get(handle) else { continue };
                assert!(is_own || thing.gold == 0 && thing.bag.is_empty(shown));
                let mut items = thing.worn.iter(shown).chain(thing.bag.iter(shown));
                assert!(items.all(|item| shown.contains(item.handle())), "a link finds nothing");
            }
        }
    });
}
