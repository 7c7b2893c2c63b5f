//! What a view costs follows what it shows, and views of one replica can be made at once.

use std::any::Any;
use std::collections::VecDeque;

use allocation_counter::measure;
use snapshot_core::replication::{Replica, View, ViewEncoder, ViewState};
use snapshot_core::{Interest, List, Rng, World};

use super::Client;
use super::nearby::{Mote, mote};
use crate::game::Terrain;

#[test]
fn a_viewer_s_memory_is_counted_and_does_not_grow_with_the_world() {
    for size in [2_000, 200_000] {
        let (mut world, mut replica) = (World::new(), Replica::new());
        let all = Vec::from_iter((0..size).map(|_| world.spawn(mote([0.0; 3]))));
        let (mut view, mut states) = (View::new(None), VecDeque::<ViewState>::new());
        let mut allocated = 0;
        for tick in 0..30 {
            let shown = Vec::from_iter(all.iter().skip(tick / 10).step_by(size / 250).copied());
            shown.iter().step_by(10).for_each(|&it| world[it].at[0] += 1.0);
            replica.update(&world, tick as u64);
            let show = |interest: &mut Interest| shown.iter().for_each(|&it| interest.show(it));
            let memory = measure(|| {
                states.push_front(view.update(&replica, &mut ViewEncoder::default(), show));
                states.truncate(16);
            });
            allocated += memory.bytes_current;
        }
        let older = states.iter().skip(1).zip(&states).map(|(old, new)| old.memory_beyond(new));
        let counted = (view.memory() + older.sum::<usize>()) as i64;
        assert!(allocated < 160 << 10, "{allocated}");
        assert!((counted - allocated).abs() < allocated / 5, "{counted} {allocated}");
    }
}

#[test]
fn a_view_of_everything_allocates_for_what_changed() {
    let (mut world, mut replica, mut view) = (World::new(), Replica::new(), View::new(None));
    let motes = Vec::from_iter((0..50_000).map(|_| world.spawn(mote([0.0; 3]))));
    let tiles = List::from_items(0..200_000, &mut world);
    let (terrain, encoder) = (world.spawn(Terrain(tiles)), &mut ViewEncoder::default());
    let (mut client, mut last) = (Client::new(), ViewState::default());
    for tick in 0..4 {
        let (objects, heap) = world.split();
        objects[motes[999 * tick]].at[0] += 1.0;
        objects[terrain].0.set(999 * tick, 7, heap);
        let memory = measure(|| {
            replica.update(&world, tick as u64);
            last = view.update(&replica, encoder, |interest| interest.show_all::<dyn Any>());
        });
        assert!(tick < 2 || memory.bytes_total < 16 << 10, "{memory:?}");
        client.receive(&last, encoder);
    }
}

#[test]
fn a_large_view_shrinks_and_grows_again() {
    let (mut world, mut replica, mut view) = (World::new(), Replica::new(), View::new(None));
    let (terrain, encoder) = (world.spawn(Terrain(List::new())), &mut ViewEncoder::default());
    let (mut client, rng) = (Client::new(), &mut Rng::new(1));
    // These are around the ends of pages, and of groups of pages.
    for (tick, len) in (0..).zip([4_097, 4_096, 9_300, 4_608, 4_609, 9_216, 0, 4_100]) {
        let motes = world.handles::<Mote>();
        motes.iter().skip(len).for_each(|&it| _ = world.despawn(it));
        (motes.len()..len).for_each(|at| _ = world.spawn(mote([at as f32, tick as f32, 0.0])));
        let (objects, heap) = world.split();
        objects[terrain].0.resize(4 * len, tick, heap);
        replica.update(&world, tick.into());
        client.base(rng);
        client.receive(&view.update(&replica, encoder, |it| it.show_all::<dyn Any>()), encoder);
        let seen = client.world();
        assert_eq!(seen[terrain].0.as_slice(seen), world[terrain].0.as_slice(&world));
        assert_eq!(seen.count::<Mote>(), len);
        assert!(world.iter::<Mote>().all(|(handle, it)| seen[handle].at == it.at));
    }
}

#[test]
fn views_on_several_threads_give_the_same_bytes() {
    let (mut world, mut replica) = (World::new(), Replica::new());
    (0..500).for_each(|at| _ = world.spawn(mote([at as f32, 0.0, 0.0])));
    replica.update(&world, 0);
    let encode = || {
        let (area, encoder) =
            (snapshot_core::Area::around([9.0, 0.0], 99.0), &mut ViewEncoder::default());
        let state = View::new(None).update(&replica, encoder, |it| it.show_near::<Mote>(area));
        encoder.encode(&ViewState::default(), &state)
    };
    let deltas = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(encode)).map(|it| it.join().unwrap())
    });
    assert!(deltas[0].len() > 30 && deltas.iter().all(|delta| *delta == deltas[0]));
}
