//! Sequences of safe calls, right and wrong, of three bytes each.
//!
//! They run twice, and the second time every world is reloaded or copied between the calls. Both
//! runs must end alike, and a mirror, a projection and a view must follow all the way.
#![no_main]

use std::any::Any;
use std::mem::{replace, swap, take};
use std::panic::{self, AssertUnwindSafe};

use snapshot_core::replication::{Replica, View, ViewEncoder, ViewState};
use snapshot_core::{
    DeltaCodec, Deque, Handle, Image, Interest, List, Map, Objects, Owned, Projection, Set,
    Snapshot, Text, Timers, Watcher, World,
};
use snapshot_fuzz::{LIMIT, reload};

#[derive(Snapshot, Default)]
struct Node {
    #[snapshot(quantize = 0.5)]
    x: f32,
    name: Text,
    bytes: List<u8>,
    flags: List<bool>,
    nothings: List<()>,
    children: List<Node>,
    queue: Deque<Text>,
    by_name: Map<Text, Node>,
    numbers: Set<u8>,
    timers: Timers<Text>,
    owned: Option<Owned<Node>>,
    #[snapshot(server_only)]
    secrets: List<Node>,
}

/// Its alignment differs from a node's.
#[derive(Snapshot)]
#[repr(align(64))]
struct Wide(u8, List<u128>);

#[derive(Default)]
struct Run {
    worlds: [World; 2],
    images: [Option<Image>; 2],
    /// Values that no world holds. Their containers may be stale, shared or another world's.
    loose: [Node; 2],
}

/// Unwinds without the panic hook, which would end the fuzzer.
fn fail_if(condition: bool) {
    if condition {
        panic::resume_unwind(Box::new(()));
    }
}

fn word(number: u8) -> String {
    format!("{:é<1$}", number % 16, usize::from(number / 16))
}

impl Run {
    fn call(&mut self, [call, which, number]: [u8; 3]) {
        let Self { worlds: [world, other], images, loose: [node, spare] } = self;
        let all = world.handles::<Node>();
        let handle = all.get(usize::from(which) % all.len().max(1)).copied().unwrap_or_default();
        let image = &mut images[usize::from(which % 2)];
        match call % 64 {
            0 => _ = world.spawn(take(node)),
            1 => _ = world.despawn(handle),
            2 => *node = world.take(handle).unwrap_or_default(),
            3 => *node = world.clone().take(handle).unwrap_or_default(),
            4 => world.get_mut(handle).into_iter().for_each(|it| swap(it, node)),
            5 => swap(node, spare),
            6 => swap(world, other),
            7 => swap(world.split().1, other.split().1),
            8 => swap::<Objects>(world, other),
            9 => world.snapshot_into(image.get_or_insert_with(|| other.snapshot())),
            10 => image.iter().for_each(|image| world.restore(image)),
            11 => world.clone_from(other),
            12 => world.collect_now(),
            13 => world.collect(),
            14 => _ = world.spawn_copy(handle),
            15 => _ = other.spawn_copy_from(world, handle),
            16 => *spare = world.deep_clone_from(other, node),
            17 => node.owned = Some(Owned::new(take(spare), world)),
            18 => _ = world.split().0.spawn(take(node), other.split().1),
            19 => _ = world.split().0.despawn(handle, other.split().1),
            20 => world.set_size_limit(u64::from(number).pow(2).min(LIMIT)),
            21 => {
                let list = List::from_items([u128::MAX; 3], world);
                world.spawn(Wide(number, list));
            }
            22 => _ = world.single_handle::<Wide>().map(|wide| world.despawn(wide)),
            23..=39 => change(node, spare, (call % 64 + which % 2 * 17 - 23, number), world),
            _ => {
                let (objects, heap) = world.split();
                if let Some(object) = objects.get_mut(handle) {
                    change(object, node, (call % 64 - 40 + call / 128 * 10, number), heap);
                }
            }
        }
    }
}

