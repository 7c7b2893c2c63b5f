//! The game that a page and its native peers play.
#![forbid(unsafe_code)]

use snapshot_core::{Snapshot, World};
use sync_protocol::{Game, Name, Step};

/// What the players have thrown in.
#[derive(Snapshot)]
pub struct Pot(pub u64);

/// Only makes a world large.
#[derive(Snapshot)]
pub struct Pebble(u64);

/// An input throws coins into the pot, and a command comes back as a reliable event. The room
/// `large` has a million objects more.
#[derive(Clone, Copy)]
pub struct Collection;

impl Game for Collection {
    const NAME: &str = "collection";
    const VERSION: &str = "1";
    type Input = u8;
    type Command = String;
    type Event = String;

    fn create(&self, room: &Name) -> World {
        let mut world = World::new();
        world.spawn(Pot(0));
        for number in 0..if room.as_str() == "large" { 1_000_000_u64 } else { 0 } {
            world.spawn(Pebble(number.wrapping_mul(0x9E37_79B9_7F4A_7C15)));
        }
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        let thrown: u64 = step.inputs().iter().map(|each| u64::from(each.input)).sum();
        world.single_mut::<Pot>().expect("every world has one").0 += thrown;
        step.commands().to_vec().into_iter().for_each(|each| step.emit_reliable(each.command));
    }
}
