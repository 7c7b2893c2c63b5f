//! A `Room` and two `Session`s driven by hand, on a virtual clock and with no threads. One client
//! loses its connection halfway and comes back. For a whole server on a transport of your own, see
//! the `transport` example.
//!
//! `host` and `guest` are the whole of the two drivers. Encryption and the server's identity are
//! the transport's business: the resume token travels in the first message.
//!
//!     cargo run -p examples --bin bare-room
#![forbid(unsafe_code)]

mod guest;
mod host;
mod pipe;

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use snapshot_core::{Snapshot, World};
use sync_client::{ClientConfig, Notice};
use sync_protocol::{Epoch, Game, Name, ResumeToken, Step, Tick};

use guest::Guest;
use host::Host;

const FRAMES: u64 = 1200;

#[derive(Snapshot)]
struct Pot(u64);

/// Everybody throws coins into a pot.
struct Collection;

impl Game for Collection {
    const NAME: &str = "collection";
    const VERSION: &str = "1";
    type Input = u8;
    type Command = ();
    type Event = ();

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        world.spawn(Pot(0));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        if let Some(Pot(coins)) = world.single_mut() {
            *coins += step.inputs().iter().map(|thrown| u64::from(thrown.input)).sum::<u64>();
        }
    }
}

fn main() -> Result<()> {
    // The state machines never read a clock, so twenty seconds can pass at once.
    let (start, room) = (Instant::now(), "hall".parse::<Name>()?);
    let mut host = Host::new(Collection, &room, Epoch(1));
    let mut guests = Vec::new();
    for (name, seed) in [("Ada", 1), ("Ben", 2)] {
        // A real game leaves the token to `ClientConfig`, which draws a secret one.
        let config = ClientConfig::player(room.clone(), name.parse()?);
        let config = config.token(ResumeToken::from_bytes([seed; 16]));
        guests.push((name, Guest::new(Collection, config, start), Tick::ZERO));
    }

    let mut checksums = BTreeMap::new();
    for frame in 0..FRAMES {
        let now = start + Collection::TICK_RATE.duration(frame);
        checksums.extend(host.poll(now));
        if frame == FRAMES / 2 {
            guests[1].1.pipe = None;
        }
        for (name, guest, agreed) in &mut guests {
            for notice in guest.poll(now, |tick| (tick.get() / 5 % 7) as u8, || host.accept())? {
                // The room reports the ticks that it steps, and the first world is none of them.
                if let Notice::Confirmed { tick, checksum, .. } = notice
                    && tick > Tick::ZERO
                {
                    ensure!(checksums.get(&tick) == Some(&checksum), "{name} differs at {tick}");
                    *agreed = tick;
                }
            }
        }
    }

    for (name, guest, agreed) in guests {
        let stats = guest.session.stats();
        let pot = guest.session.view().and_then(|view| view.confirmed.single::<Pot>());
        let (coins, reconnects) = (pot.map_or(0, |pot| pot.0), stats.reconnects);
        println!("{name} agrees at tick {agreed} on {coins} coins, after {reconnects} reconnects");
    }
    Ok(())
}
