//! Sparks and blasts. They come from events and are no part of the world.

use std::collections::VecDeque;

use crate::{Barrel, Event, Player, Rotation, Vec2};
use eframe::egui::{Color32, Painter};
use snapshot_core::World;

use super::camera::Camera;
use super::limits::MAX_EFFECTS;
use super::theme;

#[derive(Default)]
pub struct Effects(VecDeque<Burst>);

struct Burst {
    at: Vec2,
    radius: f32,
    colour: Color32,
    /// From 0 to 1.
    age: f32,
}

impl Effects {
    pub fn start(&mut self, event: Event, world: &World) {
        let hull = |id| Some(world[Player::find(world, id)?].hull(world)?.position);
        let (at, radius, colour) = match event {
            Event::Explosion { at } => (Some(at.position()), Barrel::BLAST_RADIUS, theme::FLAME),
            Event::Impact { at } => (Some(at.position()), 0.8, theme::BALL),
            Event::PickedUp { player, item } => (hull(player), 2.0, theme::item(item)),
            Event::Fired { .. } | Event::Downed { .. } => return,
        };
        if self.0.len() == MAX_EFFECTS {
            self.0.pop_front();
        }
        self.0.extend(at.map(|at| Burst { at, radius, colour, age: 0.0 }));
    }

    pub fn age(&mut self, seconds: f32) {
        self.0.retain_mut(|burst| {
            burst.age += seconds / (0.25 + burst.radius * 0.08);
            burst.age < 1.0
        });
    }

    pub fn draw(&self, painter: &Painter, camera: &Camera) {
        for &Burst { at, radius, colour, age } in &self.0 {
            if !camera.sees(at, Vec2::new(radius, radius)) {
                continue;
            }
            let (centre, left) = (camera.to_screen(at), 1.0 - age);
            let reach = radius * (1.0 - left * left * left);
            let faded = |strength: f32| colour.gamma_multiply(strength * left);
            if radius > 1.0 {
                painter.circle(centre, reach * camera.zoom * 0.8, faded(0.14), (2.0, faded(0.6)));
            }
            painter.circle_filled(centre, reach * camera.zoom * 0.4 * left, faded(0.7));
            for spark in 0..5 + radius as u8 * 3 {
                // The golden angle spreads any number of sparks evenly.
                let direction = Rotation::from_radians(f32::from(spark) * 2.4 + at.x).0;
                let ray = camera.scaled(direction * (reach * (0.6 + f32::from(spark % 3) * 0.2)));
                painter.line_segment([centre + ray * 0.8, centre + ray], (1.5, faded(1.0)));
            }
        }
    }
}
