//! What a game pays in its own loops: iterating a pool, and finding objects by handle.

use std::hint::black_box;
use std::ops::{Index, IndexMut};

use rand::seq::SliceRandom;
use slotmap::{DenseSlotMap, SlotMap};
use snapshot_core::Rng;

use crate::data::flat::{Body, bodies, world};
use crate::race::Race;
use crate::report::{Report, Target};

pub(super) fn run(size: usize, report: &mut Report) {
    iterate(size, report);
    for (work, writes, most) in [("read by handle", false, 1.3), ("write by handle", true, 2.0)] {
        let (mut race, world) = (Race::default(), world(size));
        let handles = world.handles::<Body>();
        visit(&mut race, "World", world, handles, writes, |world| &mut **world);

        let mut map = SlotMap::new();
        let keys = bodies(size).map(|body| map.insert(body)).collect();
        visit(&mut race, "SlotMap", map, keys, writes, |map| map);

        let mut map = DenseSlotMap::new();
        let keys = bodies(size).map(|body| map.insert(body)).collect();
        visit(&mut race, "DenseSlotMap", map, keys, writes, |map| map);

        let times = race.run();
        report.show(work, &times);
        for peer in &times[1..] {
            report.compare(work, &times[0], Target::Within(most), peer);
        }
    }
}

fn iterate(size: usize, report: &mut Report) {
    let (mut world, mut bodies) = (world(size), Vec::from_iter(bodies(size)));
    let mut race = Race::default();
    race.add("iter", |clock| {
        let world = black_box(&world);
        clock.time(|| world.iter::<Body>().map(|(_, body)| body.mass).sum::<f32>());
    });
    race.add("Vec", |clock| {
        let bodies = black_box(&bodies);
        clock.time(|| bodies.iter().map(|body| body.mass).sum::<f32>());
    });
    let times = race.run();
    report.show("iterate and read", &times);
    report.compare("iter", &times[0], Target::Within(1.1), &times[1]);

    let mut race = Race::default();
    race.add("iter_mut", |clock| {
        let world = black_box(&mut world);
        clock.time(|| world.iter_mut::<Body>().for_each(|(_, body)| body.advance()));
    });
    race.add("Vec", |clock| {
        let bodies = black_box(&mut bodies);
        clock.time(|| bodies.iter_mut().for_each(Body::advance));
    });
    let times = race.run();
    report.show("iterate and write", &times);
    report.compare("iter_mut", &times[0], Target::Within(1.1), &times[1]);
}

/// Adds a candidate that visits every body once, in the same random order as the others.
fn visit<Owner: 'static, Key: Copy + 'static, Store: IndexMut<Key, Output = Body>>(
    race: &mut Race<'_>,
    name: &str,
    mut owner: Owner,
    mut keys: Vec<Key>,
    writes: bool,
    store: impl Fn(&mut Owner) -> &mut Store + 'static,
) {
    keys.shuffle(&mut Rng::new(4));
    race.add(name, move |clock| {
        let store = store(&mut owner);
        match writes {
            true => clock.time(|| write(store, &keys)),
            false => _ = clock.time(|| read(store, &keys)),
        }
    });
}

#[inline(never)]
fn read<Key: Copy>(store: &impl Index<Key, Output = Body>, keys: &[Key]) -> f32 {
    keys.iter().map(|&key| store[key].mass).sum()
}

#[inline(never)]
fn write<Key: Copy>(store: &mut impl IndexMut<Key, Output = Body>, keys: &[Key]) {
    keys.iter().for_each(|&key| store[key].advance());
}
