//! A game that takes any frame, so that a panic is always the engine's.

use snapshot_core::{List, Snapshot, Text, World};
use sync_protocol::{Game, Name, SeatChange, Step};

#[derive(Snapshot)]
struct Seat {
    name: Text,
    #[snapshot(quantize = 0.25)]
    x: f32,
    said: List<u8>,
}

/// Notes what each player does.
pub struct Tally;

impl Game for Tally {
    const NAME: &str = "tally";
    const VERSION: &str = "1";
    type Input = Option<u16>;
    type Command = (String, Vec<u8>);
    type Event = String;

    fn create(&self, _room: &Name) -> World {
        World::new()
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        for change in step.changes() {
            if let SeatChange::Joined(_, name) = change {
                let name = Text::new(name.as_str(), world);
                world.spawn(Seat { name, x: 0.0, said: List::new() });
            }
        }
        for (seat, each) in world.as_mut_slice::<Seat>().iter_mut().zip(step.inputs()) {
            seat.x += f32::from(each.input.unwrap_or(0)) / 10.0;
        }
        let commands = Vec::from_iter(step.commands().iter().map(|each| each.command.clone()));
        for ((text, bytes), seat) in commands.into_iter().zip(world.handles::<Seat>()) {
            let (objects, heap) = world.split();
            bytes.into_iter().take(4).for_each(|byte| objects[seat].said.push(byte, heap));
            step.emit(text.chars().take(16).collect());
        }
    }
}
