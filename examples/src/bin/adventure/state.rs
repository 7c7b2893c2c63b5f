//! All that a save holds.

use snapshot_core::{Handle, Key, List, Map, Owned, Snapshot, Text, World};

#[derive(Snapshot, Key, Clone, Copy, Debug, PartialEq)]
pub enum Item {
    Herb,
    Pelt,
    Potion,
}

#[derive(Snapshot)]
pub struct Hero {
    pub at: Handle<Place>,
    /// In copper since version 2. Version 1 had `gold`.
    pub copper: u32,
    pub bag: Map<Item, u32>,
    #[snapshot(default)]
    pub quests: List<Quest>,
}

#[derive(Snapshot)]
pub struct Place {
    pub name: Text,
    /// Each belongs to its place, and would go with it.
    #[snapshot(default)]
    pub residents: List<Owned<dyn Resident>>,
}

#[derive(Snapshot, Clone, Copy)]
pub struct Quest {
    pub giver: Handle<dyn Resident>,
    pub item: Item,
    pub count: u32,
    pub done: bool,
}

/// Whatever the hero can meet. Its objects are saved and loaded like any other.
#[snapshot_core::interface]
pub trait Resident {
    fn title(&self) -> &'static str;

    /// Returns what happened.
    fn meet(me: Handle<Self>, world: &mut World, hero: Handle<Hero>) -> String;

    /// The hero has travelled, which takes a day.
    fn rest(&mut self) {}
}

impl Hero {
    pub fn receive(me: Handle<Self>, world: &mut World, item: Item, count: u32) {
        let (objects, heap) = world.split();
        let held = objects[me].bag.get_or_insert(item, 0, heap);
        *held = held.saturating_add(count);
    }

    /// Whether the hero had that many.
    pub fn hand_over(me: Handle<Self>, world: &mut World, item: Item, count: u32) -> bool {
        let (objects, heap) = world.split();
        let bag = &mut objects[me].bag;
        match bag.get(&item, heap).and_then(|held| held.checked_sub(count)) {
            None => return false,
            Some(0) => bag.remove(&item, heap),
            Some(left) => bag.insert(item, left, heap),
        };
        true
    }
}
