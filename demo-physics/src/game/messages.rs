//! What goes into a tick and what comes out. These travel between peers, and are not world state.

use std::f32::consts::TAU;

use serde::{Deserialize, Serialize};
use snapshot_core::{Key, Snapshot};

use crate::math::{Rotation, Vec2};

/// The number that the host gave a player.
pub type PlayerId = u32;

/// What a player holds down during one tick. It encodes as four bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// From -127, full speed to the left, to 127.
    pub walk: i8,
    /// Where the gun points, in 256ths of a turn anticlockwise from the right.
    pub aim: u8,
    /// Whether the jet is on.
    pub thrust: bool,
    /// Whether the trigger is held.
    pub fire: bool,
}

impl Input {
    /// The [`aim`](Self::aim) that is closest to a direction.
    pub fn aim_along(direction: Vec2) -> u8 {
        libm::roundf(libm::atan2f(direction.y, direction.x) * (256.0 / TAU)) as i32 as u8
    }

    /// The direction of an [`aim`](Self::aim).
    pub fn direction(aim: u8) -> Vec2 {
        Rotation::from_radians(f32::from(aim) * (TAU / 256.0)).0
    }
}

/// What must happen exactly once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    /// Adds a line to the chat.
    Say(String),
    /// Drops a crate beside the sender, or anywhere if the host sends it.
    DropCrate,
    /// Jolts every loose body on the stage.
    Quake,
}

/// What presentation may want to show or play.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// A player fired.
    Fired {
        /// Who.
        player: PlayerId,
    },
    /// A player collected a pickup.
    PickedUp {
        /// Who.
        player: PlayerId,
        /// What it held.
        item: Item,
    },
    /// A player ran out of health, and will be back soon.
    Downed {
        /// Who.
        player: PlayerId,
    },
    /// Two bodies met hard.
    Impact {
        /// Where.
        at: Spot,
    },
    /// A barrel blew up.
    Explosion {
        /// Where.
        at: Spot,
    },
}

/// A place to the nearest quarter of a metre, so that a small correction leaves an event equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spot(i32, i32);

impl Spot {
    pub(super) fn near(point: Vec2) -> Self {
        Self(libm::roundf(point.x * 4.0) as i32, libm::roundf(point.y * 4.0) as i32)
    }

    /// The place in metres.
    pub fn position(self) -> Vec2 {
        Vec2::new(self.0 as f32, self.1 as f32) * 0.25
    }
}

/// What a pickup holds.
#[derive(Snapshot, Key, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    /// A point.
    Coin,
    /// Full health.
    Repair,
    /// Faster fire, for a while.
    RapidFire,
}
