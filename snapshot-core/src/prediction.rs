//! What the sync crates need of a world that runs ahead of its server. It is not a stable
//! interface.

use std::any::Any;

use twox_hash::XxHash3_64;

use crate::arena::SpawnLog;
pub use crate::inspect::diff_objects;
use crate::limits::MAX_GENERATION;
use crate::store::{Excerpt, Handle};
use crate::world::World;

/// How many generations, from the highest down, provisional handles take turns in.
const PROVISIONAL_GENERATIONS: u32 = 1 << 16;

/// Where a copy of a view puts the objects that it spawns. Its vacant slots may hold objects that
/// are hidden from it, so these go beyond them, with a generation that no new slot reaches for days.
#[derive(Clone, Copy, Debug)]
pub struct Provisional {
    /// The lowest slot to use.
    pub first_slot: u32,
    /// Handles from different rounds differ.
    pub round: u64,
}

/// Runs `work`, and returns its result with the objects that it spawned and that still exist, in order.
pub fn log_spawns<R>(
    world: &mut World,
    provisional: Option<Provisional>,
    work: impl FnOnce(&mut World) -> R,
) -> (R, Vec<Handle<dyn Any>>) {
    let provisional = provisional.map(|Provisional { first_slot, round }| {
        (first_slot, MAX_GENERATION - (round % u64::from(PROVISIONAL_GENERATIONS)) as u32)
    });
    world.objects.slots.log = Some(Box::new(SpawnLog { ids: Vec::new(), provisional }));
    let result = work(world);
    let ids = world.objects.slots.log.take().into_iter().flat_map(|log| log.ids);
    (result, ids.filter(|&id| world.find(id).is_some()).map(Handle::new).collect())
}

/// How many slots for objects a world has, in use or not.
pub fn slot_count(world: &World) -> u32 {
    world.objects.slots.table.len() as u32
}

/// A hash of an object's type, its value and all that it owns.
pub fn fingerprint(world: &World, object: Handle<dyn Any>) -> Option<u64> {
    let (id, mut packed) = (object.id, Vec::new());
    let (_, value) = world.find(id)?;
    match value.kind().has_links {
        true => packed = Excerpt::of_object(id, &world.objects, &world.heap)?.into_packed(),
        false => value.pack_onto(&mut packed),
    }
    Some(XxHash3_64::oneshot_with_seed(value.kind().index.get() as u64, &packed))
}
