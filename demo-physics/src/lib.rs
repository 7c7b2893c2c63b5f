//! A 2D physics game whose whole state is one [`World`](snapshot_core::World).
//!
//! Players fly among stacks of crates, shoot, set off barrels and collect pickups. There is no
//! save, rollback or network code here: the types derive `Snapshot`, and that is all.
//!
//! ```
//! use demo_physics::{Event, Input};
//!
//! let mut world = demo_physics::create(100, 7);
//! demo_physics::join(&mut world, 0, "Amber");
//! let before = world.snapshot();
//!
//! let fire = Input { fire: true, ..Input::default() };
//! assert!(demo_physics::step(&mut world, [(0, fire)]).contains(&Event::Fired { player: 0 }));
//! let checksum = world.checksum();
//!
//! world.restore(&before);
//! demo_physics::step(&mut world, [(0, fire)]);
//! assert_eq!(world.checksum(), checksum);
//! ```
//!
//! To draw a world, iterate its [`Body`], [`Player`] and [`Pickup`] objects, and read its [`Stage`].
//!
//! Only the command is stable. This library is for the project's own tests and benchmarks.
#![doc(hidden)]
#![forbid(unsafe_code)]

// Each module uses only those above it in this list.
pub mod limits;

#[cfg(feature = "net")]
pub mod load;

mod math;

mod physics;

mod game;

mod script;

mod history;

#[cfg(feature = "client")]
mod net;

#[cfg(feature = "net")]
mod host;

#[cfg(feature = "ui")]
pub mod window;

pub use game::{
    Barrel, ChatLine, Command, Event, Input, Item, Pickup, Player, PlayerId, Shot, Spot, Stage,
    create, join, leave, obey, set_connected, step, tick,
};
pub use history::History;
#[cfg(feature = "net")]
pub use host::Host;
pub use math::{Rotation, Vec2};
#[cfg(feature = "client")]
pub use net::Physics;
pub use physics::{Body, Shape, TICKS_PER_SECOND};
pub use script::{RIVALS, Script};
