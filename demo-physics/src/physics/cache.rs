//! The contact cache: the impulses between awake bodies, kept from one tick to the next.
//!
//! Without it a stack would have to find its own weight again in every tick. It is the state that
//! a hand-written save forgets, so that the loaded game drifts from the saved one.

use bumpalo::Bump;
use snapshot_core::{Handle, List, Snapshot, World};

use super::body::Contact;
use super::scene::{Scene, Touch};

#[derive(Snapshot, Default)]
struct ContactCache {
    /// In order of their bodies, and then those of islands that have woken since.
    #[snapshot(server_only)]
    contacts: List<Contact>,
}

fn find(world: &World) -> Option<(Handle<ContactCache>, &ContactCache)> {
    world.iter().next()
}

fn contacts(world: &World) -> &[Contact] {
    find(world).map_or(&[], |(_, cache)| cache.contacts.as_slice(world))
}

/// Gives each touch its impulses of the last tick. Both sides are in order, so one pass does it.
pub(super) fn recall(world: &World, scene: &Scene, touches: &mut [Touch], scratch: &Bump) {
    let cached = scratch.alloc_slice_copy(contacts(world));
    cached.sort_by_key(|contact| contact.bodies);
    let mut cached = cached.iter().peekable();
    for touch in touches {
        let bodies = scene.handles(touch.pair);
        while cached.next_if(|contact| contact.bodies < bodies).is_some() {}
        if let Some(contact) = cached.next_if(|contact| contact.bodies == bodies) {
            touch.impulses = contact.impulses;
        }
    }
}

/// Replaces the cache's contents.
pub(super) fn store(world: &mut World, new: impl ExactSizeIterator<Item = Contact>) {
    if new.len() > 0 || !contacts(world).is_empty() {
        write_from(world, 0, new);
    }
}

pub(super) fn append(world: &mut World, new: impl ExactSizeIterator<Item = Contact>) {
    write_from(world, contacts(world).len(), new);
}

fn write_from(world: &mut World, start: usize, mut new: impl ExactSizeIterator<Item = Contact>) {
    let cache = find(world).map(|(handle, _)| handle);
    let Some(cache) = cache.or_else(|| world.try_spawn(ContactCache::default()).ok()) else {
        return;
    };
    let (objects, heap) = world.split();
    let contacts = &mut objects[cache].contacts;
    contacts.truncate(start + new.len(), heap);
    contacts.range_mut(start.., heap).iter_mut().zip(&mut new).for_each(|(old, new)| *old = new);
    // At the world's size limit, the contacts that do not fit start from zero.
    let _ = contacts.try_extend(new, heap);
}
