//! Rooms in a ring, in which any post or command that is lost, doubled or out of turn shows.

use serde::{Deserialize, Serialize};
use snapshot_core::{Snapshot, World};
use sync_protocol::{Game, Name, Step, TickRate};
use tests::sim::name;

/// Each room posts to the next.
pub const RING: [&str; 3] = ["a", "b", "c"];

#[derive(Snapshot, Clone, Copy, Debug, Default, PartialEq)]
pub struct Purse {
    place: u8,
    pub sent: u64,
    pub received: u64,
    pub out_of_turn: u64,
    pub deposits: u64,
    wear: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Coin(u64),
    Deposit(u64),
    TellHost(u64),
    Panic,
    /// Counts as a deposit of one.
    Parcel(Vec<u8>),
    Finish,
}

#[derive(Clone, Copy, Default)]
pub struct Traders {
    /// How many numbered coins each room posts. It tells the host of each that it receives.
    pub coins: u64,
    /// What a tick adds to the world.
    pub wear: u64,
    pub data_hash: u64,
}

impl Game for Traders {
    const NAME: &str = "traders";
    const VERSION: &str = "1";
    const TICK_RATE: TickRate = TickRate::hz(20);
    type Input = ();
    type Command = Order;
    type Event = ();

    fn data_hash(&self) -> u64 {
        self.data_hash
    }

    fn create(&self, room: &Name) -> World {
        let place = RING.iter().position(|&each| each == room.as_str()).unwrap() as u8;
        let mut world = World::new();
        world.spawn(Purse { place, ..Purse::default() });
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        let purse = world.single_mut::<Purse>().unwrap();
        purse.wear += self.wear;
        if purse.sent < self.coins && step.tick().get().is_multiple_of(7) {
            step.post(name(RING[(usize::from(purse.place) + 1) % 3]), Order::Coin(purse.sent));
            purse.sent += 1;
        }
        for order in Vec::from_iter(step.commands().iter().map(|each| each.command.clone())) {
            match order {
                Order::Coin(number) => {
                    purse.out_of_turn += u64::from(number != purse.received);
                    purse.received += 1;
                    step.post_to_host(Order::Coin(number));
                }
                Order::Deposit(gold) => purse.deposits += gold,
                Order::TellHost(number) => step.post_to_host(Order::TellHost(number)),
                Order::Finish => step.finish(()),
                Order::Parcel(_) => purse.deposits += 1,
                Order::Panic => panic!("this game was told to panic"),
            }
        }
    }
}
