//! Pickups, which float in place and come back a while after they are taken.

use snapshot_core::{Handle, Snapshot, World};

use super::behaviour::Behaviour;
use super::{Event, Item, Player, stage};
use crate::math::Vec2;

const RETURN_TICKS: u64 = 600;

/// A place where an item floats.
#[derive(Snapshot, Clone, Copy, Debug)]
#[snapshot(implements(Behaviour))]
pub struct Pickup {
    /// Where it is.
    pub position: Vec2,
    /// What it holds, unless that was just taken.
    pub item: Option<Item>,
}

impl Pickup {
    /// How close a hull must come, in metres.
    pub const RADIUS: f32 = 0.7;
}

/// The item for a number between 0 and 1.
pub(super) fn item_for(roll: f32) -> Item {
    match roll {
        ..0.6 => Item::Coin,
        0.6..0.8 => Item::Repair,
        _ => Item::RapidFire,
    }
}

impl Behaviour for Pickup {
    fn tick(me: Handle<Self>, world: &mut World, events: &mut Vec<Event>) {
        let Self { position, item: Some(item) } = world[me] else { return };
        let taker = world.iter::<Player>().find(|(_, player)| {
            let distance = player.hull(world).map(|hull| (hull.position - position).length());
            distance.is_some_and(|distance| distance < Self::RADIUS + Player::RADIUS)
        });
        let Some((taker, &Player { id, .. })) = taker else { return };
        world[me].item = None;
        stage::set_alarm(world, me.upcast(), RETURN_TICKS);
        Player::receive(taker, world, item);
        events.push(Event::PickedUp { player: id, item });
    }

    fn alarm(me: Handle<Self>, world: &mut World, _: &mut Vec<Event>) {
        world[me].item = Some(item_for(stage::roll(world, 0.0, 1.0)));
    }
}
