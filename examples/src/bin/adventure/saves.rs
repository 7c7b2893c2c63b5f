//! Save slots, their header for the load menu, and the one migration.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use snapshot_core::{Migration, SaveFolder, Saver, World};

snapshot_core::game_version!(2, migrate);

const COPPER_PER_GOLD: u32 = 100;

/// What the menu shows without loading a world.
#[derive(Serialize, Deserialize)]
struct Header {
    place: String,
}

/// Added, removed and reordered fields need no code. This one changed its meaning.
fn migrate(migration: &mut Migration<'_>) {
    migration.step(2, |save| {
        save.each("Hero", |hero, _| {
            hero.rename("gold", "copper")?;
            hero.update("copper", |gold: u32| gold.saturating_mul(COPPER_PER_GOLD))
        })
    });
}

pub fn save(saves: &SaveFolder, slot: &str, world: &World, place: String) -> Result<()> {
    Ok(saves.save(slot, world, &Saver::new().header(&Header { place })?)?)
}

pub fn menu(saves: &SaveFolder) -> Result<Vec<String>> {
    let lines = saves.list()?.into_iter().map(|slot| {
        match slot.info.and_then(|info| info.header::<Header>()) {
            Ok(header) => format!("{:?}: in the {}", slot.name, header.place.escape_debug()),
            Err(error) => format!("{:?}: {error}", slot.name),
        }
    });
    Ok(lines.collect())
}
