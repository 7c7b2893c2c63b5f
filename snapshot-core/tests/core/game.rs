//! A pointless game that writes to a world in every way that there is.

use rand::RngExt;
use snapshot_core::{
    Deque, Handle, HeapMut, InlineList, List, Map, Owned, Rng, Set, Snapshot, Text, Timers, World,
};

use crate::support::{below, words};

/// It has padding, and its size does not divide a chunk.
#[derive(Snapshot, Clone, Copy, Default)]
pub struct Body {
    pub asleep: bool,
    pub position: [f64; 3],
    pub layer: u16,
    pub target: Option<Handle<Unit>>,
}

#[derive(Snapshot)]
pub enum Item {
    Coin,
    Potion { heal: i16, kind: char },
    Note(Text),
    Pouch(List<u16>),
}

#[derive(Snapshot)]
pub struct Pet(List<u8>);

#[derive(Snapshot, Default)]
pub struct Unit {
    pub name: Text,
    pub bag: List<Item>,
    pub skills: Map<Text, u32>,
    pub seen: Set<u16>,
    pub path: Deque<(u8, u32)>,
    pub recent: InlineList<u8, 5>,
    pub pet: Option<Owned<Pet>>,
    pub timers: Timers<u8>,
}

/// A block that spans many pages.
#[derive(Snapshot)]
pub struct Terrain(pub List<u32>);

/// Worlds meet these in different orders, and so give them different numbers.
#[derive(Snapshot)]
struct Rare<const N: usize>(List<[u8; N]>);

snapshot_core::register!(Rare<1>, Rare<3>, Rare<300>);

/// One tick, decided by `seed` and the world alone. `scale` bounds the large pool and blocks.
pub fn step(world: &mut World, seed: u64, scale: usize) {
    let rng = &mut Rng::new(seed);
    for _ in 0..1 + below(6, rng) {
        match below(12, rng) {
            0..=2 => change_bodies(world, scale, rng),
            3..=4 => change_terrain(world, scale, rng),
            5 => change_population(world, rng),
            6 => [rare::<1>, rare::<3>, rare::<300>][below(3, rng)](world, rng),
            _ => (0..below(30, rng)).for_each(|_| change_unit(world, rng)),
        }
    }
    if below(20, rng) == 0 { world.collect_now() } else { world.collect() }
}

pub fn pick<T: Snapshot>(world: &World, rng: &mut Rng) -> Option<Handle<T>> {
    world.iter::<T>().nth(below(world.count::<T>(), rng)).map(|(handle, _)| handle)
}

fn span(len: usize, rng: &mut Rng) -> std::ops::Range<usize> {
    let start = below(len, rng);
    start..start + (below(len - start + 1, rng) >> below(8, rng))
}

fn change_bodies(world: &mut World, scale: usize, rng: &mut Rng) {
    let (all, value) = (world.handles::<Body>(), rng.random::<f64>());
    let some = |rng: &mut Rng| all.get(below(all.len(), rng)).copied().unwrap_or_default();
    match below(9, rng) {
        0 | 1 => {
            for _ in span(scale.saturating_sub(all.len()), rng) {
                world.spawn(Body { position: [value; 3], ..Body::default() });
            }
        }
        2 => all[span(all.len(), rng)].iter().for_each(|body| assert!(world.despawn(*body))),
        3 => world.iter_mut::<Body>().for_each(|(_, body)| body.position[0] += value),
        4 => world.range_mut::<Body>(span(all.len(), rng)).iter_mut().for_each(|it| it.layer ^= 9),
        5 => {
            if let Some((a, b)) = world.pair_mut(some(rng), some(rng)) {
                (a.position[2], b.position[1]) = (value, -value);
            }
        }
        6 => {
            let target = pick(world, rng);
            if let Some(body) = world.pools::<(Body, Unit)>().0.get_mut(some(rng)) {
                body.target = target;
            }
        }
        _ => {
            for _ in 0..below(40, rng) {
                world.get_mut(some(rng)).into_iter().for_each(|body| body.asleep ^= true);
            }
        }
    }
}

