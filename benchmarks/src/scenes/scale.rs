//! Work that should cost what changed, in large containers against small ones.

use rand::RngExt;
use snapshot_core::{
    BitSet, Grid, Heap, List, PriorityQueue, Rng, Snapshot, SortedMap, Watcher, World,
};

use crate::race::Race;
use crate::report::{Report, Target};

const SMALL: usize = 65_536;
const ROUNDS: usize = 100;

#[derive(Snapshot, Default)]
struct Large {
    list: List<u32>,
    map: SortedMap<u32, u32>,
    queue: PriorityQueue<u32>,
    grid: Grid<u32>,
    bits: BitSet,
}

pub(super) fn run(size: usize, report: &mut Report) {
    let mut race = Race::default();
    for size in [size, SMALL] {
        let (mut world, mut watcher, mut rng) = (World::new(), Watcher::new(), Rng::new(1));
        let list = List::from_items(0..size as u32, &mut world);
        let large = world.spawn(Large { list, ..Large::default() });
        watcher.look(&world);
        race.add(format!("{size} elements"), move |clock| {
            clock.time(|| {
                for _ in 0..ROUNDS {
                    let at = rng.random_range(0..size);
                    world.with(large, |it, heap| it.list.get_mut(at, heap).map(|it| *it += 1));
                    watcher.look(&world);
                    assert!(watcher.changed_elements(&world[large].list).eq([at]));
                }
            });
        });
    }
    report.duel("100 looks after a write", &race.run(), Target::Within(2.0));

    let mut race = Race::default();
    for size in [size, SMALL] {
        let (mut world, mut rng) = (World::new(), Rng::new(1));
        let large = filled(size as u32, world.split().1);
        let (large, image) = (world.spawn(large), world.snapshot());
        race.add(format!("{size} elements"), move |clock| {
            clock.time(|| {
                for _ in 0..ROUNDS {
                    world
                        .with(large, |it, heap| change(it, rng.random_range(0..size as u32), heap));
                    world.restore(&image);
                }
            });
        });
    }
    let times = race.run();
    report.show("100 rollbacks of a change to each", &times);
}

fn filled(size: u32, heap: &mut Heap) -> Large {
    Large {
        list: List::new(),
        map: SortedMap::from_items((0..size).map(|key| (2 * key, 0)), heap),
        queue: PriorityQueue::from_items((0..size).rev(), heap),
        grid: Grid::filled(256, size / 256, 0, heap),
        bits: BitSet::from_items([size], heap),
    }
}

fn change(large: &mut Large, number: u32, heap: &mut Heap) {
    large.map.insert(2 * number + 1, 0, heap);
    large.queue.push(number, heap);
    _ = large.queue.pop(heap);
    large
        .grid
        .get_mut((number as i32 % 256, number as i32 / 256), heap)
        .into_iter()
        .for_each(|it| *it += 1);
    large.bits.insert(number, heap);
}
