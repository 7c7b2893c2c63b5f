//! The interface of everything that acts.

use snapshot_core::{Handle, Snapshot, World};

use super::{Event, PlayerId};
use crate::physics::Body;

/// An object with rules of its own. `Handle<dyn Behaviour>` survives saves like any other handle.
#[snapshot_core::interface]
pub(super) trait Behaviour {
    /// Runs in every tick, before the bodies move. It should write only when something happens.
    fn tick(_me: Handle<Self>, _world: &mut World, _events: &mut Vec<Event>) {}

    /// An alarm that was set for it is due.
    fn alarm(me: Handle<Self>, world: &mut World, events: &mut Vec<Event>);

    /// Its body ran into `_other`, or the other way round.
    fn collide(
        _me: Handle<Self>,
        _world: &mut World,
        _other: Handle<Body>,
        _speed: f32,
        _events: &mut Vec<Event>,
    ) {
    }

    /// A shot or a blast reached its body.
    fn harm(_me: Handle<Self>, _world: &mut World, _harm: Harm, _events: &mut Vec<Event>) {}
}

#[derive(Clone, Copy)]
pub(super) struct Harm {
    pub damage: u8,
    /// Who gets the credit.
    pub by: Option<PlayerId>,
}

/// The behaviour that a body belongs to.
pub(super) fn owner(world: &World, body: Handle<Body>) -> Option<Handle<dyn Behaviour>> {
    world.downcast(world.get(body)?.owner?)
}

/// Spawns a body that belongs to `owner`, unless the world is full.
pub(super) fn embody<T: Snapshot>(
    world: &mut World,
    owner: Handle<T>,
    mut body: Body,
) -> Option<Handle<Body>> {
    body.owner = Some(owner.upcast());
    world.try_spawn(body).ok()
}