fn change_terrain(world: &mut World, scale: usize, rng: &mut Rng) {
    if world.count::<Terrain>() < 2 {
        world.spawn(Terrain(List::new()));
    }
    let terrain = pick::<Terrain>(world, rng).unwrap();
    let (objects, heap) = world.split();
    let tiles = &mut objects[terrain].0;
    let (len, value) = (tiles.len(heap), rng.random());
    match below(8, rng) {
        0 | 1 => tiles.resize(span(8 * scale, rng).end, value, heap),
        2 => tiles.range_mut(span(len, rng), heap).fill(value),
        3 => drop(tiles.drain(span(len, rng), heap)),
        4 => tiles.truncate(below(100, rng), heap),
        5 => tiles.push(value, heap),
        _ => tiles.get_mut(below(len, rng), heap).into_iter().for_each(|tile| *tile = value),
    }
}

fn change_population(world: &mut World, rng: &mut Rng) {
    for _ in 0..below(12, rng) {
        match (pick::<Unit>(world, rng), below(40, rng) < world.count::<Unit>()) {
            (Some(unit), true) if rng.random() => assert!(world.despawn(unit)),
            (Some(unit), true) => drop(world.take(unit)),
            (Some(unit), false) if rng.random() => drop(world.spawn_copy(unit)),
            _ => drop(world.spawn(Unit::default())),
        }
    }
}

fn rare<const N: usize>(world: &mut World, rng: &mut Rng) {
    match pick::<Rare<N>>(world, rng) {
        Some(old) => assert!(world.despawn(old)),
        None => {
            let list = List::from_items([[rng.random(); N]; 2], world);
            world.spawn(Rare(list));
        }
    }
}

fn change_unit(world: &mut World, rng: &mut Rng) {
    let Some(handle) = pick::<Unit>(world, rng) else { return };
    if below(20, rng) == 0 {
        let pet = Pet(List::from_items([rng.random()], world));
        world[handle].pet = Some(Owned::new(pet, world));
    }
    let (objects, heap) = world.split();
    let (unit, number) = (&mut objects[handle], below(30, rng));
    let skill = format!("skill {number:number$}");
    match below(16, rng) {
        0 => unit.name.set(&words(rng), heap),
        1 => unit.name = Text::new(&words(rng), heap),
        2 => unit.bag.push(Item::Note(Text::new(&words(rng), heap)), heap),
        3 => unit.bag.extend([Item::Coin, Item::Potion { heal: -3, kind: 'ß' }], heap),
        4 => unit.bag.insert(0, Item::Pouch(List::new()), heap),
        5 => drop(unit.bag.with(0, heap, |item, heap| match item {
            Item::Pouch(pouch) => pouch.push(rng.random(), heap),
            _ => *item = Item::Coin,
        })),
        6 => unit.bag.truncate(number / 3, heap),
        7 | 8 => {
            let level = unit.skills.get_or_insert(Text::new(&skill, heap), 0, heap);
            *level = level.wrapping_add(1);
        }
        9 => drop(unit.skills.remove(skill.as_str(), heap)),
        10 => (0..number as u16).for_each(|key| _ = unit.seen.insert(key * 3, heap)),
        11 => (0..number as u16).for_each(|key| _ = unit.seen.remove(&(key * 2), heap)),
        12 => unit.path.extend((0..number).map(|_| rng.random()), heap),
        13 => (0..2 * number).for_each(|_| _ = unit.path.pop_front(heap)),
        14 => unit.recent.try_push(rng.random()).unwrap_or_else(|_| unit.recent.clear()),
        _ => {
            unit.timers.schedule(number as u64, rng.random(), heap);
            while unit.timers.pop_due(below(40, rng) as u64, heap).is_some() {}
            let last = unit.bag.pop(heap);
            heap.discard(last);
        }
    }
}
