//! A game for the tests of a server's durability, in which anything lost or doubled shows.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use snapshot_core::{List, Snapshot, World};
use sync_protocol::{Game, Name, Step};

use crate::random::Random;

#[derive(Snapshot, Clone, Copy, Debug, Default, PartialEq)]
pub struct Vault {
    pub gold: i64,
    /// Ticks in which somebody played. Otherwise the world rests.
    pub played: u64,
    /// The numbered coins that this room has traded, and those that came out of turn.
    pub sent: u64,
    pub received: u64,
    pub out_of_turn: u64,
}

/// Makes a room post a coin to its partner every other tick.
#[derive(Snapshot)]
struct Trader {
    is_left: bool,
    /// So that a checkpoint takes a while.
    ballast: List<u64>,
}

#[derive(Snapshot)]
struct Ballast {
    numbers: List<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Deposit(i64),
    Pay(Name, i64),
    Coin(u64),
    TellHost(i64),
    Checkpoint,
    Panic,
    /// Panics the first time that it runs on a site with this number.
    DepositAfterPanic(u64, i64),
    PanicWith(String),
}

/// The rooms "left" and "right" trade. The room "cursed" cannot be created.
#[derive(Clone, Copy)]
pub struct Bank;

impl Game for Bank {
    const NAME: &str = "bank";
    const VERSION: &str = "1";
    type Input = ();
    type Command = Order;
    type Event = ();

    fn create(&self, room: &Name) -> World {
        assert_ne!(room.as_str(), "cursed", "this room was told not to start");
        let (mut world, mut random) = (World::new(), Random::new(0));
        world.spawn(Vault::default());
        if let side @ ("left" | "right") = room.as_str() {
            let ballast = List::from_items((0..20_000).map(|_| random.bits()), &mut world);
            world.spawn(Trader { is_left: side == "left", ballast });
        }
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        let partner = world.single::<Trader>().map(|it| if it.is_left { "right" } else { "left" });
        let vault = world.single_mut::<Vault>().unwrap();
        vault.played += u64::from(!step.inputs().is_empty());
        if let Some(partner) = partner.filter(|_| step.tick().get().is_multiple_of(2)) {
            step.post(partner.parse().unwrap(), Order::Coin(vault.sent));
            vault.sent += 1;
        }
        for order in Vec::from_iter(step.commands().iter().map(|each| each.command.clone())) {
            match order {
                Order::Deposit(gold) => vault.gold += gold,
                Order::Pay(to, gold) => {
                    vault.gold -= gold;
                    step.post(to, Order::Deposit(gold));
                }
                Order::Coin(number) => {
                    vault.out_of_turn += u64::from(number != vault.received);
                    vault.received += 1;
                }
                Order::TellHost(gold) => step.post_to_host(Order::Deposit(gold)),
                Order::Checkpoint => step.checkpoint(),
                Order::Panic => panic!("this game was told to\npanic"),
                Order::PanicWith(text) => panic!("{text}"),
                Order::DepositAfterPanic(site, gold) => {
                    static PANICKED: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
                    let first = PANICKED.lock().unwrap().insert(site);
                    assert!(!first, "this game was told to panic once");
                    vault.gold += gold;
                }
            }
        }
    }
}

/// A world with this many random numbers, so that it does not compress.
pub fn heavy_world(numbers: usize) -> World {
    let (mut world, mut random) = (World::new(), Random::new(0));
    world.spawn(Vault::default());
    let numbers = List::from_items((0..numbers).map(|_| random.bits()), &mut world);
    world.spawn(Ballast { numbers });
    world
}

pub fn vault(world: &World) -> Vault {
    *world.single().unwrap()
}
