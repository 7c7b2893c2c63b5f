//! A later version of the game in `old_build`.

use snapshot_core::{Deque, Handle, List, Loader, Map, Owned, Snapshot, Text};

pub fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/format-1/{name}.snap", env!("CARGO_MANIFEST_DIR"))
}

#[snapshot_core::interface]
pub trait Actor {
    fn threat(&self) -> i32;
}

pub mod moved {
    use super::*;

    #[derive(Snapshot)]
    pub enum Item {
        Coin,
        Sword {
            runes: List<char>,
            damage: i64,
        },
        #[snapshot(alias = "Note")]
        Letter(Text),
        Potion {
            #[snapshot(default = doses)]
            doses: u8,
            heal: u32,
        },
    }

    fn doses() -> u8 {
        3
    }
}

#[derive(Snapshot)]
pub struct Player {
    pub rival: Handle<dyn Actor>,
    hp: i32,
    name: Option<Text>,
    speed: f64,
    bag: List<moved::Item>,
    pub stash: Map<Text, List<moved::Item>>,
    trail: Deque<(u16, Option<i8>)>,
    #[snapshot(alias = "gold")]
    coins: u32,
    pub pet: Owned<dyn Actor>,
    #[snapshot(default)]
    friends: List<Text>,
    #[snapshot(default)]
    pub lap_millis: u32,
}

#[derive(Snapshot)]
#[snapshot(alias = "Wolf", implements(Actor))]
pub struct Hound {
    howl: Text,
    bite: i32,
}

impl Actor for Hound {
    fn threat(&self) -> i32 {
        self.bite
    }
}

/// Loads what no attribute can.
pub fn loader() -> Loader {
    Loader::new().migrate(|migration| {
        if migration.game_version() < 2 {
            migration.drop_type("Banner");
            migration.field::<Player, u32>("lap_millis", |old, converter| {
                Ok(converter.field::<u32>(old, "lap_seconds")?.saturating_mul(1000))
            });
        }
    })
}
