//! Scenery for state sync: objects that move, come and go, and keep secrets.

use std::any::Any;
use std::collections::BTreeMap;

use snapshot_core::{Handle, Snapshot, Text, World};
use sync_protocol::{Interest, PlayerId};

use crate::game::{Avatar, Totals};
use crate::random::mix;

const TEAMS: u32 = 2;

#[derive(Snapshot, Default)]
pub struct Mote {
    /// In a fog, only this team sees it.
    pub team: Option<u32>,
    pub value: [u64; 10],
    #[snapshot(quantize = 0.25)]
    pub x: f32,
    pub label: Text,
    #[snapshot(server_only)]
    pub notes: Text,
    #[snapshot(server_only)]
    pub seed: u64,
}

pub fn team(player: PlayerId) -> u32 {
    player.get() % TEAMS
}

pub fn is_visible(world: &World, object: Handle<dyn Any>, viewer: Option<PlayerId>) -> bool {
    world.downcast::<Mote>(object).is_none_or(|mote| shows(&world[mote], viewer))
}

/// Names what [`is_visible`] lets through.
pub fn list(world: &World, interest: &mut Interest, viewer: Option<PlayerId>) {
    interest.show_all::<Totals>();
    interest.show_all::<Avatar>();
    for (handle, mote) in world.iter::<Mote>().filter(|(_, mote)| shows(mote, viewer)) {
        interest.show_with_priority(handle, mote.x);
    }
}

fn shows(mote: &Mote, viewer: Option<PlayerId>) -> bool {
    mote.team.is_none() || mote.team == viewer.map(team)
}

/// Eighty bytes that do not compress.
pub fn noise(tick: u64, index: u64) -> [u64; 10] {
    let mut bits = mix(tick, index);
    std::array::from_fn(|_| {
        bits = scramble(bits);
        bits
    })
}

fn scramble(bits: u64) -> u64 {
    (bits ^ bits >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}

/// Changes every mote.
pub fn storm(world: &mut World, tick: u64) {
    for (index, mote) in (0..).zip(world.as_mut_slice::<Mote>()) {
        mote.value = noise(tick, index);
    }
}

/// A little of everything, and now and then a storm.
pub fn drift(world: &mut World, tick: u64) {
    let roll = mix(tick, 0);
    let index = (roll >> 32) as usize % world.count::<Mote>();
    let (handle, _) = world.iter::<Mote>().nth(index).unwrap();
    let (objects, heap) = world.split();
    let mote = &mut objects[handle];
    (mote.x, mote.seed) = (mote.x + 0.1, roll);
    match roll % 64 {
        0..4 => mote.team = Some((roll >> 8) as u32 % (TEAMS + 1)).filter(|&team| team < TEAMS),
        4..8 => mote.label.set(&"label ".repeat((roll >> 8) as usize % 8), heap),
        8..12 => mote.notes.set(&format!("what was noted at tick {tick}"), heap),
        12..16 => {
            world.despawn(handle);
            world.spawn(Mote::default());
        }
        16 => storm(world, tick),
        _ => {}
    }
}

/// For each object's handle, a hash of all that the object holds.
pub type Digest = BTreeMap<u64, u64>;

pub fn digest(world: &World) -> Digest {
    digest_with(world, |mote| Some((mote.x, mote.seed ^ mote.notes.len(world) as u64)))
}

/// What [`digest`] must be for a viewer of the server's world, worked out without a projection.
pub fn expected_digest(world: &World, fog: bool, viewer: Option<PlayerId>) -> Digest {
    let rounded = |x: f32| (x * 4.0).round_ties_even() / 4.0;
    digest_with(world, |mote| (!fog || shows(mote, viewer)).then(|| (rounded(mote.x), 0)))
}

fn digest_with(world: &World, show: impl Fn(&Mote) -> Option<(f32, u64)>) -> Digest {
    let motes = world.iter::<Mote>().filter_map(|(handle, mote)| {
        let (x, secrets) = show(mote)?;
        let label = hash(mote.label.as_bytes(world).iter().map(|&byte| byte.into()));
        Some([handle.to_bits(), hash(mote.value), x.to_bits().into(), secrets ^ label])
    });
    let avatars = world.iter::<Avatar>().map(|(handle, it)| {
        let orders = hash(it.orders.iter(world).map(|&order| order.into()));
        [handle.to_bits(), it.distance, it.connected.into(), orders]
    });
    let totals = world.as_slice::<Totals>().iter().map(|it| [0, it.tick, it.hash, it.gold]);
    motes.chain(avatars).chain(totals).map(|parts| (parts[0], hash(parts))).collect()
}

fn hash(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(1, |hash, part| scramble(hash ^ part))
}
