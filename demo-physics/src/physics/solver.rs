//! Finds the impulses that keep bodies apart, and moves the bodies.
//!
//! A tick has several substeps. Each applies the last impulses again, corrects them as stiff damped
//! springs would, moves the bodies, and then takes back the speed that the springs added. Touches
//! that share no awake body are solved four at a time.

use std::f32::consts::TAU;

use bumpalo::Bump;

use super::body::{Impulse, Motion};
use super::lanes::{LANES, Lanes};
use super::scene::{Scene, Touch};
use super::{Shape, TICK};
use crate::limits::{MAX_SPEED, MAX_SPIN};
use crate::math::{Vec2, within};

const GRAVITY: f32 = 12.0;
const FRICTION: Lanes = Lanes::all(0.6);
const SUBSTEPS: usize = 4;
const SUBSTEP: f32 = TICK / SUBSTEPS as f32;

/// The share of its spin that a ball loses in a second. It stands in for rolling resistance.
const BALL_DRAG: f32 = 5.0;

/// The fastest that overlapping bodies are pushed apart, in metres per second.
const PUSH_SPEED: Lanes = Lanes::all(3.0);

/// How a contact answers overlap.
struct Spring {
    /// The speed that it asks for, for each metre of overlap.
    rate: f32,
    /// The share of the impulse so far that it lets go of.
    give: f32,
}

impl Spring {
    const RIGID: Self = Self { rate: 0.0, give: 0.0 };
    const SOFT: Self = {
        let (frequency, damping_ratio) = (TAU * 40.0, 10.0);
        let damping = 2.0 * damping_ratio + SUBSTEP * frequency;
        Self { rate: frequency / damping, give: 1.0 / (1.0 + SUBSTEP * frequency * damping) }
    };
}

/// Along x, along y and around the centre: a velocity or a displacement. The fourth is padding.
type Twist = [f32; 4];

/// The solver's number for all bodies that do not move in this tick. Its twists are zero.
const FIXED: usize = 0;

/// Solves `touches`, leaves their new impulses in them, and returns each awake member's motion.
pub(super) fn solve<'s>(
    scene: &Scene,
    touches: &mut [Touch],
    scratch: &'s Bump,
) -> impl Iterator<Item = Motion> + use<'s> {
    let awake = scene.awake();
    let (places, batch_count) = schedule(awake.len(), touches, scratch);
    let batches = scratch.alloc_slice_fill_default::<Batch>(batch_count);
    for (touch, &place) in touches.iter().zip(places) {
        batches[place / LANES].fill(place % LANES, touch, scene);
    }

    let velocities = scratch.alloc_slice_fill_default::<Twist>(awake.len() + 1);
    let shifts = scratch.alloc_slice_fill_default::<Twist>(awake.len() + 1);
    for (velocity, member) in velocities[1..].iter_mut().zip(awake) {
        let body = &member.body;
        let (direction, speed) = body.velocity.split();
        let linear = if speed > MAX_SPEED { direction * MAX_SPEED } else { body.velocity };
        let drag = if matches!(body.shape, Shape::Circle { .. }) { BALL_DRAG } else { 0.0 };
        *velocity = [linear.x, linear.y, within(body.spin, MAX_SPIN) * (1.0 - drag * TICK), 0.0];
    }

    for _ in 0..SUBSTEPS {
        velocities[1..].iter_mut().for_each(|velocity| velocity[1] -= GRAVITY * SUBSTEP);
        batches.iter().for_each(|batch| batch.warm_start(velocities));
        batches.iter_mut().for_each(|batch| batch.solve(velocities, shifts, &Spring::SOFT));
        for (shift, velocity) in shifts.iter_mut().zip(&*velocities) {
            *shift = (Lanes(*shift) + Lanes(*velocity) * Lanes::all(SUBSTEP)).0;
        }
        batches.iter_mut().for_each(|batch| batch.solve(velocities, shifts, &Spring::RIGID));
    }

    for (touch, &place) in touches.iter_mut().zip(places) {
        batches[place / LANES].report(place % LANES, touch);
    }
    velocities.iter().zip(&*shifts).skip(1).map(|(&[x, y, spin, _], &[dx, dy, turned, _])| Motion {
        velocity: Vec2::new(x, y),
        spin,
        moved: Vec2::new(dx, dy),
        turned,
    })
}

