//! Areas of interest, against a search of every object.

use std::collections::BTreeSet;

use rand::RngExt;
use snapshot_core::replication::{Replica, View, ViewEncoder};
use snapshot_core::{Area, Handle, Point, Rng, Snapshot, Spatial, World};

use crate::game::{Body, pick};
use crate::support::{below, each_seed};

#[derive(Snapshot)]
pub struct Mote {
    #[snapshot(quantize = 0.01)]
    pub at: [f32; 3],
    pub is_cloaked: bool,
}

impl Spatial for Mote {
    fn position(&self) -> Point {
        self.at.into()
    }
}

pub fn mote(at: [f32; 3]) -> Mote {
    Mote { at, is_cloaked: false }
}

#[test]
fn an_area_has_what_is_within_it_and_keeps_what_is_within_its_margin() {
    each_seed(12, |rng| {
        let (depth, scale) = (below(2, rng) as f32, [1.0, 1e-3, 1e9][below(3, rng)]);
        let place =
            |rng: &mut Rng| [1.0, 1.0, depth].map(|it| it * scale * rng.random_range(-50.0..50.0));
        let (mut world, mut replica, mut view) = (World::new(), Replica::new(), View::new(None));
        let (mut image, mut shown, mut centre) = (world.snapshot(), BTreeSet::new(), [0.0; 3]);
        let (encoder, mut radius) = (&mut ViewEncoder::default(), 20.0 * scale);
        for tick in 0..100 {
            for _ in 0..below(40, rng) {
                match (below(400, rng), pick::<Mote>(&world, rng)) {
                    (0, _) => world.restore(&image),
                    (1..4, _) => world.snapshot_into(&mut image),
                    (4..8, _) => {
                        radius = scale * [0.0, 1.0, 20.0, 30.0, f32::INFINITY][below(5, rng)]
                    }
                    (8..12, _) => {
                        _ = world.spawn(mote([[f32::NAN, 1e15, -1e15][below(3, rng)]; 3]))
                    }
                    (12..30, _) => _ = world.spawn(Body::default()),
                    (30..70, Some(it)) => _ = world.despawn(it),
                    (70..90, Some(it)) => world[it].is_cloaked ^= true,
                    (90..250, Some(it)) => world[it].at[0] += place(rng)[0] / 8.0,
                    _ => _ = world.spawn(mote(place(rng))),
                }
            }
            centre[1] += place(rng)[1] / 16.0;
            replica.update(&world, tick);
            let area = Area::around(centre, radius).margin(3.0 * scale);
            let state = view.update(&replica, encoder, |interest| {
                interest.show_near_with(area, |it: &Mote, _| (!it.is_cloaked).then_some(1.0));
            });
            let is_near = |(handle, it): &(Handle<Mote>, &Mote)| {
                let reach = if shown.contains(handle) { radius + 3.0 * scale } else { radius };
                let squared = (0..3).map(|axis| it.at[axis] - centre[axis]).map(|it| it * it);
                !it.is_cloaked && squared.sum::<f32>() <= reach * reach
            };
            let near = BTreeSet::from_iter(world.iter().filter(is_near).map(|(handle, _)| handle));
            shown = BTreeSet::from_iter(state.to_world().handles::<Mote>());
            assert_eq!(shown, near);
        }
    });
}

#[test]
fn strafing_within_the_margin_makes_nothing_flicker() {
    let (mut world, mut replica, rng) = (World::new(), Replica::new(), &mut Rng::new(1));
    for _ in 0..2_000 {
        world.spawn(mote([rng.random_range(-99.0..99.0), rng.random_range(-99.0..99.0), 0.0]));
    }
    replica.update(&world, 0);
    let transitions = |area: fn([f32; 2]) -> Area| {
        let (mut view, encoder) = (View::new(None), &mut ViewEncoder::default());
        let mut at = |x| view.update(&replica, encoder, |it| it.show_near::<Mote>(area([x, 0.0])));
        [0.0, 4.0, 0.0, 4.0].map(|x| at(x).transitions().len())[2..].iter().sum::<usize>()
    };
    assert!(transitions(|centre| Area::around(centre, 40.0).margin(0.0)) > 20);
    assert_eq!(transitions(|centre| Area::around(centre, 40.0)), 0);
}
