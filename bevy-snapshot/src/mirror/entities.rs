//! What marks an object's entity, and the lookups between the two.

use std::any::Any;
use std::fmt;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use snapshot_core::{Handle, Object};
use sync_protocol::{Blended, Game};

use crate::session::{Session, SessionId};

pub(super) type AnyObject = Handle<dyn Any>;

/// On the entity of each object of a [registered](crate::MirrorApp) type or interface `T`.
///
/// It is added after the entity's transform and mirrored components, so observe `On<Add, Mirror<T>>` to
/// give the entity a sprite. It counts as changed in just the frames in which the object's value, one of
/// its containers or its handle has changed, and under a send budget also when a later value is on its way.
/// [`Session::get`] reads the object.
#[derive(Component)]
pub struct Mirror<T: Object + ?Sized> {
    pub(super) handle: Handle<T>,
    /// Nothing once the object is gone, since its handle may then name another.
    pub(super) session: Option<SessionId>,
}

/// On every entity that has a [`Mirror`].
///
/// The plugin despawns such an entity with its object. If anything else does, the object gets a new
/// entity in the next frame, so hide it instead. One that is below another is detached when the plugin
/// despawns that.
#[derive(Component, Debug)]
#[non_exhaustive]
pub struct Mirrored;

/// Triggered on an object's new entity, once that has all its components.
#[derive(EntityEvent, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Appeared {
    /// The entity.
    pub entity: Entity,
    /// Whether the object has just been spawned. Otherwise it has come into sight, or was there at a
    /// join, a load or a seek.
    pub is_new: bool,
}

/// Triggered on an object's entity just before that is despawned. The object can no longer be read.
#[derive(EntityEvent, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Vanishing {
    /// The entity.
    pub entity: Entity,
    /// Whether the object has just been despawned, or a rollback has taken it back. Otherwise it has
    /// gone out of sight, or a reconnect, a seek or the session's end has left it behind.
    pub is_destroyed: bool,
}

/// Finds the entity of an object, and the object of an entity.
#[derive(Resource, Debug, Default)]
pub struct Mirrors {
    entities: HashMap<AnyObject, Entity>,
    objects: EntityHashMap<AnyObject>,
    /// The objects whose entities the app has despawned.
    pub(super) orphans: Vec<AnyObject>,
}

impl<T: Object + ?Sized> Mirror<T> {
    /// The object's handle. A predicted object may get another, so keep the entity rather than this.
    pub fn handle(&self) -> Handle<T> {
        self.handle
    }
}

impl<G: Game> Session<G> {
    /// The object of an entity, unless it is gone or is of an earlier session.
    pub fn get<T: Object + ?Sized>(&self, mirror: &Mirror<T>) -> Option<&T> {
        self.blended(mirror).map(|it| it.current)
    }

    /// The same with its earlier value, and the world in which to read its containers.
    pub fn blended<T: Object + ?Sized>(&self, mirror: &Mirror<T>) -> Option<Blended<'_, T>> {
        self.view().filter(|_| mirror.session == Some(self.id()))?.get(mirror.handle)
    }
}

impl Mirrors {
    /// The entity of an object, if it is in view and its type is registered.
    pub fn entity<T: ?Sized>(&self, object: Handle<T>) -> Option<Entity> {
        self.entities.get(&AnyObject::from_bits(object.to_bits())?).copied()
    }

    /// The object of an entity. Its [`Mirror`] has the handle with a type.
    pub fn object(&self, entity: Entity) -> Option<Handle<dyn Any>> {
        self.objects.get(&entity).copied()
    }

    pub(super) fn insert(&mut self, object: AnyObject, entity: Entity) {
        self.entities.insert(object, entity);
        self.objects.insert(entity, object);
    }

    pub(super) fn remove(&mut self, object: AnyObject) -> Option<Entity> {
        self.entities.remove(&object).inspect(|entity| _ = self.objects.remove(entity))
    }

    /// Forgets every object, and returns their entities in order of handle.
    pub(super) fn clear(&mut self) -> Vec<Entity> {
        let mut all = Vec::from_iter(std::mem::take(self).entities);
        all.sort_unstable();
        all.into_iter().map(|(_, entity)| entity).collect()
    }
}

impl<T: Object + ?Sized> fmt::Debug for Mirror<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mirror").field(&self.handle).finish()
    }
}