fn change(
    node: &mut Node,
    spare: &mut Node,
    (call, number): (u8, u8),
    heap: &mut impl snapshot_core::HeapMut,
) {
    let (index, word) = (usize::from(number % 8), word(number));
    match call {
        0 => node.name.push_str(&word, heap),
        1 => node.name.set(&word, heap),
        2 => node.bytes.resize(usize::from(number) * 9, number, heap),
        3 => {
            node.flags.extend((0..number).inspect(|it| fail_if(*it == 200)).map(|it| it < 9), heap)
        }
        4 => node.nothings.resize(number.into(), (), heap),
        5 => node.children.push(take(spare), heap),
        6 => *spare = node.children.pop(heap).unwrap_or_default(),
        7 => node.children.truncate(index, heap),
        8 => {
            _ = node.children.with(index, heap, |child, heap| {
                change(child, spare, (number / 8, number / 2), heap);
                fail_if(number % 3 == 0);
            });
        }
        9 => node.children.retain(heap, |child, heap| {
            fail_if(child.name.len(heap) == index);
            child.name.is_empty(heap)
        }),
        10 => node.queue.push_front(Text::new(&word, heap), heap),
        11 => node.queue.push_back(take(&mut spare.name), heap),
        12 => spare.name = node.queue.pop_front(heap).unwrap_or_default(),
        13 => spare.name = node.queue.remove(index, heap).unwrap_or_default(),
        14 => _ = node.by_name.insert(Text::new(&word, heap), Node::default(), heap),
        15 => _ = node.by_name.insert(take(&mut spare.name), take(spare), heap),
        16 => *spare = node.by_name.remove(word.as_str(), heap).unwrap_or_default(),
        17 => {
            _ = node.by_name.with(word.as_str(), heap, |child, heap| {
                change(child, spare, (number / 8, number / 2), heap);
                fail_if(number % 3 == 0);
            });
        }
        18 => node.by_name.retain(heap, |key, _, heap| key.len(heap) > index),
        19 => (0..number).for_each(|key| _ = node.numbers.insert(key, heap)),
        20 => (0..number).step_by(3).for_each(|key| _ = node.numbers.remove(&key, heap)),
        21 => _ = node.timers.schedule(number.into(), Text::new(&word, heap), heap),
        22 => spare.name = node.timers.pop_due(number.into(), heap).unwrap_or_default(),
        23 => node.secrets.push(take(spare), heap),
        24 => swap(&mut node.secrets, &mut spare.children),
        25 => swap(&mut node.name, &mut spare.name),
        26 => swap(&mut node.owned, &mut spare.owned),
        27 => swap(&mut node.by_name, &mut spare.by_name),
        28 => heap.discard(take(spare)),
        29 => node.x = f32::from_bits(u32::from(number) << 23 | 12_345),
        30 => node.bytes.get_mut(usize::from(number) * 7, heap).into_iter().for_each(|it| *it ^= 1),
        31 => node.children.iter_mut(heap).for_each(|child| *spare = replace(child, take(spare))),
        32 => _ = node.name.pop(heap),
        _ => node.by_name.clear(heap),
    }
}

/// More would make each input slow, and reach little else.
const MAX_CALLS: usize = 64;

fn run(calls: &[[u8; 3]], mut between: impl FnMut(&mut World, [u8; 3])) -> [u64; 2] {
    let mut run = Run::default();
    run.worlds.iter_mut().for_each(|world| world.set_size_limit(LIMIT));
    for &call in calls {
        _ = panic::catch_unwind(AssertUnwindSafe(|| run.call(call)));
        between(&mut run.worlds[0], call);
    }
    run.worlds.map(|mut world| reload(&mut world).checksum().to_bits())
}

/// Passing the size limit is documented to panic. Any other panic is a find.
fn allow_the_size_limit() {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !info.payload_as_str().is_some_and(|message| message.contains("size limit")) {
            hook(info);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: allow_the_size_limit(), |data: &[u8]| {
    let calls = data[..data.len().min(3 * MAX_CALLS)].as_chunks().0;
    let (mut base, mut mirror, mut codec) = (World::new(), World::new(), DeltaCodec::new());
    let (mut projection, mut watcher) = (Projection::new(), Watcher::new());
    let (mut replica, mut view, mut encoder) = (Replica::new(), View::new(None), ViewEncoder::default());
    let (mut state, mut client) = (ViewState::default(), World::new());
    let straight = run(calls, |world, [call, which, _]| {
        if call & 64 != 0 {
            let delta = codec.encode(&mut base, world);
            codec.apply(&mut mirror, &delta).unwrap();
            assert_eq!(mirror.checksum(), world.checksum());
            base.clone_from(world);
            let visible = |it: Handle<dyn Any>| !(it.to_bits() + u64::from(which)).is_multiple_of(3);
            _ = (projection.update_visible(world, visible), watcher.look(world));
            replica.update(world, 0);
            let show = |interest: &mut Interest| match which % 2 {
                0 => interest.show_all::<dyn Any>(),
                _ => interest.show_where(visible),
            };
            let next = match which % 4 {
                0 | 1 => view.update(&replica, &mut encoder, show),
                _ => view.update_within(&replica, &mut encoder, &state, show, |it| it.fill(0)),
            };
            codec.apply(&mut client, &encoder.encode(&state, &next)).unwrap();
            state = next;
        }
    });
    reload(&mut projection.world().clone());
    _ = (reload(&mut mirror).verify(), snapshot_core::diff(&base, &mirror));
    let mut spare = World::new();
    let moved = run(calls, |world, [_, _, number]| match number % 8 {
        0 => *world = reload(world),
        _ => {
            spare.clone_from(world);
            swap(world, &mut spare);
        }
    });
    assert_eq!(straight, moved);
});
