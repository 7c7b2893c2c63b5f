//! The usual operations of the sorted map, the priority queue, the grid and the bit set.

use std::collections::{BTreeMap, BinaryHeap};
use std::hint::black_box;

use rand::RngExt;
use snapshot_core::{BitSet, Grid, Heap, PriorityQueue, Rng, SortedMap, World};

use crate::race::Race;
use crate::report::{Report, Target};

snapshot_core::register!(SortedMap<u32, u64>, PriorityQueue<(u32, u32)>);

/// How many operations a run has.
const COUNT: usize = 10_000;

/// A container in a world, and its peer.
struct Pair<Ours, Theirs> {
    world: World,
    ours: Ours,
    theirs: Theirs,
    peer: &'static str,
    /// Operations take random numbers below this.
    end: u32,
}

impl<Ours, Theirs> Pair<Ours, Theirs> {
    /// Both get the same numbers, fresh for each run, and must come to the same results.
    fn race(
        &mut self,
        (work, report): (&str, &mut Report),
        ours: impl Fn(&mut Ours, &[u32], &mut Heap) -> u64,
        theirs: impl Fn(&mut Theirs, &[u32]) -> u64,
    ) {
        let end = self.end;
        let numbers = |rng: &mut Rng| Vec::from_iter((0..COUNT).map(|_| rng.random_range(0..end)));
        let [(mut our_rng, mut our_sum), (mut their_rng, mut their_sum)] =
            [(); 2].map(|()| (Rng::new(7), 0));
        let mut race = Race::default();
        race.add("World", |clock| {
            let (numbers, heap) = (numbers(&mut our_rng), self.world.split().1);
            our_sum += clock.time(|| ours(black_box(&mut self.ours), &numbers, heap));
        });
        race.add(self.peer, |clock| {
            let numbers = numbers(&mut their_rng);
            their_sum += clock.time(|| theirs(black_box(&mut self.theirs), &numbers));
        });
        report.duel(work, &race.run(), Target::Within(1.5));
        assert_eq!(our_sum, their_sum, "{work}");
    }
}

#[inline(always)]
fn sum<T: Into<u64>>(numbers: &[u32], mut each: impl FnMut(u32) -> T) -> u64 {
    numbers.iter().map(|&number| each(number).into()).sum()
}

pub(super) fn run(size: usize, report: &mut Report) {
    sorted_map(size as u32, report);
    priority_queue(size as u32, report);
    grid(size.isqrt().next_power_of_two() as u32, report);
    bit_set(size as u32, report);
}

fn sorted_map(size: u32, report: &mut Report) {
    let (mut world, mut rng) = (World::new(), Rng::new(1));
    let (mut ours, mut theirs) = (SortedMap::new(), BTreeMap::new());
    while theirs.len() < size as usize {
        let key = rng.random_range(0..2 * size);
        assert_eq!(
            ours.insert(key, u64::from(key), &mut world),
            theirs.insert(key, u64::from(key))
        );
    }
    let mut pair = Pair { world, ours, theirs, peer: "BTreeMap", end: 2 * size };
    pair.race(
        ("SortedMap: get", report),
        |map, keys, heap| sum(keys, |key| map.get(&key, heap).map_or(0, |it| *it)),
        |map, keys| sum(keys, |key| map.get(&key).map_or(0, |it| *it)),
    );
    pair.race(
        ("SortedMap: remove or insert", report),
        |map, keys, heap| {
            sum(keys, |key| map.remove(&key, heap).or_else(|| map.insert(key, 1, heap)).is_some())
        },
        |map, keys| sum(keys, |key| map.remove(&key).or_else(|| map.insert(key, 1)).is_some()),
    );
    pair.race(
        ("SortedMap: range of 16", report),
        |map, keys, heap| {
            sum(keys, |key| map.range(key..key + 32, heap).map(|it| it.1).sum::<u64>())
        },
        |map, keys| sum(keys, |key| map.range(key..key + 32).map(|it| it.1).sum::<u64>()),
    );
    pair.race(
        ("SortedMap: iterate", report),
        |map, _, heap| map.values(heap).sum(),
        |map, _| map.values().sum(),
    );
}

