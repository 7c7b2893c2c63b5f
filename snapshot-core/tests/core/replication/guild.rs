//! A game of owners and secrets, and what each viewer should see of it, worked out by hand-written
//! rules that share no code with the engine's.

use std::any::Any;
use std::collections::BTreeMap;

use rand::RngExt;
use snapshot_core::{Handle, HeapMut, Interest, List, Owned, Owner, Rng, Snapshot, Text, World};

use crate::game::pick;
use crate::support::{below, words};

#[derive(Snapshot, Clone, Copy, Debug, PartialEq)]
pub struct Player(pub u8);

impl Owner for Player {
    fn owner_id(&self) -> Option<u64> {
        Some(self.0.into())
    }
}

/// Heroes are objects of their own, and items are things that another holds.
#[derive(Snapshot, Default)]
pub struct Thing {
    #[snapshot(owner)]
    pub owner: Option<Player>,
    pub is_hero: bool,
    #[snapshot(quantize = 1.0)]
    pub x: f32,
    pub name: Text,
    #[snapshot(owner_only)]
    pub gold: u32,
    #[snapshot(server_only)]
    pub luck: u32,
    pub runes: List<Rune>,
    pub worn: List<Owned<Thing>>,
    #[snapshot(owner_only)]
    pub bag: List<Owned<Thing>>,
    #[snapshot(server_only)]
    pub stash: List<Owned<Thing>>,
}

#[derive(Snapshot, Clone, Copy, Debug)]
pub struct Rune {
    back: u8,
    #[snapshot(owner_only)]
    face: u8,
}

fn some_player(rng: &mut Rng) -> Option<Player> {
    (below(4, rng) > 0).then(|| Player(rng.random_range(0..2)))
}

fn some_pocket<'a>(thing: &'a mut Thing, rng: &mut Rng) -> &'a mut List<Owned<Thing>> {
    match below(5, rng) {
        0 | 1 => &mut thing.worn,
        2 | 3 => &mut thing.bag,
        _ => &mut thing.stash,
    }
}

pub fn step(world: &mut World, rng: &mut Rng) {
    for _ in 0..below(12, rng) {
        if world.iter::<Thing>().filter(|(_, it)| it.is_hero).count() < 8 {
            world.spawn(Thing { owner: some_player(rng), is_hero: true, ..Thing::default() });
        }
        let [this, that] = [(); 2].map(|()| pick::<Thing>(world, rng).unwrap());
        let action = below(20, rng);
        let made = (action < 3).then(|| Owned::new(Thing::default(), world));
        let (objects, heap) = world.split();
        let thing = &mut objects[this];
        match action {
            0..3 => some_pocket(thing, rng).extend(made, heap),
            3..9 => {
                // This can put a thing into itself, which makes it garbage.
                let item = some_pocket(thing, rng).pop(heap);
                some_pocket(&mut objects[that], rng).extend(item, heap);
            }
            9 => thing.owner = some_player(rng),
            10 => std::mem::swap(&mut thing.worn, &mut thing.bag),
            11 => thing.name.set(&words(rng), heap),
            12 => thing.runes.push(Rune { back: rng.random(), face: rng.random() }, heap),
            13 => thing.runes.truncate(below(3, rng), heap),
            14 if thing.is_hero && below(3, rng) == 0 => assert!(world.despawn(this)),
            14 => {
                let item = some_pocket(thing, rng).pop(heap);
                world.discard(item);
            }
            15 => (thing.gold, thing.luck) = rng.random(),
            _ => thing.x += rng.random_range(-9.0..9.0),
        }
    }
    if below(10, rng) == 0 {
        world.collect_now();
    }
}

/// A viewer, and the things that it names: all of them, or those that a salt picks.
#[derive(Clone, Copy)]
pub struct Viewer {
    pub player: Option<Player>,
    pub salt: Option<u64>,
}

impl Viewer {
    fn names(self, thing: Handle<Thing>) -> bool {
        self.salt.is_none_or(|salt| (thing.to_bits() + salt).is_multiple_of(2))
    }

    pub fn tell(self, world: &World, interest: &mut Interest) {
        let Some(_) = self.salt else { return interest.show_all::<Thing>() };
        for thing in world.handles().into_iter().filter(|&it| self.names(it)) {
            interest.show_with_priority(thing, (thing.to_bits() % 7) as f32);
        }
    }

    /// The things that it may see, and whether it owns each.
    pub fn may_see(self, world: &World) -> BTreeMap<Handle<Thing>, bool> {
        let heroes = world.iter::<Thing>().filter(|(_, it)| it.is_hero);
        let mut pending = Vec::from_iter(heroes.map(|(hero, _)| (hero, None, false)));
        let mut seen = BTreeMap::new();
        while let Some((handle, owner, is_holder_shown)) = pending.pop() {
            let thing = &world[handle];
            let (owner, is_shown) = (thing.owner.or(owner), is_holder_shown || self.names(handle));
            let is_own = owner.is_some() && owner == self.player;
            seen.extend(is_shown.then_some((handle, is_own)));
            let items = thing.worn.iter(world).chain(thing.bag.iter(world).filter(|_| is_own));
            pending.extend(items.map(|item| (item.handle(), owner, is_shown)));
        }
        seen
    }

    pub fn should_see(self, world: &World) -> BTreeMap<Handle<dyn Any>, String> {
        let described = |(handle, is_own): (Handle<Thing>, bool)| {
            let it = &world[handle];
            let rune = |it: &Rune| Rune { face: if is_own { it.face } else { 0 }, ..*it };
            let (gold, bag) = if is_own { (it.gold, it.bag.as_slice(world)) } else { (0, &[][..]) };
            let public = (it.owner, it.x.round_ties_even() + 0.0, it.name.as_str(world));
            let (runes, worn) =
                (Vec::from_iter(it.runes.iter(world).map(rune)), it.worn.as_slice(world));
            (handle.upcast(), format!("{public:?} {gold} 0 {runes:?} {worn:?} {bag:?} []"))
        };
        self.may_see(world).into_iter().map(described).collect()
    }

    /// A copy of `world` with other values in all that this viewer may not see.
    pub fn scrambled(self, world: &World, rng: &mut Rng) -> World {
        let (seen, mut twin) = (self.may_see(world), world.clone());
        let (objects, heap) = twin.split();
        for (handle, thing) in objects.iter_mut::<Thing>() {
            thing.luck = rng.random();
            if seen.get(&handle) != Some(&true) {
                thing.gold = rng.random();
                thing.runes.iter_mut(heap).for_each(|rune| rune.face = rng.random());
            }
            if !seen.contains_key(&handle) {
                thing.x = rng.random_range(-99.0..99.0);
                thing.runes.iter_mut(heap).for_each(|rune| rune.back = rng.random());
            }
        }
        twin
    }
}

/// What a client's world says, in the form of [`Viewer::should_see`].
pub fn seen(world: &World) -> BTreeMap<Handle<dyn Any>, String> {
    let described = |(handle, it): (Handle<Thing>, &Thing)| {
        let (public, runes) = ((it.owner, it.x, it.name.as_str(world)), it.runes.as_slice(world));
        let [worn, bag, stash] = [&it.worn, &it.bag, &it.stash].map(|it| it.as_slice(world));
        let Thing { gold, luck, .. } = it;
        (handle.upcast(), format!("{public:?} {gold} {luck} {runes:?} {worn:?} {bag:?} {stash:?}"))
    };
    world.iter::<Thing>().map(described).collect()
}
