//! The land, and the behaviours of those who live there.

use snapshot_core::{Handle, List, Map, Owned, Snapshot, Text, World};

use crate::state::{Hero, Item, Place, Quest, Resident};

const REWARD: u32 = 150;
const POTION_PRICE: u32 = 120;

pub fn new_game() -> World {
    let mut world = World::new();
    let healer = Owned::new(Healer { wants: Item::Herb, count: 2 }, &mut world);
    let trader = Owned::new(Trader { potions: 3 }, &mut world);
    let village = place(&mut world, "village", [healer.upcast(), trader.upcast()]);
    let patch = Owned::new(HerbPatch { grown: 2 }, &mut world);
    let wolf = Owned::new(Wolf { alive: true }, &mut world);
    place(&mut world, "forest", [patch.upcast(), wolf.upcast()]);
    world.spawn(Hero { at: village, copper: 0, bag: Map::new(), quests: List::new() });
    world
}

fn place(world: &mut World, name: &str, residents: [Owned<dyn Resident>; 2]) -> Handle<Place> {
    let place =
        Place { name: Text::new(name, world), residents: List::from_items(residents, world) };
    world.spawn(place)
}

#[derive(Snapshot, Clone, Copy)]
#[snapshot(implements(Resident))]
struct Healer {
    wants: Item,
    count: u32,
}

impl Resident for Healer {
    fn title(&self) -> &'static str {
        "healer"
    }

    fn meet(me: Handle<Self>, world: &mut World, hero: Handle<Hero>) -> String {
        let (giver, Self { wants: item, count }) = (me.upcast(), world[me]);
        let open = world[hero].quests.iter(world).position(|it| it.giver == giver && !it.done);
        if open.is_some() && !Hero::hand_over(hero, world, item, count) {
            return format!("The healer still waits for {count} × {item:?}.");
        }
        let (objects, heap) = world.split();
        let hero = &mut objects[hero];
        let Some(open) = open else {
            hero.quests.push(Quest { giver, item, count, done: false }, heap);
            return format!("New quest: bring the healer {count} × {item:?}.");
        };
        hero.quests.as_mut_slice(heap)[open].done = true;
        hero.copper = hero.copper.saturating_add(REWARD);
        objects[me] = Self { wants: Item::Pelt, count: 1 };
        format!("Quest done. The healer pays {REWARD} copper.")
    }
}

#[derive(Snapshot)]
#[snapshot(implements(Resident))]
struct Trader {
    potions: u32,
}

impl Resident for Trader {
    fn title(&self) -> &'static str {
        "trader"
    }

    fn meet(me: Handle<Self>, world: &mut World, hero: Handle<Hero>) -> String {
        let Some(potions) = world[me].potions.checked_sub(1) else { return "Sold out.".into() };
        let Some(change) = world[hero].copper.checked_sub(POTION_PRICE) else {
            return format!("A potion costs {POTION_PRICE} copper.");
        };
        (world[me].potions, world[hero].copper) = (potions, change);
        Hero::receive(hero, world, Item::Potion, 1);
        "You buy a potion.".into()
    }
}

#[derive(Snapshot)]
#[snapshot(implements(Resident))]
struct HerbPatch {
    grown: u8,
}

impl Resident for HerbPatch {
    fn title(&self) -> &'static str {
        "herbs"
    }

    fn meet(me: Handle<Self>, world: &mut World, hero: Handle<Hero>) -> String {
        if world[me].grown == 0 {
            return "Nothing has grown yet.".into();
        }
        let picked = std::mem::take(&mut world[me].grown);
        Hero::receive(hero, world, Item::Herb, picked.into());
        format!("You pick {picked} × Herb.")
    }

    fn rest(&mut self) {
        self.grown = self.grown.saturating_add(1).min(3);
    }
}

#[derive(Snapshot)]
#[snapshot(implements(Resident))]
struct Wolf {
    alive: bool,
}

impl Resident for Wolf {
    fn title(&self) -> &'static str {
        if self.alive { "wolf" } else { "bones" }
    }

    fn meet(me: Handle<Self>, world: &mut World, hero: Handle<Hero>) -> String {
        if !world[me].alive {
            return "Only bones.".into();
        }
        if !Hero::hand_over(hero, world, Item::Potion, 1) {
            return "You would not survive that without a potion.".into();
        }
        world[me].alive = false;
        Hero::receive(hero, world, Item::Pelt, 1);
        "You win the fight, drink your potion, and take the pelt.".into()
    }
}
