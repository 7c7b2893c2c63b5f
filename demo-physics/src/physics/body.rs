//! A rigid body, and the island that it sleeps in.

use std::any::Any;
use std::f32::consts::PI;

use snapshot_core::{Handle, List, Snapshot};

use super::TICK;
use crate::limits::MAX_DISTANCE;
use crate::math::{Rotation, Vec2};

/// A body whose every point is slower than this, in metres per second, counts as still.
const STILL_SPEED: f32 = 0.06;

/// A body's outline around its centre.
#[derive(Snapshot, Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A disc.
    Circle {
        /// In metres.
        radius: f32,
    },
    /// A rectangle.
    Box {
        /// Half its width and half its height.
        half: Vec2,
    },
}

impl Shape {
    pub(crate) fn rectangle(width: f32, height: f32) -> Self {
        Self::Box { half: Vec2::new(width, height) * 0.5 }
    }

    /// Half the size of the upright rectangle around it.
    pub fn extent(self, rotation: Rotation) -> Vec2 {
        match self {
            Self::Circle { radius } => Vec2::new(radius, radius),
            Self::Box { half } => {
                let axis = rotation.0.abs();
                Vec2::new(axis.dot(half), axis.y * half.x + axis.x * half.y)
            }
        }
    }

    /// No point of it is further from the centre.
    pub(super) fn reach(self) -> f32 {
        match self {
            Self::Circle { radius } => radius,
            Self::Box { half } => half.x + half.y,
        }
    }
}

/// Anything solid: a wall, a crate, a ball, a barrel, a shot or a player's hull.
#[derive(Snapshot, Clone, Copy, Debug)]
pub struct Body {
    /// Where its centre is.
    #[snapshot(quantize = 0.004)]
    pub position: Vec2,
    /// How it is turned.
    #[snapshot(quantize = 0.004)]
    pub rotation: Rotation,
    /// In metres per second.
    #[snapshot(quantize = 0.25)]
    pub velocity: Vec2,
    /// In radians per second, anticlockwise.
    #[snapshot(server_only)]
    pub spin: f32,
    /// Its outline.
    pub shape: Shape,
    /// The object that it belongs to, such as a [`Player`](crate::Player). Downcast it to find out.
    pub owner: Option<Handle<dyn Any>>,
    /// Zero for a wall.
    pub(super) inverse_mass: f32,
    pub(super) inverse_inertia: f32,
    #[snapshot(server_only)]
    pub(super) still_ticks: u8,
    pub(super) island: Option<Handle<Island>>,
}

/// Touching bodies that fell asleep together, and will wake together.
#[derive(Snapshot, Default)]
pub(super) struct Island {
    #[snapshot(server_only)]
    pub bodies: List<Handle<Body>>,
    /// Their part of the contact cache, so that a stack wakes with its weight already carried.
    #[snapshot(server_only)]
    pub contacts: List<Contact>,
}

/// What two touching bodies last did to each other. The solver starts from it.
#[derive(Snapshot, Clone, Copy)]
pub(super) struct Contact {
    pub bodies: [Handle<Body>; 2],
    pub impulses: [Impulse; 2],
}

/// The impulse at one point of a contact, in one substep.
#[derive(Snapshot, Clone, Copy, Default)]
pub(super) struct Impulse {
    pub push: f32,
    pub friction: f32,
}

/// What a tick does to a body.
pub(super) struct Motion {
    pub velocity: Vec2,
    pub spin: f32,
    pub moved: Vec2,
    pub turned: f32,
}

impl Body {
    /// A body that never moves.
    pub(crate) fn wall(shape: Shape, position: Vec2) -> Self {
        Self {
            position,
            rotation: Rotation::NONE,
            velocity: Vec2::ZERO,
            spin: 0.0,
            shape,
            owner: None,
            inverse_mass: 0.0,
            inverse_inertia: 0.0,
            still_ticks: 0,
            island: None,
        }
    }

    /// A body that falls. A crate has a `density` of 1.
    pub(crate) fn loose(shape: Shape, position: Vec2, density: f32) -> Self {
        let (area, inertia_per_mass) = match shape {
            Shape::Circle { radius } => (PI * radius * radius, 0.5 * radius * radius),
            Shape::Box { half } => (4.0 * half.x * half.y, half.dot(half) / 3.0),
        };
        let inverse_mass = 1.0 / (area * density);
        let inverse_inertia = inverse_mass / inertia_per_mass;
        Self { inverse_mass, inverse_inertia, ..Self::wall(shape, position) }
    }

    /// The same body, which nothing can turn.
    pub(crate) fn upright(self) -> Self {
        Self { inverse_inertia: 0.0, ..self }
    }

    /// Whether it never moves.
    pub fn is_wall(&self) -> bool {
        self.inverse_mass == 0.0
    }

    /// Whether it has come to rest, and costs nothing until something disturbs it.
    pub fn is_asleep(&self) -> bool {
        self.island.is_some()
    }

    /// Whether it is neither a wall nor asleep.
    pub fn is_awake(&self) -> bool {
        !self.is_wall() && !self.is_asleep()
    }

    /// Whether a point is inside it.
    pub fn contains(&self, point: Vec2) -> bool {
        let local = self.rotation.undo(point - self.position).abs();
        match self.shape {
            Shape::Circle { radius } => local.length() <= radius,
            Shape::Box { half } => local.x <= half.x && local.y <= half.y,
        }
    }

    /// Whether its numbers mean nothing any more. One NaN would spread through a whole heap.
    pub(super) fn is_lost(&self) -> bool {
        let (place, speed) = (self.position.abs(), self.velocity.dot(self.velocity));
        let rest = speed + self.spin + self.inverse_mass + self.inverse_inertia;
        let rest = rest + self.rotation.0.x + self.rotation.0.y + self.shape.reach();
        !(place.x <= MAX_DISTANCE && place.y <= MAX_DISTANCE && rest.is_finite())
    }

    pub(super) fn advance(&mut self, motion: Motion) {
        self.position += motion.moved;
        self.rotation = self.rotation.turned(motion.turned);
        (self.velocity, self.spin) = (motion.velocity, motion.spin);
        let travel = motion.moved.length() + motion.turned.abs() * self.shape.reach();
        let is_still = travel < STILL_SPEED * TICK;
        self.still_ticks = if is_still { self.still_ticks.saturating_add(1) } else { 0 };
    }
}