fn number(member: u32, awake: usize) -> usize {
    if (member as usize) < awake { member as usize + 1 } else { FIXED }
}

/// Gives each touch a lane in a batch, and counts the batches.
///
/// A touch goes in the round after the last that moved either of its bodies. So the result is
/// exactly that of solving the touches one by one in order, however many lanes there are.
fn schedule<'s>(awake: usize, touches: &[Touch], scratch: &'s Bump) -> (&'s [usize], usize) {
    let free_from = scratch.alloc_slice_fill_copy(awake + 1, 0);
    let rounds = scratch.alloc_slice_fill_copy(touches.len(), 0_usize);
    let places = scratch.alloc_slice_fill_iter(touches.iter().map(|touch| {
        let [a, b] = touch.pair.map(|member| number(member, awake));
        let round = free_from[a].max(free_from[b]);
        (free_from[a], free_from[b]) = (round + 1, round + 1);
        free_from[FIXED] = 0;
        rounds[round] += 1;
        round
    }));
    // From the size of each round to its next free place.
    let mut end = 0;
    for round in rounds.iter_mut() {
        (*round, end) = (end, end + round.next_multiple_of(LANES));
    }
    for place in places.iter_mut() {
        let next = &mut rounds[*place];
        (*place, *next) = (*next, *next + 1);
    }
    (places, end / LANES)
}

/// Up to four touches. An unused lane or point has no mass, and so does nothing.
#[derive(Default)]
struct Batch {
    bodies: [[u32; LANES]; 2],
    inverse_mass: [Lanes; 2],
    inverse_inertia: [Lanes; 2],
    normal: [Lanes; 2],
    gaps: [Lanes; 2],
    pushes: [Row; 2],
    frictions: [Row; 2],
    strongest_push: Lanes,
}

/// One direction at one point.
#[derive(Default)]
struct Row {
    /// The lever that an impulse has on each body.
    arms: [Lanes; 2],
    /// The impulse that changes the bodies' relative speed by one.
    mass: Lanes,
    impulse: Lanes,
}

/// The twists of both bodies of each touch in a batch.
struct Twists([[Lanes; 3]; 2]);

impl Twists {
    /// How the second body moves away from the first, in a row's direction.
    #[inline(always)]
    fn along(&self, [x, y]: [Lanes; 2], row: &Row) -> Lanes {
        let [a, b] = &self.0;
        (b[0] - a[0]) * x + (b[1] - a[1]) * y + (b[2] * row.arms[1] - a[2] * row.arms[0])
    }
}

impl Batch {
    fn fill(&mut self, lane: usize, touch: &Touch, scene: &Scene) {
        let bodies = scene.members(touch.pair).map(|member| &member.body);
        let numbers = touch.pair.map(|member| number(member, scene.awake().len()));
        let [(mass_a, inertia_a), (mass_b, inertia_b)] = [0, 1].map(|side| {
            let (body, moves) = (bodies[side], numbers[side] != FIXED);
            let inverse =
                if moves { (body.inverse_mass, body.inverse_inertia) } else { (0.0, 0.0) };
            self.bodies[side][lane] = numbers[side] as u32;
            (self.inverse_mass[side].0[lane], self.inverse_inertia[side].0[lane]) = inverse;
            inverse
        });
        let (normal, between) = (touch.manifold.normal, bodies[1].position - bodies[0].position);
        (self.normal[0].0[lane], self.normal[1].0[lane]) = (normal.x, normal.y);
        for (index, point) in touch.manifold.points.into_iter().enumerate() {
            let Some(point) = point else { continue };
            let fill = |row: &mut Row, direction: Vec2, impulse: f32| {
                let (a, b) =
                    (point.offset.cross(direction), (point.offset - between).cross(direction));
                (row.arms[0].0[lane], row.arms[1].0[lane]) = (a, b);
                row.mass.0[lane] = 1.0 / (mass_a + mass_b + inertia_a * a * a + inertia_b * b * b);
                row.impulse.0[lane] = impulse;
            };
            fill(&mut self.pushes[index], normal, touch.impulses[index].push);
            fill(
                &mut self.frictions[index],
                normal.perpendicular(),
                touch.impulses[index].friction,
            );
            self.gaps[index].0[lane] = point.gap;
        }
    }

