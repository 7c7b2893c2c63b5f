//! What presentation is told, against a comparison of everything.

use std::any::Any;
use std::collections::BTreeMap;

use rand::RngExt;
use snapshot_core::{Changes, Handle, List, Rng, Snapshot, Watcher, World};

use crate::game::pick;
use crate::support::{below, each_seed, reloaded};

#[derive(Snapshot)]
struct Plain(u8);

#[derive(Snapshot)]
struct Marker;

#[derive(Snapshot)]
struct Nested(List<List<u8>>);

/// Each object's type and content. A list's text names its block, which is part of its holder.
fn contents(world: &World) -> BTreeMap<Handle<dyn Any>, (&'static str, String)> {
    let content = |object: &dyn Any| match (object.downcast_ref(), object.downcast_ref()) {
        (Some(Plain(value)), _) => value.to_string(),
        (_, Some(Nested(rows))) => {
            let all: Vec<_> = rows.iter(world).map(|row| (row, row.as_slice(world))).collect();
            format!("{rows:?} {all:?}")
        }
        _ => String::new(),
    };
    let all = world.iter::<dyn Any>();
    all.map(|(handle, it)| (handle, (world.type_name(handle).unwrap(), content(it)))).collect()
}

fn change(world: &mut World, rng: &mut Rng) {
    let (all, value) = (world.handles::<dyn Any>(), below(3, rng) as u8);
    match (below(10, rng), pick::<Plain>(world, rng), pick::<Nested>(world, rng)) {
        (0, ..) => _ = world.spawn(Plain(value)),
        (1, ..) => _ = world.spawn(Marker),
        (2, ..) => _ = world.spawn(Nested(List::new())),
        (3 | 4, ..) if all.len() > 10 => _ = world.despawn(all[below(all.len(), rng)]),
        (5, Some(plain), _) => world[plain].0 = value,
        (_, _, Some(nested)) => {
            let (objects, heap) = world.split();
            let rows = &mut objects[nested].0;
            let found = rows.with(below(3, rng), heap, |row, heap| match row.last_mut(heap) {
                Some(last) if rng.random() => *last = value,
                _ => row.push(value, heap),
            });
            found.unwrap_or_else(|| rows.push(List::new(), heap));
        }
        _ => {}
    }
}

#[test]
fn a_look_reports_exactly_what_differs_across_restores_and_loads() {
    each_seed(8, |rng| {
        let (mut world, mut watcher) = (World::new(), Watcher::new());
        let (mut images, mut before) = ([world.snapshot(), world.snapshot()], BTreeMap::new());
        for _ in 0..200 {
            for _ in 0..below(12, rng) {
                match below(40, rng) {
                    0 | 1 => world.snapshot_into(&mut images[below(2, rng)]),
                    2 => world.restore(&images[below(2, rng)]),
                    3 if rng.random() => world = reloaded(&world),
                    _ => change(&mut world, rng),
                }
            }
            let (now, mut expected) = (contents(&world), Changes::default());
            for (handle, new) in &now {
                match before.get(handle) {
                    Some(old) if old == new => {}
                    Some((ty, _)) if *ty == new.0 => expected.changed.push(*handle),
                    _ => expected.spawned.push(*handle),
                }
            }
            before.retain(|handle, old| now.get(handle).is_none_or(|new| new.0 != old.0));
            expected.despawned.extend(before.keys());
            assert_eq!(watcher.look(&world), expected);
            before = now;
        }
    });
}
