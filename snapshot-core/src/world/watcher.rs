//! Tells presentation what is different since it last looked.

use std::any::Any;
use std::fmt;

use foldhash::HashSet;

use super::World;
use crate::schema::{AnySlice, Id, Link};
use crate::store::Handle;

/// Finds the objects that were spawned, changed or despawned between two looks at a world.
///
/// It compares against its own copy, so it is right across restores, loads and different worlds,
/// and the world does no work for it. A look costs in proportion to what was written.
///
/// ```
/// # use snapshot_core::{Snapshot, Watcher, World};
/// # #[derive(Snapshot)]
/// # struct Coin(u8);
/// let (mut world, mut watcher) = (World::new(), Watcher::new());
/// let empty = world.snapshot();
/// let coin = world.spawn(Coin(1));
/// assert_eq!(watcher.look(&world).spawned, [coin.upcast()]);
/// world.restore(&empty);
/// assert_eq!(watcher.look(&world).despawned, [coin.upcast()]);
/// ```
#[derive(Default)]
pub struct Watcher {
    seen: World,
    /// By the slot of a block, what last linked to it.
    holders: Vec<Option<Holder>>,
    scratch: [Vec<u8>; 2],
}

/// What is different, each in order of handle. Handle the despawned first: after a rollback, one
/// handle can be in both that list and `spawned`, as objects of two types.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// Objects that are new.
    pub spawned: Vec<Handle<dyn Any>>,
    /// Objects with another value in a field or in a container. A write of the same value is no
    /// change. An [`Owned`](crate::Owned) object is listed itself, and not through its owner.
    pub changed: Vec<Handle<dyn Any>>,
    /// Objects that are gone.
    pub despawned: Vec<Handle<dyn Any>>,
}

#[derive(Clone, Copy)]
enum Holder {
    Object(Id),
    Block(u32),
}

impl Watcher {
    /// A watcher that has seen an empty world, so that every object is new to its first look.
    pub fn new() -> Self {
        Self::default()
    }

    /// What is different since the last look.
    pub fn look(&mut self, world: &World) -> Changes {
        let mut changes = Changes::default();
        self.holders.resize(world.heap.blocks.slots().table.len(), None);
        self.compare_objects(world, &mut changes);
        let mut pending = self.compare_blocks(world);
        let mut visited = HashSet::default();
        while let Some(block) = pending.pop() {
            match self.holders.get(block as usize).copied().flatten() {
                Some(Holder::Block(holder)) if visited.insert(holder) => pending.push(holder),
                Some(Holder::Object(id)) if world.find(id).is_some() => {
                    changes.changed.push(Handle::new(id));
                }
                _ => {}
            }
        }
        changes.changed.retain(|handle| changes.spawned.binary_search(handle).is_err());
        changes.changed.sort_unstable();
        changes.changed.dedup();
        self.seen.copy_arena_from(world);
        changes
    }

    fn compare_objects(&mut self, world: &World, changes: &mut Changes) {
        fn object(world: &World, slot: u32) -> Option<(Id, AnySlice<'_>)> {
            let id = world.objects.slots.id_at(slot as usize)?;
            Some((id, world.find(id)?.1))
        }
        for slot in world.objects.differing(&self.seen.objects) {
            let (old, new) = (object(&self.seen, slot), object(world, slot));
            match (old, new) {
                (Some((was, old)), Some((id, new))) if was == id && old.kind() == new.kind() => {
                    if same(old, new, &mut self.scratch) {
                        continue;
                    }
                    changes.changed.push(Handle::new(id));
                }
                _ => {
                    changes.despawned.extend(old.map(|(id, _)| Handle::new(id)));
                    changes.spawned.extend(new.map(|(id, _)| Handle::new(id)));
                }
            }
            if let Some((id, value)) = new {
                hold(&mut self.holders, world, value, Holder::Object(id));
            }
        }
    }

    /// The blocks that are new or have other elements.
    fn compare_blocks(&mut self, world: &World) -> Vec<u32> {
        let (old, new) = (&self.seen.heap.blocks, &world.heap.blocks);
        let mut changed = Vec::new();
        for slot in new.slots().table.differing(&old.slots().table).flatten() {
            let Some((id, values)) = new.slots().id_at(slot).zip(new.at(slot)) else { continue };
            match old.get(id) {
                Some(before) if same(before, values, &mut self.scratch) => continue,
                Some(_) => changed.push(slot as u32),
                // Whatever links to a new block has itself changed.
                None => {}
            }
            hold(&mut self.holders, world, values, Holder::Block(slot as u32));
        }
        changed
    }
}

fn hold(holders: &mut [Option<Holder>], world: &World, values: AnySlice<'_>, holder: Holder) {
    values.links(&mut |link| match link {
        Link::Block(id, _) if world.heap.blocks.get(id).is_some() => {
            holders[id.slot as usize] = Some(holder);
        }
        _ => {}
    });
}

fn same(a: AnySlice<'_>, b: AnySlice<'_>, scratch: &mut [Vec<u8>; 2]) -> bool {
    if a.kind() != b.kind() || a.len() != b.len() {
        return false;
    }
    for (values, out) in [a, b].into_iter().zip(&mut *scratch) {
        out.clear();
        values.pack_onto(out);
    }
    scratch[0] == scratch[1]
}

impl fmt::Debug for Watcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watcher").field("seen", &self.seen).finish_non_exhaustive()
    }
}