fn priority_queue(size: u32, report: &mut Report) {
    let (mut world, mut rng) = (World::new(), Rng::new(1));
    let jobs = Vec::from_iter((0..size).map(|job| (u32::MAX - rng.random_range(0..size), job)));
    let ours = PriorityQueue::from_items(jobs.clone(), &mut world);
    let mut pair =
        Pair { world, ours, theirs: BinaryHeap::from(jobs), peer: "BinaryHeap", end: size };
    // Each job comes again a random time later.
    pair.race(
        ("PriorityQueue: pop and push", report),
        |queue, delays, heap| {
            sum(delays, |delay| {
                let (time, job) = queue.pop(heap).expect("it keeps its length");
                (queue.push((time - delay, job), heap), job).1
            })
        },
        |queue, delays| {
            sum(delays, |delay| {
                let (time, job) = queue.pop().expect("it keeps its length");
                (queue.push((time - delay, job)), job).1
            })
        },
    );
}

/// `side` is a power of two. The peer checks both coordinates, as a grid does.
fn grid(side: u32, report: &mut Report) {
    let mut world = World::new();
    let (ours, theirs) =
        (Grid::filled(side, side, 1_u32, &mut world), vec![1_u32; (side * side) as usize]);
    let bits = side.ilog2();
    let at = |number: u32| ((number >> bits) as i32, (number & ((1 << bits) - 1)) as i32);
    let index = |(x, y): (i32, i32)| {
        let (x, y) = (x as u32, y as u32);
        (x < side && y < side).then(|| (y * side + x) as usize)
    };
    let mut pair = Pair { world, ours, theirs, peer: "Vec", end: 1 << (2 * bits) };
    let add = |cell: Option<&mut u32>| cell.map(|it| *it += 1).is_some();
    pair.race(
        ("Grid: get", report),
        |grid, all, heap| sum(all, |it| grid.get(at(it), heap).map_or(0, |it| *it)),
        |cells, all| sum(all, |it| index(at(it)).map_or(0, |it| cells[it])),
    );
    pair.race(
        ("Grid: get_mut", report),
        |grid, all, heap| sum(all, |it| add(grid.get_mut(at(it), heap))),
        |cells, all| sum(all, |it| add(index(at(it)).map(|it| &mut cells[it]))),
    );
    pair.race(
        ("Grid: get_mut of a view", report),
        |grid, all, heap| {
            let mut view = grid.view_mut(heap);
            sum(all, |it| add(view.get_mut(at(it))))
        },
        |cells, all| sum(all, |it| add(index(at(it)).map(|it| &mut cells[it]))),
    );
}

/// Std has no bit set, so the peer is what a game would write by hand.
fn bit_set(size: u32, report: &mut Report) {
    let mut world = World::new();
    let ours = BitSet::from_items((0..size).step_by(2), &mut world);
    let mut theirs = vec![0_u64; size.div_ceil(64) as usize];
    let place = |number: u32| (number as usize / 64, 1_u64 << (number % 64));
    (0..size).step_by(2).map(place).for_each(|(word, bit)| theirs[word] |= bit);
    let mut pair = Pair { world, ours, theirs, peer: "Vec<u64>", end: size };
    pair.race(
        ("BitSet: contains", report),
        |set, all, heap| sum(all, |it| set.contains(it, heap)),
        |words, all| sum(all, |it| words[place(it).0] & place(it).1 != 0),
    );
    pair.race(
        ("BitSet: insert and remove", report),
        |set, all, heap| sum(all, |it| set.insert(it, heap) & set.remove(it ^ 1, heap)),
        |words, all| {
            sum(all, |it| {
                let mut change = |(word, bit): (usize, u64), to: u64| {
                    let old = words[word];
                    words[word] = old & !bit | to & bit;
                    old & bit != to & bit
                };
                change(place(it), u64::MAX) & change(place(it ^ 1), 0)
            })
        },
    );
}
