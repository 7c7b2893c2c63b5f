//! Makes the entities follow the frame's changes.

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use snapshot_core::Changes;
use sync_protocol::Game;

use super::entities::{AnyObject, Appeared, Mirrored, Mirrors, Vanishing};
use super::registry::{Registry, Update};
use crate::frame::Frame;
use crate::session::{Session, SessionId};

pub(crate) fn register(app: &mut App) {
    app.init_resource::<Registry>().init_resource::<Mirrors>().add_observer(note_orphan);
}

/// The plugin forgets an entity before it despawns it, so one that is still known went some other way.
fn note_orphan(removed: On<Remove, Mirrored>, mut mirrors: ResMut<Mirrors>) {
    if let Some(object) = mirrors.object(removed.entity) {
        mirrors.remove(object);
        mirrors.orphans.push(object);
    }
}

/// Observers run in the order of the commands. So every mirror is right before any observer runs, and
/// an entity is whole before its mirrors are added.
pub(crate) fn follow<G: Game>(
    session: Option<Res<Session<G>>>,
    mut frame: ResMut<Frame<G>>,
    mut mirrors: ResMut<Mirrors>,
    mut registry: ResMut<Registry>,
    mut transforms: Query<&mut Transform, (With<Mirrored>, Allow<Disabled>)>,
    mut commands: Commands,
) {
    if frame.has_switched {
        mirrors.clear().into_iter().for_each(|entity| vanish(entity, false, &mut commands));
    }
    let Some((session, view)) = session.as_ref().and_then(|it| Some((it.id(), it.view()?))) else {
        return;
    };
    let (has_jumped, changes) = (frame.has_jumped, &mut frame.changes);
    if !mirrors.orphans.is_empty() {
        adopt(std::mem::take(&mut mirrors.orphans), changes);
    }
    let gone = hand_over(changes, &mut mirrors);
    let mut new = Vec::new();
    for &object in &changes.spawned {
        let is_wanted = || registry.types.iter().any(|ty| (ty.includes)(&view, object));
        if mirrors.entity(object).is_none() && is_wanted() {
            let entity = commands.spawn_empty().id();
            mirrors.insert(object, entity);
            new.push((object, entity));
        }
    }

    let is_current = is_current::<G>;
    let update = Update { session, is_current, view, changes, mirrors: &mirrors, gone: &gone };
    let is_real = |crossed: &[AnyObject], object| !has_jumped && !has(crossed, object);
    registry.types.iter().for_each(|ty| (ty.refresh)(&update, &mut commands));
    for &(object, entity) in &gone {
        vanish(entity, is_real(&changes.left, object), &mut commands);
    }
    new.iter().for_each(|&(_, entity)| _ = commands.entity(entity).try_insert(Mirrored));
    let mut place =
        |entity, new| transforms.get_mut(entity).map(|mut it| it.set_if_neq(new)).is_ok();
    registry.writers.iter_mut().for_each(|write| write(&update, &mut commands, &mut place));
    registry.types.iter().for_each(|ty| (ty.add)(&update, &mut commands));
    for (object, entity) in new {
        let is_new = is_real(&changes.entered, object);
        commands.queue(move |world: &mut World| {
            if !is_current(world, session) {
                // It has not appeared, so it does not vanish.
                despawn(entity, world);
            } else if world.get_entity(entity).is_ok() {
                world.trigger(Appeared { entity, is_new });
            }
        });
    }
}

fn is_current<G: Game>(world: &World, session: SessionId) -> bool {
    world.get_resource::<Session<G>>().is_some_and(|it| it.id() == session)
}

/// Counts the objects that have lost their entities among those that have come into sight.
fn adopt(mut orphans: Vec<AnyObject>, changes: &mut Changes) {
    orphans.retain(|&object| !has(&changes.despawned, object));
    orphans.sort_unstable();
    changes.changed.retain(|&object| !has(&orphans, object));
    for list in [&mut changes.spawned, &mut changes.entered] {
        list.extend(&orphans);
        list.sort_unstable();
    }
}

/// Moves the entities of objects that have new handles, and returns those whose objects are gone.
fn hand_over(changes: &Changes, mirrors: &mut ResMut<Mirrors>) -> Vec<(AnyObject, Entity)> {
    let kept = changes.replaced.iter().filter_map(|&(old, new)| Some((new, mirrors.remove(old)?)));
    let kept = Vec::from_iter(kept);
    let gone = changes.despawned.iter().filter_map(|&object| {
        // This looks first, so that `Mirrors` counts as changed only when it is.
        mirrors.entity(object).and_then(|_| Some((object, mirrors.remove(object)?)))
    });
    let gone = Vec::from_iter(gone);
    kept.into_iter().for_each(|(object, entity)| mirrors.insert(object, entity));
    gone
}

fn vanish(entity: Entity, is_destroyed: bool, commands: &mut Commands) {
    commands.queue(move |world: &mut World| {
        // An observer may have despawned it.
        if world.get_entity(entity).is_ok() {
            world.trigger(Vanishing { entity, is_destroyed });
            world.flush();
            despawn(entity, world);
        }
    });
}

/// Its descendants go with it, except for those that have objects of their own.
fn despawn(entity: Entity, world: &mut World) {
    let children = |of| world.get::<Children>(of).map_or(&[][..], |all| &all[..]);
    let (mut unseen, mut spared) = (children(entity).to_vec(), Vec::new());
    while let Some(descendant) = unseen.pop() {
        match world.get::<Mirrored>(descendant) {
            Some(_) => spared.push(descendant),
            None => unseen.extend(children(descendant)),
        }
    }
    for descendant in spared {
        let _ = world.get_entity_mut(descendant).map(|mut it| _ = it.remove::<ChildOf>());
    }
    let _ = world.try_despawn(entity);
}

fn has(sorted: &[AnyObject], object: AnyObject) -> bool {
    sorted.binary_search(&object).is_ok()
}
