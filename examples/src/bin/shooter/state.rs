//! What is in the world, and what travels.

use glam::Vec2;
use serde::{Deserialize, Serialize};
use snapshot_core::{Handle, Snapshot, World};
use sync_protocol::{PlayerId, Point, Spatial};

#[derive(Snapshot)]
pub struct Soldier {
    /// The owner gets this soldier's floats exactly, and so can predict from them.
    #[snapshot(owner)]
    pub player: PlayerId,
    #[snapshot(quantize = 0.01)]
    pub position: Vec2,
    #[snapshot(quantize = 0.01)]
    pub heading: f32,
    pub health: u8,
    #[snapshot(owner_only)]
    pub inventory: Inventory,
}

/// Nobody else can tell whether a soldier is out of ammunition.
#[derive(Snapshot, Clone, Copy, Debug, Default, PartialEq)]
pub struct Inventory {
    pub bullets: u8,
    pub rockets: u8,
    /// The ticks until they can fire again.
    pub cooldown: u8,
}

#[derive(Snapshot, Clone, Copy)]
pub struct Rocket {
    #[snapshot(owner)]
    pub player: PlayerId,
    #[snapshot(quantize = 0.01)]
    pub position: Vec2,
    #[snapshot(quantize = 0.01)]
    pub velocity: Vec2,
    /// The ticks until it burns out.
    pub fuel: u8,
}

/// It fills the inventory of whoever steps on it.
#[derive(Snapshot)]
pub struct Depot(pub Vec2);

/// Everybody sees these, however far away their soldiers are.
#[derive(Snapshot)]
pub struct Score {
    pub player: PlayerId,
    pub frags: u32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Input {
    pub walk: [i8; 2],
    /// In radians.
    pub aim: f32,
    pub fire: Option<Weapon>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Weapon {
    Rifle,
    Launcher,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Fired(PlayerId, Weapon),
    Hit { by: PlayerId, victim: PlayerId, with: Weapon },
    Won(PlayerId),
}

impl Soldier {
    pub fn of(world: &World, player: PlayerId) -> Option<Handle<Self>> {
        world.iter::<Self>().find(|(_, soldier)| soldier.player == player).map(|(handle, _)| handle)
    }
}

impl Spatial for Soldier {
    fn position(&self) -> Point {
        self.position.to_array().into()
    }
}

impl Spatial for Rocket {
    fn position(&self) -> Point {
        self.position.to_array().into()
    }
}
