//! The bodies that take part in a tick, copied side by side into scratch.

use bumpalo::Bump;
use bumpalo::collections::Vec as ScratchVec;
use snapshot_core::{Handle, World};

use super::body::{Contact, Impulse};
use super::broad::{Activity, Bounds, Pair};
use super::narrow::{Manifold, collide};
use super::{Body, TICK};
use crate::math::Vec2;

/// Bodies at rest count as touching when they are this close, in metres.
const MARGIN: f32 = 0.02;

pub(super) struct Member {
    pub handle: Handle<Body>,
    pub body: Body,
}

/// Two members that touch, or may within this tick. Finding the latter is what stops a fast body
/// from passing through a thin one.
pub(super) struct Touch {
    pub pair: Pair,
    pub manifold: Manifold,
    /// How fast their centres approach along the normal.
    pub approach: f32,
    pub impulses: [Impulse; 2],
    /// Whether they really met.
    pub pushed: bool,
}

/// The awake bodies, and after them the walls and sleeping bodies that are near one.
pub(super) struct Scene<'s> {
    members: ScratchVec<'s, Member>,
    awake: usize,
    /// One for each member.
    pub bounds: ScratchVec<'s, Bounds>,
    /// Awake bodies that are left out, to be removed.
    pub lost: ScratchVec<'s, Handle<Body>>,
}

impl<'s> Scene<'s> {
    pub fn gather(world: &World, scratch: &'s Bump) -> Self {
        Self::gather_where(world, scratch, |_, body| *body)
    }

    /// As [`gather`](Self::gather), with each body as `take` gives it.
    pub fn gather_where(
        world: &World,
        scratch: &'s Bump,
        take: impl Fn(Handle<Body>, &Body) -> Body,
    ) -> Self {
        let bodies = || world.iter::<Body>().map(|(handle, body)| (handle, take(handle, body)));
        let count = world.count::<Body>();
        let mut members = ScratchVec::with_capacity_in(count, scratch);
        let mut bounds = ScratchVec::with_capacity_in(count, scratch);
        let mut lost = ScratchVec::new_in(scratch);
        for (handle, body) in bodies().filter(|(_, body)| body.is_awake()) {
            if body.is_lost() {
                lost.push(handle);
            } else {
                let half_travel = body.velocity * (0.5 * TICK);
                let extent = body.shape.extent(body.rotation) + half_travel.abs();
                bounds.push(Bounds::around(
                    body.position + half_travel,
                    extent + Vec2::new(MARGIN, MARGIN),
                ));
                members.push(Member { handle, body });
            }
        }
        let awake = members.len();
        if awake > 0 {
            let activity = Activity::of(&bounds, scratch);
            for (handle, body) in bodies().filter(|(_, body)| !body.is_awake()) {
                let resting = Bounds::around(body.position, body.shape.extent(body.rotation));
                if activity.is_near(resting) {
                    bounds.push(resting);
                    members.push(Member { handle, body });
                }
            }
        }
        Self { members, awake, bounds, lost }
    }

    pub fn awake(&self) -> &[Member] {
        &self.members[..self.awake]
    }

    pub fn members(&self, pair: Pair) -> [&Member; 2] {
        pair.map(|index| &self.members[index as usize])
    }

    pub fn handles(&self, pair: Pair) -> [Handle<Body>; 2] {
        self.members(pair).map(|member| member.handle)
    }

    /// The pair with the lower handle first, and its handles. Those are the same in every tick.
    pub fn ordered(&self, [a, b]: Pair) -> ([Handle<Body>; 2], Pair) {
        let [first, second] = self.handles([a, b]);
        if first < second { ([first, second], [a, b]) } else { ([second, first], [b, a]) }
    }

    pub fn touch(&self, pair: Pair) -> Option<Touch> {
        let [a, b] = self.members(pair).map(|member| &member.body);
        let closing = a.velocity - b.velocity;
        let manifold = collide(a, b, MARGIN + closing.length() * TICK)?;
        let approach = closing.dot(manifold.normal);
        Some(Touch { pair, manifold, approach, impulses: Default::default(), pushed: false })
    }

    /// Where in the world the bodies of a touch meet.
    pub fn point(&self, touch: &Touch) -> Vec2 {
        self.members(touch.pair)[0].body.position + touch.manifold.deepest().offset
    }

    pub fn contact(&self, touch: &Touch) -> Contact {
        Contact { bodies: self.handles(touch.pair), impulses: touch.impulses }
    }
}
