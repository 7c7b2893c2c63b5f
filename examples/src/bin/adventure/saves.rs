//! Save slots, their header for the load menu, and the one migration.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use snapshot_core::{Loader, Migration, SaveFolder, Saver, World};

use crate::state::Hero;

const VERSION: u32 = 2;
const COPPER_PER_GOLD: u32 = 100;

/// What the menu shows without loading a world.
#[derive(Serialize, Deserialize)]
struct Header {
    place: String,
}

/// Added, removed and reordered fields need no code. This one changed its meaning.
fn migrate(migration: &mut Migration<'_>) {
    if migration.game_version() < 2 {
        migration.field::<Hero, u32>("copper", |old, converter| {
            Ok(converter.field::<u32>(old, "gold")?.saturating_mul(COPPER_PER_GOLD))
        });
    }
}

pub fn open(folder: PathBuf) -> SaveFolder {
    SaveFolder::new(folder).loader(Loader::new().migrate(migrate))
}

pub fn save(saves: &SaveFolder, slot: &str, world: &World, place: String) -> Result<()> {
    Ok(saves.save(slot, world, &Saver::new().game_version(VERSION).header(&Header { place })?)?)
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
