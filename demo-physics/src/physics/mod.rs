//! Rigid bodies that stack and sleep. Nothing here knows the game's rules.
//!
//! What outlasts a tick is in the world: bodies, the contact cache and sleeping islands. The rest
//! is scratch. A tick reads sleeping bodies but never borrows them mutably, so images, checksums
//! and deltas pay only for what moves.

mod body;
mod broad;
mod cache;
mod islands;
mod lanes;
mod narrow;
mod scene;
mod solver;

use std::cell::RefCell;

pub use body::{Body, Shape};
use bumpalo::Bump;
use bumpalo::collections::{CollectIn, Vec as ScratchVec};
pub(crate) use islands::{remove, wake};
use snapshot_core::{Handle, World};

use crate::math::Vec2;
use scene::{Scene, Touch};

/// How many ticks make a second.
pub const TICKS_PER_SECOND: u16 = 60;

/// The length of a tick, in seconds.
pub(crate) const TICK: f32 = 1.0 / TICKS_PER_SECOND as f32;

/// Bodies that meet more slowly than this, in metres per second, make no [`Hit`].
const HIT_SPEED: f32 = 2.0;

/// Two bodies ran into each other.
pub(crate) struct Hit {
    pub bodies: [Handle<Body>; 2],
    pub point: Vec2,
    pub speed: f32,
}

thread_local! {
    /// Shared by all worlds on a thread. Only its capacity outlasts a tick.
    static SCRATCH: RefCell<Bump> = RefCell::default();
}

/// Moves the bodies on by one tick.
pub(crate) fn step(world: &mut World) -> Vec<Hit> {
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.reset();
        let (scene, mut touches) = find_touches(world, scratch);
        cache::recall(world, &scene, &mut touches, scratch);
        let hits = advance(world, &scene, &mut touches, scratch);
        islands::put_to_sleep(world, &scene, &mut touches, scratch);
        cache::store(world, touches.iter().map(|touch| scene.contact(touch)));
        scene.lost.iter().for_each(|&body| remove(world, body));
        hits
    })
}

/// Wakes the islands that awake bodies touch, and finds all touches in order of their handles.
///
/// Waking spreads by one island a tick. One that is touched beyond that holds still until the next.
fn find_touches<'s>(world: &mut World, scratch: &'s Bump) -> (Scene<'s>, ScratchVec<'s, Touch>) {
    let mut scene = Scene::gather(world, scratch);
    let mut pairs = broad::pairs(&scene.bounds, scene.awake().len(), scratch);
    let mut woke = false;
    for &pair in &pairs {
        let sleeper = scene.members(pair).into_iter().find(|member| member.body.is_asleep());
        if let Some(sleeper) = sleeper.filter(|_| scene.touch(pair).is_some()) {
            woke |= wake(world, sleeper.handle).is_some();
        }
    }
    if woke {
        scene = Scene::gather(world, scratch);
        pairs = broad::pairs(&scene.bounds, scene.awake().len(), scratch);
    }
    let touches = touches_of(&scene, &pairs, scratch);
    (scene, touches)
}

/// In order of handle.
fn touches_of<'s>(
    scene: &Scene,
    pairs: &[broad::Pair],
    scratch: &'s Bump,
) -> ScratchVec<'s, Touch> {
    let keyed = pairs.iter().map(|&pair| scene.ordered(pair));
    let mut keyed: ScratchVec<_> = keyed.collect_in(scratch);
    keyed.sort_unstable_by_key(|&(key, _)| key);
    let mut touches = ScratchVec::with_capacity_in(keyed.len(), scratch);
    touches.extend(keyed.iter().filter_map(|&(_, pair)| scene.touch(pair)));
    touches
}

/// Moves the awake bodies of a scene.
fn advance(world: &mut World, scene: &Scene, touches: &mut [Touch], scratch: &Bump) -> Vec<Hit> {
    for (member, motion) in scene.awake().iter().zip(solver::solve(scene, touches, scratch)) {
        world[member.handle].advance(motion);
    }
    let hits = touches.iter().filter(|touch| touch.pushed && touch.approach > HIT_SPEED);
    let hit = |touch: &Touch| Hit {
        bodies: scene.handles(touch.pair),
        point: scene.point(touch),
        speed: touch.approach,
    };
    hits.map(hit).collect()
}

/// Moves a few bodies by one tick, as if all others were walls. It needs no `server_only` field.
#[cfg(feature = "client")]
pub(crate) fn step_only(world: &mut World, moving: &[Handle<Body>]) -> Vec<Hit> {
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.reset();
        let scene =
            Scene::gather_where(world, scratch, |handle, body| match moving.contains(&handle) {
                true => *body,
                false => Body { rotation: body.rotation, ..Body::wall(body.shape, body.position) },
            });
        let pairs = broad::pairs(&scene.bounds, scene.awake().len(), scratch);
        advance(world, &scene, &mut touches_of(&scene, &pairs, scratch), scratch)
    })
}

#[cfg(test)]
mod tests;