    fn report(&self, lane: usize, touch: &mut Touch) {
        touch.pushed = self.strongest_push.0[lane] > 0.0;
        touch.impulses = [0, 1].map(|point| Impulse {
            push: self.pushes[point].impulse.0[lane],
            friction: self.frictions[point].impulse.0[lane],
        });
    }

    #[inline(always)]
    fn tangent(&self) -> [Lanes; 2] {
        [-self.normal[1], self.normal[0]]
    }

    #[inline(always)]
    fn read(&self, twists: &[Twist]) -> Twists {
        let side = |[a, b, c, d]: [u32; LANES]| {
            let (a, b) = (twists[a as usize], twists[b as usize]);
            let (c, d) = (twists[c as usize], twists[d as usize]);
            let part = |part: usize| Lanes([a[part], b[part], c[part], d[part]]);
            [part(0), part(1), part(2)]
        };
        Twists([side(self.bodies[0]), side(self.bodies[1])])
    }

    #[inline(always)]
    fn write(&self, new: &Twists, twists: &mut [Twist]) {
        for (bodies, [x, y, turn]) in self.bodies.iter().zip(&new.0) {
            for (lane, &body) in bodies.iter().enumerate() {
                twists[body as usize] = [x.0[lane], y.0[lane], turn.0[lane], 0.0];
            }
        }
        // Zero times an infinite impulse is not zero, and would reach every body on a wall.
        twists[FIXED] = Twist::default();
    }

    #[inline(always)]
    fn apply(&self, velocities: &mut Twists, [x, y]: [Lanes; 2], row: &Row, impulse: Lanes) {
        let (Twists([a, b]), x, y) = (velocities, x * impulse, y * impulse);
        let ([mass_a, mass_b], [inertia_a, inertia_b]) = (self.inverse_mass, self.inverse_inertia);
        *a = [a[0] - x * mass_a, a[1] - y * mass_a, a[2] - inertia_a * row.arms[0] * impulse];
        *b = [b[0] + x * mass_b, b[1] + y * mass_b, b[2] + inertia_b * row.arms[1] * impulse];
    }

    fn warm_start(&self, all: &mut [Twist]) {
        let mut velocities = self.read(all);
        for (push, friction) in self.pushes.iter().zip(&self.frictions) {
            self.apply(&mut velocities, self.normal, push, push.impulse);
            self.apply(&mut velocities, self.tangent(), friction, friction.impulse);
        }
        self.write(&velocities, all);
    }

    fn solve(&mut self, all: &mut [Twist], shifts: &[Twist], spring: &Spring) {
        let (mut velocities, shifts) = (self.read(all), self.read(shifts));
        for point in 0..2 {
            let row = &self.pushes[point];
            let gap = self.gaps[point] + shifts.along(self.normal, row);
            // Bodies that are still apart may approach just fast enough to close the gap.
            let overlapping = (gap * Lanes::all(spring.rate)).max(-PUSH_SPEED);
            let allowed = gap.if_positive(gap * Lanes::all(1.0 / SUBSTEP), overlapping);
            let keep = gap.if_positive(Lanes::all(1.0), Lanes::all(1.0 - spring.give));
            let excess = velocities.along(self.normal, row) + allowed;
            let total = ((row.impulse - row.mass * excess) * keep).max(Lanes::ZERO);
            self.apply(&mut velocities, self.normal, row, total - row.impulse);
            self.pushes[point].impulse = total;
            self.strongest_push = self.strongest_push.max(total);
        }
        for point in 0..2 {
            let (row, grip) = (&self.frictions[point], self.pushes[point].impulse * FRICTION);
            let slip = velocities.along(self.tangent(), row);
            let total = (row.impulse - row.mass * slip).max(-grip).min(grip);
            self.apply(&mut velocities, self.tangent(), row, total - row.impulse);
            self.frictions[point].impulse = total;
        }
        self.write(&velocities, all);
    }
}
