//! Two miners dig for gold, until one of them can afford the dynamite that opens the vault.

use serde::{Deserialize, Serialize};
use snapshot_core::{Snapshot, World};
use sync_protocol::{Game, Name, PlayerId, SeatChange, Step};

pub const DYNAMITE_PRICE: u32 = 30;
const CREW: usize = 2;

#[derive(Snapshot, Default)]
pub struct Mine {
    /// The ticks of play, or nothing while the miners are in the lobby.
    pub clock: Option<u64>,
}

#[derive(Snapshot)]
pub struct Miner {
    pub player: PlayerId,
    pub ready: bool,
    pub gold: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Command {
    Say(String),
    Ready,
    Pause(bool),
    Blast,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Said(PlayerId, String),
    Started,
    TooPoor(PlayerId),
    /// The match's result.
    VaultOpened {
        account: String,
        ticks: u64,
    },
}

pub struct Miners;

impl Game for Miners {
    const NAME: &str = "miners";
    const VERSION: &str = "1";
    /// Whether the player digs.
    type Input = bool;
    type Command = Command;
    type Event = Event;

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        world.spawn(Mine::default());
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        step.changes().iter().for_each(|change| seat(world, change));
        for sent in step.commands().to_vec() {
            sent.player.into_iter().for_each(|player| obey(world, step, player, &sent.command));
        }
        match &mut mine(world).clock {
            None => start_if_ready(world, step),
            Some(_) if step.is_paused() => {}
            Some(clock) => {
                *clock += 1;
                for (_, miner) in world.iter_mut::<Miner>() {
                    miner.gold += u32::from(step.input(miner.player) == Some(&true));
                }
            }
        }
    }
}

/// A miner who drops keeps their gold, and so does one whose match is saved.
fn seat(world: &mut World, change: &SeatChange) {
    match *change {
        SeatChange::Joined(player, _) => _ = world.spawn(Miner { player, ready: false, gold: 0 }),
        SeatChange::Left(player) => {
            let gone = world.iter::<Miner>().find(|(_, miner)| miner.player == player);
            gone.map(|(handle, _)| handle).into_iter().for_each(|it| _ = world.despawn(it));
        }
        _ => {}
    }
}

fn obey(world: &mut World, step: &mut Step<Miners>, player: PlayerId, command: &Command) {
    let ticks = mine(world).clock.unwrap_or(0);
    let Some((_, miner)) = world.iter_mut::<Miner>().find(|(_, it)| it.player == player) else {
        return;
    };
    match command {
        Command::Say(text) => step.emit_reliable(Event::Said(player, text.clone())),
        Command::Ready => miner.ready = true,
        &Command::Pause(paused) => step.set_paused(paused),
        Command::Blast if miner.gold < DYNAMITE_PRICE => step.emit_reliable(Event::TooPoor(player)),
        Command::Blast => {
            miner.gold -= DYNAMITE_PRICE;
            let account = step.account(player).map(ToString::to_string).unwrap_or_default();
            step.finish(Event::VaultOpened { account, ticks });
        }
    }
}

fn start_if_ready(world: &mut World, step: &mut Step<Miners>) {
    if world.iter::<Miner>().filter(|(_, miner)| miner.ready).count() == CREW {
        mine(world).clock = Some(0);
        step.set_locked(true);
        step.emit_reliable(Event::Started);
    }
}

fn mine(world: &mut World) -> &mut Mine {
    world.single_mut().expect("every world has a mine")
}
