//! Players: their seats, their controls and their health.

use snapshot_core::{Handle, Map, Snapshot, Text, TimerId, World};

use super::behaviour::{Behaviour, Harm, embody};
use super::{Event, Input, Item, PlayerId, Shot, stage};
use crate::math::{min, within};
use crate::physics::{self, Body, Shape, TICK};

const WALK_SPEED: f32 = 9.0;
const CLIMB_SPEED: f32 = 9.0;
/// In metres per second per second. It must beat gravity and friction.
const ACCELERATION: f32 = 40.0;
const RELOAD_TICKS: u64 = 18;
const RAPID_RELOAD_TICKS: u64 = 6;
const RAPID_FIRE_TICKS: u64 = 480;
const RESPAWN_TICKS: u64 = 120;
const POINTS_FOR_A_DOWN: u32 = 5;

/// Somebody who has a seat in the game.
#[derive(Snapshot, Debug)]
#[snapshot(implements(Behaviour))]
pub struct Player {
    /// The number that they joined with.
    pub id: PlayerId,
    /// The name that they joined with.
    pub name: Text,
    /// False while their seat is only held for them.
    pub connected: bool,
    /// Their hull, unless they are down.
    pub body: Option<Handle<Body>>,
    /// Up to [`FULL_HEALTH`](Self::FULL_HEALTH).
    pub health: u8,
    /// Points for coins and for downing others.
    pub score: u32,
    /// Their latest [`Input::aim`].
    pub aim: u8,
    /// Whether their jet is on.
    pub thrusting: bool,
    /// How many of each item they have picked up.
    pub collected: Map<Item, u32>,
    rapid_until: u64,
    loaded_at: u64,
    respawn: Option<TimerId>,
}

impl Player {
    /// The health of a new hull.
    pub const FULL_HEALTH: u8 = 100;

    /// The size of a hull, in metres.
    pub const RADIUS: f32 = 0.5;

    /// The player with this number.
    pub fn find(world: &World, id: PlayerId) -> Option<Handle<Self>> {
        world.iter::<Self>().find(|(_, player)| player.id == id).map(|(handle, _)| handle)
    }

    /// Their hull, unless they are down.
    pub fn hull<'w>(&self, world: &'w World) -> Option<&'w Body> {
        world.get(self.body?)
    }

    pub(super) fn receive(me: Handle<Self>, world: &mut World, item: Item) {
        let now = stage::tick(world);
        let (objects, heap) = world.split();
        let player = &mut objects[me];
        match item {
            Item::Coin => player.score = player.score.saturating_add(1),
            Item::Repair => player.health = Self::FULL_HEALTH,
            Item::RapidFire => player.rapid_until = now.saturating_add(RAPID_FIRE_TICKS),
        }
        let count = player.collected.get(&item, heap).map_or(1, |count| count.saturating_add(1));
        let _ = player.collected.try_insert(item, count, heap);
    }

    fn enter(me: Handle<Self>, world: &mut World) {
        let shape = Shape::Circle { radius: Self::RADIUS };
        let hull = Body::loose(shape, stage::drop_point(world), 3.0).upright();
        let body = embody(world, me, hull);
        let player = &mut world[me];
        (player.body, player.health, player.respawn) = (body, Self::FULL_HEALTH, None);
    }
}

impl Behaviour for Player {
    /// Whatever took their hull, they get a new one.
    fn tick(me: Handle<Self>, world: &mut World, _: &mut Vec<Event>) {
        if world[me].hull(world).is_none() && world[me].respawn.is_none() {
            world[me].respawn = stage::set_alarm(world, me.upcast(), RESPAWN_TICKS);
        }
    }

    fn alarm(me: Handle<Self>, world: &mut World, _: &mut Vec<Event>) {
        Self::enter(me, world);
    }

    fn harm(me: Handle<Self>, world: &mut World, harm: Harm, events: &mut Vec<Event>) {
        // Somebody who cannot dodge is not hurt.
        if !world[me].connected {
            return;
        }
        let player = &mut world[me];
        player.health = player.health.saturating_sub(harm.damage);
        let (id, is_down) = (player.id, player.health == 0);
        let Some(body) = player.body.take_if(|_| is_down) else { return };
        physics::remove(world, body);
        events.push(Event::Downed { player: id });
        if let Some(rival) = harm.by.filter(|&by| by != id).and_then(|by| Self::find(world, by)) {
            world[rival].score = world[rival].score.saturating_add(POINTS_FOR_A_DOWN);
        }
    }
}

/// Seats a new player. It does nothing if the number is taken, or the world is full.
pub fn join(world: &mut World, id: PlayerId, name: &str) {
    if Player::find(world, id).is_some() {
        return;
    }
    let Some(name) = stage::plain_text(name, world) else { return };
    let player = Player {
        id,
        name,
        connected: true,
        body: None,
        health: 0,
        score: 0,
        aim: 0,
        thrusting: false,
        collected: Map::new(),
        rapid_until: 0,
        loaded_at: 0,
        respawn: None,
    };
    if let Ok(player) = world.try_spawn(player) {
        Player::enter(player, world);
    }
}

/// Notes that a player has dropped or returned. Their hull stays, and takes no damage meanwhile.
pub fn set_connected(world: &mut World, id: PlayerId, connected: bool) {
    if let Some(player) = Player::find(world, id) {
        (world[player].connected, world[player].thrusting) = (connected, false);
    }
}

/// Removes a player for good.
pub fn leave(world: &mut World, id: PlayerId) {
    let Some(player) = Player::find(world, id) else { return };
    let Player { body, respawn, .. } = world[player];
    stage::cancel_alarm(world, respawn);
    body.into_iter().for_each(|body| physics::remove(world, body));
    world.despawn(player);
}

/// An idle player is only read, and so their hull may sleep.
pub(super) fn control(world: &mut World, id: PlayerId, input: Input, events: &mut Vec<Event>) {
    let Some(me) = Player::find(world, id) else { return };
    let Player { body: Some(body), aim, thrusting, loaded_at, rapid_until, .. } = world[me] else {
        return;
    };
    let Some(&Body { position, velocity, .. }) = world.get(body) else { return };
    if (aim, thrusting) != (input.aim, input.thrust) {
        (world[me].aim, world[me].thrusting) = (input.aim, input.thrust);
    }

    let must_brake = velocity.x.abs() > 1.0;
    if (input.walk != 0 || input.thrust || must_brake)
        && let Some(hull) = physics::wake(world, body)
    {
        let wanted = f32::from(input.walk) * (WALK_SPEED / 127.0);
        hull.velocity.x += within(wanted - velocity.x, ACCELERATION * TICK);
        if input.thrust && velocity.y < CLIMB_SPEED {
            hull.velocity.y = min(velocity.y + ACCELERATION * TICK, CLIMB_SPEED);
        }
    }

    let now = stage::tick(world);
    if input.fire && now >= loaded_at {
        let reload = if now < rapid_until { RAPID_RELOAD_TICKS } else { RELOAD_TICKS };
        world[me].loaded_at = now.saturating_add(reload);
        let direction = Input::direction(input.aim);
        if Shot::fire(world, id, position + direction * Player::RADIUS, direction).is_some() {
            events.push(Event::Fired { player: id });
        }
    }
}
