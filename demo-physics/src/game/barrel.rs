//! Barrels, which blow up, set each other off, and are restocked.

use snapshot_core::{Handle, Snapshot, World};

use super::behaviour::{Behaviour, BehaviourHandle, Harm, embody, owner};
use super::{Event, PlayerId, Spot, stage};
use crate::math::Vec2;
use crate::physics::{self, Body, Shape};

const FUSE_TICKS: u64 = 30;
const RESTOCK_TICKS: u64 = 900;
/// A knock at this speed, in metres per second, lights the fuse.
const KNOCK_SPEED: f32 = 16.0;
/// The speed and the damage of a blast at its centre. Both fade to nothing at its edge.
const BLAST_SPEED: f32 = 17.0;
const BLAST_DAMAGE: f32 = 90.0;

/// An explosive barrel. It outlasts its body, to put a new one in its place.
#[derive(Snapshot, Clone, Copy, Debug)]
#[snapshot(implements(Behaviour))]
pub struct Barrel {
    home: Vec2,
    body: Option<Handle<Body>>,
    fuse: Option<Fuse>,
}

#[derive(Snapshot, Clone, Copy, Debug)]
struct Fuse {
    lit_by: Option<PlayerId>,
}

impl Barrel {
    /// How far a blast reaches, in metres.
    pub const BLAST_RADIUS: f32 = 6.0;

    pub(super) const SIZE: Vec2 = Vec2::new(0.8, 1.1);

    /// Whether it is about to blow up.
    pub fn is_lit(&self) -> bool {
        self.fuse.is_some()
    }

    pub(super) fn place(world: &mut World, home: Vec2) {
        let me = world.spawn(Self { home, body: None, fuse: None });
        Self::stock(me, world, home);
    }

    fn stock(me: Handle<Self>, world: &mut World, position: Vec2) {
        let body = Body::loose(Shape::rectangle(Self::SIZE.x, Self::SIZE.y), position, 1.5);
        world[me].body = embody(world, me, body);
    }

    fn light(me: Handle<Self>, world: &mut World, lit_by: Option<PlayerId>) {
        if !world[me].is_lit() && stage::set_alarm(world, me.upcast(), FUSE_TICKS).is_some() {
            world[me].fuse = Some(Fuse { lit_by });
        }
    }
}

impl Behaviour for Barrel {
    fn alarm(me: Handle<Self>, world: &mut World, events: &mut Vec<Event>) {
        let Self { home, body, fuse } = world[me];
        let Some(Fuse { lit_by }) = fuse else {
            // From above, because rubble may lie in its place.
            return Self::stock(me, world, home + Vec2::new(0.0, 5.0));
        };
        world[me] = Self { home, body: None, fuse: None };
        stage::set_alarm(world, me.upcast(), RESTOCK_TICKS);
        if let Some((body, centre)) = body.and_then(|it| Some((it, world.get(it)?.position))) {
            physics::remove(world, body);
            blast(world, centre, lit_by, events);
        }
    }

    fn collide(
        me: Handle<Self>,
        world: &mut World,
        _: Handle<Body>,
        speed: f32,
        _: &mut Vec<Event>,
    ) {
        if speed > KNOCK_SPEED {
            Self::light(me, world, None);
        }
    }

    fn harm(me: Handle<Self>, world: &mut World, harm: Harm, _: &mut Vec<Event>) {
        Self::light(me, world, harm.by);
        // The knock of a shot may have lit it a moment before the shot claims it.
        if let Some(fuse) = &mut world[me].fuse {
            fuse.lit_by = fuse.lit_by.or(harm.by);
        }
    }
}

fn blast(world: &mut World, centre: Vec2, by: Option<PlayerId>, events: &mut Vec<Event>) {
    events.push(Event::Explosion { at: Spot::near(centre) });
    let in_reach = |body: &Body| (body.position - centre).length() < Barrel::BLAST_RADIUS;
    let caught = world.iter::<Body>().filter(|(_, body)| in_reach(body));
    for handle in caught.map(|(handle, _)| handle).collect::<Vec<_>>() {
        let tumble = stage::roll(world, -8.0, 8.0);
        let Some(body) = physics::wake(world, handle) else { continue };
        // From a little below, which throws things up and not only along the floor.
        let (direction, _) = (body.position - centre + Vec2::new(0.0, 1.0)).split();
        let strength = 1.0 - (body.position - centre).length() / Barrel::BLAST_RADIUS;
        body.velocity += direction * (BLAST_SPEED * strength);
        body.spin += tumble * strength;
        if let Some(victim) = owner(world, handle) {
            victim.harm(world, Harm { damage: (BLAST_DAMAGE * strength) as u8, by }, events);
        }
    }
}
