//! Plane geometry from operations that give the same bits on every platform.
//!
//! Those are `+ - * /`, `sqrt`, comparisons and `libm`. The standard `min` and `max` are not among
//! them, because they may return either zero when given `0.0` and `-0.0`.

use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use rand_core::Rng as _;
use snapshot_core::{Rng, Snapshot};

/// A point or a direction, in metres.
#[derive(Snapshot, Clone, Copy, Debug, Default, PartialEq)]
pub struct Vec2 {
    /// To the right.
    pub x: f32,
    /// Upwards.
    pub y: f32,
}

impl Vec2 {
    /// The origin.
    pub const ZERO: Self = Self::new(0.0, 0.0);

    /// A vector from its parts.
    pub const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    /// The distance from the origin.
    pub fn length(self) -> f32 {
        self.dot(self).sqrt()
    }

    pub(crate) fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }

    pub(crate) fn cross(self, other: Self) -> f32 {
        self.x * other.y - self.y * other.x
    }

    /// A quarter turn anticlockwise.
    pub(crate) fn perpendicular(self) -> Self {
        Self::new(-self.y, self.x)
    }

    pub(crate) fn abs(self) -> Self {
        Self::new(self.x.abs(), self.y.abs())
    }

    /// The direction and the length. A vector too short to have a direction points up.
    pub(crate) fn split(self) -> (Self, f32) {
        let length = self.length();
        (if length > 1e-6 { self * (1.0 / length) } else { Self::new(0.0, 1.0) }, length)
    }
}

impl Add for Vec2 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl AddAssign for Vec2 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Vec2 {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f32> for Vec2 {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}

impl Neg for Vec2 {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.x, -self.y)
    }
}

/// An angle, kept as the place where it takes the x axis, so that using it needs no trigonometry.
#[derive(Snapshot, Clone, Copy, Debug, PartialEq)]
pub struct Rotation(pub Vec2);

impl Rotation {
    /// No rotation.
    pub const NONE: Self = Self(Vec2::new(1.0, 0.0));

    /// An anticlockwise rotation.
    pub fn from_radians(angle: f32) -> Self {
        let (sin, cos) = libm::sincosf(angle);
        Self(Vec2::new(cos, sin))
    }

    /// Rotates a vector.
    pub fn apply(self, vector: Vec2) -> Vec2 {
        self.0 * vector.x + self.0.perpendicular() * vector.y
    }

    pub(crate) fn undo(self, vector: Vec2) -> Vec2 {
        Vec2::new(self.0.dot(vector), self.0.cross(vector))
    }

    /// Turned further by a small angle.
    pub(crate) fn turned(self, angle: f32) -> Self {
        let tangent = angle + angle * angle * angle * (1.0 / 3.0);
        Self(self.apply(Vec2::new(1.0, tangent)).split().0)
    }
}

pub(crate) fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

pub(crate) fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// `value`, kept between `-limit` and `limit`. Unlike `clamp`, it accepts any limit.
pub(crate) fn within(value: f32, limit: f32) -> f32 {
    min(max(value, -limit), limit)
}

/// Draws that stay the same from one version of `rand` to the next.
pub(crate) trait Draw {
    fn below(&mut self, count: u32) -> u32;
    fn between(&mut self, low: f32, high: f32) -> f32;
}

impl Draw for Rng {
    fn below(&mut self, count: u32) -> u32 {
        ((u64::from(self.next_u32()) * u64::from(count)) >> 32) as u32
    }

    fn between(&mut self, low: f32, high: f32) -> f32 {
        const STEPS: u32 = 1 << 24;
        low + (high - low) * (self.below(STEPS) as f32 / STEPS as f32)
    }
}
