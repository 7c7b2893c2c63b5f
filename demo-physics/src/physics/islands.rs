//! Sleeping and waking. Bodies that touch do both together, or a stack would freeze mid-fall.

use bumpalo::Bump;
use bumpalo::collections::{CollectIn, Vec as ScratchVec};
use snapshot_core::{Handle, World};

use super::body::{Contact, Island};
use super::scene::{Scene, Touch};
use super::{Body, cache};
use crate::math::Vec2;

/// How long all bodies of an island must have been still.
const TICKS_TO_SLEEP: u8 = 30;

/// Wakes a body with its island, and lends it. `None` for a wall, and for a body that is gone.
pub(crate) fn wake(world: &mut World, handle: Handle<Body>) -> Option<&mut Body> {
    let island = world.get(handle).filter(|body| !body.is_wall())?.island;
    if let Some((island, found)) = island.and_then(|island| Some((island, world.get(island)?))) {
        let bodies = found.bodies.as_slice(world).to_vec();
        let contacts = found.contacts.as_slice(world).to_vec();
        world.despawn(island);
        cache::append(world, contacts.into_iter());
        for body in bodies {
            if let Some(body) = world.get_mut(body) {
                body.island = None;
            }
        }
    }
    let body = &mut world[handle];
    (body.island, body.still_ticks) = (None, 0);
    Some(body)
}

/// Despawns a body, and wakes what rested on it.
pub(crate) fn remove(world: &mut World, handle: Handle<Body>) {
    wake(world, handle);
    world.despawn(handle);
}

/// Puts the islands that are still to sleep, and takes their touches out of `touches`.
pub(super) fn put_to_sleep(
    world: &mut World,
    scene: &Scene,
    touches: &mut ScratchVec<Touch>,
    scratch: &Bump,
) {
    let awake = scene.awake();
    let roots = roots(awake.len(), touches, scratch);
    let sleeps = scratch.alloc_slice_fill_copy(awake.len(), true);
    for (member, &root) in awake.iter().zip(roots) {
        sleeps[root] &= world[member.handle].still_ticks >= TICKS_TO_SLEEP;
    }
    let bodies = roots.iter().zip(awake).filter(|&(&root, _)| sleeps[root]);
    let mut bodies: ScratchVec<_> = bodies.map(|(&root, it)| (root, it.handle)).collect_in(scratch);
    if bodies.is_empty() {
        return;
    }
    // Awake members come first in the scene, and every touch has one.
    let root_of = |touch: &Touch| roots[touch.pair[0].min(touch.pair[1]) as usize];
    let contacts = touches.iter().filter(|touch| sleeps[root_of(touch)]);
    let mut contacts: ScratchVec<_> =
        contacts.map(|touch| (root_of(touch), scene.contact(touch))).collect_in(scratch);
    bodies.sort_by_key(|&(root, _)| root);
    contacts.sort_by_key(|&(root, _)| root);

    let mut contacts = &contacts[..];
    for island in bodies.chunk_by(|a, b| a.0 == b.0) {
        let own;
        let root = island[0].0;
        (own, contacts) = contacts.split_at(contacts.partition_point(|it| it.0 == root));
        let (bodies, own) = (island.iter().map(|it| it.1), own.iter().map(|it| it.1));
        sleeps[root] = spawn_island(world, bodies, own).is_some();
    }
    touches.retain(|touch| !sleeps[root_of(touch)]);
}

/// For each awake member, the first member of its island.
fn roots<'s>(awake: usize, touches: &[Touch], scratch: &'s Bump) -> &'s [usize] {
    fn find(parents: &mut [usize], mut member: usize) -> usize {
        while parents[member] != member {
            parents[member] = parents[parents[member]];
            member = parents[member];
        }
        member
    }
    let parents = scratch.alloc_slice_fill_with(awake, |member| member);
    for [a, b] in touches.iter().map(|touch| touch.pair.map(|member| member as usize)) {
        // A wall does not join what stands on it.
        if a < awake && b < awake {
            let (a, b) = (find(parents, a), find(parents, b));
            parents[a.max(b)] = a.min(b);
        }
    }
    // A parent comes before its children, so it already names the root.
    (0..awake).for_each(|member| parents[member] = parents[parents[member]]);
    parents
}

/// `None` at the world's size limit, where the bodies stay awake.
fn spawn_island(
    world: &mut World,
    bodies: impl Iterator<Item = Handle<Body>> + Clone,
    contacts: impl Iterator<Item = Contact>,
) -> Option<()> {
    let handle = world.try_spawn(Island::default()).ok()?;
    let (objects, heap) = world.split();
    let island = &mut objects[handle];
    let filled = island.bodies.try_extend(bodies.clone(), heap);
    if filled.and_then(|()| island.contacts.try_extend(contacts, heap)).is_err() {
        world.despawn(handle);
        return None;
    }
    for body in bodies {
        let body = &mut world[body];
        (body.island, body.velocity, body.spin) = (Some(handle), Vec2::ZERO, 0.0);
    }
    Some(())
}
