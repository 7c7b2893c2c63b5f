//! An `Owned` that could not leave its holder when its object was dropped.

use super::convert::Converter;
use super::plan::Migrated;
use crate::format::{LoadError, Mismatch, declared_game_version};
use crate::schema::Link;
use crate::world::World;

pub(super) const WARNING: &str = "warning: ";

const PROBLEM: &str = "finds nothing where its object was dropped, so indexing the world with it \
                       panics; make it an `Option`, or replace it in `after`";

/// The warnings for those that the last hooks have not replaced.
///
/// A game that declares its version migrates in `World::load` too, which has no report to warn in,
/// so it gets an error. Other programs rely on such a save loading.
pub(super) fn check(converter: &Converter<'_>, world: &World) -> Result<Vec<Migrated>, LoadError> {
    if converter.dangling.is_empty() || !any_is_left(converter, world) {
        return Ok(Vec::new());
    }
    let sites = converter.dangling.iter();
    if declared_game_version().is_some() {
        let mismatches = sites.map(|site| Mismatch::new(site, PROBLEM.into()));
        return Err(LoadError::Migration(mismatches.collect()));
    }
    let change = format!("{WARNING}{PROBLEM}");
    Ok(sites.map(|site| Migrated { place: site.to_string(), change: change.clone() }).collect())
}

fn any_is_left(converter: &Converter<'_>, world: &World) -> bool {
    // What a hook has overwritten does not count, and collecting would change the game's history.
    let mut world = world.clone();
    world.collect_now();
    let (objects, blocks) = (&world.objects, &world.heap.blocks);
    let in_objects = (0..objects.slots.table.len())
        .filter_map(|slot| Some(objects.find(objects.slots.id_at(slot)?)?.1));
    let in_blocks =
        (0..blocks.slots().table.len()).filter_map(|slot| blocks.get(blocks.slots().id_at(slot)?));
    let mut any = false;
    for values in in_objects.chain(in_blocks) {
        values.links(&mut |link| {
            any |= matches!(link, Link::Owned(id, _)
                if converter.is_dropped(id) && objects.find(id).is_none());
        });
    }
    any
}
