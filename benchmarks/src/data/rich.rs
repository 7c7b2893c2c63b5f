//! Units that each have a name, an enum, two lists and a small map.

use foldhash::HashMap;
use rand::RngExt;
use snapshot_core::{List, Map, Rng, Snapshot, Text, World};

/// What a unit is doing.
#[derive(
    Snapshot,
    Clone,
    Copy,
    Debug,
    PartialEq,
    bincode::Encode,
    bincode::Decode,
    bitcode::Encode,
    bitcode::Decode,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub(crate) enum Order {
    Idle,
    Move { to: [f32; 2] },
    Attack { target: u32, cooldown: u16 },
}

/// A stack in an inventory.
#[derive(
    Snapshot,
    Clone,
    Copy,
    Debug,
    PartialEq,
    bincode::Encode,
    bincode::Decode,
    bitcode::Encode,
    bitcode::Decode,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub(crate) struct Item {
    kind: u16,
    count: u16,
    wear: u8,
}

/// A unit in std containers. Its map has a fast hasher, as a game's would.
#[derive(
    Debug,
    PartialEq,
    bincode::Encode,
    bincode::Decode,
    bitcode::Encode,
    bitcode::Decode,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct StdUnit {
    name: String,
    position: [f32; 2],
    health: i32,
    order: Order,
    items: Vec<Item>,
    path: Vec<[f32; 2]>,
    skills: HashMap<u16, i32>,
}

/// A derived `clone_from` would allocate afresh. This one reuses every buffer.
impl Clone for StdUnit {
    fn clone(&self) -> Self {
        let (name, items) = (self.name.clone(), self.items.clone());
        Self { name, items, path: self.path.clone(), skills: self.skills.clone(), ..*self }
    }

    fn clone_from(&mut self, source: &Self) {
        (self.position, self.health, self.order) = (source.position, source.health, source.order);
        self.name.clone_from(&source.name);
        self.items.clone_from(&source.items);
        self.path.clone_from(&source.path);
        self.skills.clone_from(&source.skills);
    }
}

/// A unit in a world.
#[derive(Snapshot)]
pub struct Unit {
    name: Text,
    position: [f32; 2],
    health: i32,
    order: Order,
    items: List<Item>,
    path: List<[f32; 2]>,
    skills: Map<u16, i32>,
}

const RANKS: [&str; 6] =
    ["Scout", "Archer", "Pikeman", "Catapult", "Royal Guard", "Siege Engineer"];

/// The same units for every caller. A third of the names are too long to lie inline in a `Text`.
pub fn std_units(count: usize) -> impl Iterator<Item = StdUnit> {
    let mut rng = Rng::new(2);
    (0..count).map(move |number| {
        let rng = &mut rng;
        let point = |rng: &mut Rng| [(); 2].map(|()| rng.random_range(0.0..4096.0));
        let item = |rng: &mut Rng| Item {
            kind: rng.random_range(0..300),
            count: rng.random_range(1..20),
            wear: rng.random_range(0..=100),
        };
        let skill = |rng: &mut Rng| (rng.random_range(0..32), rng.random_range(0..1000));
        StdUnit {
            name: [RANKS[rng.random_range(0..RANKS.len())], &format!("{number:05}")].join(" "),
            position: point(rng),
            health: rng.random_range(1..=500),
            order: match rng.random_range(0..3) {
                0 => Order::Idle,
                1 => Order::Move { to: point(rng) },
                _ => Order::Attack {
                    target: rng.random_range(0..count as u32),
                    cooldown: rng.random_range(0..60),
                },
            },
            items: (0..rng.random_range(1..=8)).map(|_| item(rng)).collect(),
            path: (0..rng.random_range(1..=8)).map(|_| point(rng)).collect(),
            skills: (0..rng.random_range(2..=6)).map(|_| skill(rng)).collect(),
        }
    })
}

/// A world of [`std_units`].
pub fn world(count: usize) -> World {
    let mut world = World::new();
    for StdUnit { name, position, health, order, items, path, skills } in std_units(count) {
        // The order of a `HashMap` differs from run to run. Sorted keys would compress better
        // than the peers', so these are in an order that is fixed but looks random.
        let mut skills = Vec::from_iter(skills);
        skills.sort_unstable_by_key(|&(key, value)| (value.wrapping_mul(0x2545_f491), key));
        let unit = Unit {
            name: Text::new(&name, &mut world),
            position,
            health,
            order,
            items: List::from_items(items, &mut world),
            path: List::from_items(path, &mut world),
            skills: Map::from_items(skills, &mut world),
        };
        world.spawn(unit);
    }
    world
}

/// Changes every unit, and every element of its lists and its map.
pub fn change_std(units: &mut [StdUnit]) {
    for unit in units {
        unit.health ^= 1;
        unit.items.iter_mut().for_each(|item| item.wear ^= 1);
        unit.path.iter_mut().for_each(|point| point.swap(0, 1));
        unit.skills.values_mut().for_each(|level| *level ^= 1);
    }
}

/// As [`change_std`].
pub fn change(world: &mut World) {
    let (objects, heap) = world.split();
    for unit in objects.as_mut_slice::<Unit>() {
        unit.health ^= 1;
        unit.items.iter_mut(heap).for_each(|item| item.wear ^= 1);
        unit.path.iter_mut(heap).for_each(|point| point.swap(0, 1));
        unit.skills.values_mut(heap).for_each(|level| *level ^= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_world_and_the_peers_hold_the_same_data_also_after_a_change() {
        let (mut world, mut units) = (world(100), Vec::from_iter(std_units(100)));
        change(&mut world);
        change_std(&mut units);
        let read = world.as_slice::<Unit>().iter().map(|unit| StdUnit {
            name: unit.name.as_str(&world).to_owned(),
            position: unit.position,
            health: unit.health,
            order: unit.order,
            items: unit.items.as_slice(&world).to_vec(),
            path: unit.path.as_slice(&world).to_vec(),
            skills: unit.skills.iter(&world).map(|(key, value)| (*key, *value)).collect(),
        });
        assert_eq!(Vec::from_iter(read), units);
    }
}
