//! The containers' methods against std's, the borrowing forms, and std's types as fields.

mod accessors;
mod bit_set;
mod borrowing;
mod bulk;
mod fields;
mod grid;
mod indexes;
mod maps;
mod order;
mod priority_queue;
mod sorted;
#[allow(dead_code, reason = "the other test program uses the rest")]
#[path = "../core/support.rs"]
mod support;
mod watcher;

use snapshot_core::{Heap, HeapMut, Rng, Snapshot, Text, Watcher, World};
use support::{assert_no_garbage, each_seed, relocate};

/// Changes an object and a model of it `rounds` times, in a world that is copied and reloaded on
/// the way. Nothing may be left unreachable, shared or lost.
fn against_model<T: Snapshot + Default, M: Default>(
    (seeds, rounds): (u64, usize),
    change: impl Fn(&mut T, &mut M, &mut Heap, &mut Rng),
) {
    each_seed(seeds, |rng| {
        let (mut world, mut spare, mut model) = (World::new(), World::new(), M::default());
        let holder = world.spawn(T::default());
        for _ in 0..rounds {
            world.with(holder, |object, heap| change(object, &mut model, heap, rng));
            relocate(&mut world, &mut spare, rng);
        }
        assert_no_garbage(&world);
        assert_eq!(world.verify(), []);
    });
}

/// The content of a text, which is freed.
fn consume(text: Text, heap: &mut Heap) -> String {
    let content = text.as_str(heap).to_owned();
    heap.discard(text);
    content
}

fn consume_all(texts: impl IntoIterator<Item = Text>, heap: &mut Heap) -> Vec<String> {
    texts.into_iter().map(|text| consume(text, heap)).collect()
}

/// A text for each number, which is in a block for every other one.
fn name(number: usize) -> String {
    format!("{number:0$}", 1 + number % 2 * 20)
}

/// The bytes of a delta for `change`, which shows how much of the world counts as changed.
fn delta_size(world: &mut World, change: impl FnOnce(&mut World)) -> usize {
    let mut base = world.clone();
    change(world);
    snapshot_core::DeltaCodec::new().encode(&mut base, world).len()
}

fn watching(world: &World) -> Watcher {
    let mut watcher = Watcher::new();
    watcher.look(world);
    watcher
}
