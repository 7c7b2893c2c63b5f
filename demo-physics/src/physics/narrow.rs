//! The narrow phase: where two shapes touch.

use super::{Body, Shape};
use crate::math::{Rotation, Vec2, max, min, within};

/// Where two bodies touch, or are about to.
#[derive(Clone, Copy)]
pub(super) struct Manifold {
    /// From the first body to the second.
    pub normal: Vec2,
    /// Two boxes always have both points, ordered along the normal's perpendicular. A point's place
    /// thus identifies it from one tick to the next, whichever box lends its face.
    pub points: [Option<Point>; 2],
}

#[derive(Clone, Copy)]
pub(super) struct Point {
    /// From the first body's centre, which keeps precision far from the origin.
    pub offset: Vec2,
    /// Negative where they overlap.
    pub gap: f32,
}

impl Manifold {
    fn single(normal: Vec2, offset: Vec2, gap: f32) -> Self {
        Self { normal, points: [Some(Point { offset, gap }), None] }
    }

    /// The same touch as seen from the second body, which is at `second` from the first.
    fn flipped(self, second: Vec2) -> Self {
        let moved = |point: Point| Point { offset: point.offset - second, ..point };
        let points = match self.points.map(|point| point.map(moved)) {
            [first, second @ Some(_)] => [second, first],
            single => single,
        };
        Self { normal: -self.normal, points }
    }

    pub fn deepest(&self) -> Point {
        let points = self.points.into_iter().flatten();
        points.reduce(|a, b| if b.gap < a.gap { b } else { a }).expect("a manifold has a point")
    }
}

/// Where two bodies touch, if the gap between them is less than `margin`.
pub(super) fn collide(a: &Body, b: &Body, margin: f32) -> Option<Manifold> {
    let between = b.position - a.position;
    let manifold = match (a.shape, b.shape) {
        (Shape::Circle { radius }, Shape::Circle { radius: other }) => {
            let (normal, distance) = between.split();
            Manifold::single(normal, normal * radius, distance - radius - other)
        }
        (Shape::Box { half }, Shape::Circle { radius }) => {
            box_and_circle(Rectangle { rotation: a.rotation, half }, between, radius)
        }
        (Shape::Circle { radius }, Shape::Box { half }) => {
            box_and_circle(Rectangle { rotation: b.rotation, half }, -between, radius)
                .flipped(-between)
        }
        (Shape::Box { half }, Shape::Box { half: other }) => {
            let first = Rectangle { rotation: a.rotation, half };
            boxes(first, Rectangle { rotation: b.rotation, half: other }, between, margin)?
        }
    };
    (manifold.deepest().gap < margin).then_some(manifold)
}

#[derive(Clone, Copy)]
struct Rectangle {
    rotation: Rotation,
    half: Vec2,
}

/// One side of a rectangle.
#[derive(Clone, Copy)]
struct Face {
    normal: Vec2,
    /// From the rectangle's centre.
    distance: f32,
    half_length: f32,
}

impl Rectangle {
    /// Of the two faces on each axis, the one towards `direction`.
    fn faces(self, direction: Vec2) -> [Face; 2] {
        let (axis, half) = (self.rotation.0, self.half);
        let face = |normal: Vec2, distance, half_length| {
            let normal = if normal.dot(direction) < 0.0 { -normal } else { normal };
            Face { normal, distance, half_length }
        };
        [face(axis, half.x, half.y), face(axis.perpendicular(), half.y, half.x)]
    }

    /// The face that best separates it from `other`, and the gap there.
    fn best_face(self, other: Self, between: Vec2) -> (Face, f32) {
        let gap = |face: Face| {
            let reach = other.rotation.undo(face.normal).abs().dot(other.half);
            (face, face.normal.dot(between) - face.distance - reach)
        };
        let [first, second] = self.faces(between).map(gap);
        if second.1 > first.1 { second } else { first }
    }
}

fn box_and_circle(rectangle: Rectangle, centre: Vec2, radius: f32) -> Manifold {
    let (local, half) = (rectangle.rotation.undo(centre), rectangle.half);
    let nearest = Vec2::new(within(local.x, half.x), within(local.y, half.y));
    let (normal, distance) = if nearest == local {
        let point = Rectangle { half: Vec2::ZERO, ..rectangle };
        let (face, gap) = rectangle.best_face(point, centre);
        (face.normal, gap)
    } else {
        let (normal, distance) = (local - nearest).split();
        (rectangle.rotation.apply(normal), distance)
    };
    Manifold::single(normal, centre - normal * radius, distance - radius)
}

fn boxes(a: Rectangle, b: Rectangle, between: Vec2, margin: f32) -> Option<Manifold> {
    /// Favours the first box, so that rounding does not pick the face.
    const TIE: f32 = 0.0005;
    let ((face_a, gap_a), (face_b, gap_b)) = (a.best_face(b, between), b.best_face(a, -between));
    if max(gap_a, gap_b) >= margin {
        None
    } else if gap_b > gap_a + TIE {
        Some(clip(face_b, a, -between)?.flipped(-between))
    } else {
        clip(face_a, b, between)
    }
}

/// The ends of the part of `other`'s nearest side that lies over `face`.
fn clip(face: Face, other: Rectangle, centre: Vec2) -> Option<Manifold> {
    let Face { normal, distance, half_length } = face;
    let [first, second] = other.faces(-normal);
    let side = if first.normal.dot(normal) < second.normal.dot(normal) { first } else { second };
    let (tangent, along) = (normal.perpendicular(), -side.normal.perpendicular());
    let middle = centre + side.normal * side.distance;

    // The side is within an eighth of a turn of the face, so `slope` is at least 0.7.
    let (start, slope) = (tangent.dot(middle), tangent.dot(along));
    let low = max(-side.half_length, (-half_length - start) / slope);
    let high = min(side.half_length, (half_length - start) / slope);
    let point = |place: f32| {
        let offset = middle + along * place;
        Some(Point { offset, gap: normal.dot(offset) - distance })
    };
    (low <= high).then(|| Manifold { normal, points: [point(low), point(high)] })
}
