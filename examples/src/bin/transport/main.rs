//! A server and two clients on a transport of your own, in place of QUIC. Halfway the server
//! restarts: the room comes back from its store, and the clients reconnect by themselves.
//!
//! `server_end` and `client_end` are all that a transport has to write. Encryption and the server's
//! identity are its business too, since the resume token travels in the first message.
//!
//!     cargo run -p examples --bin transport
#![forbid(unsafe_code)]

mod client_end;
mod relay;
mod server_end;

use std::time::Duration;

use anyhow::Result;
use snapshot_core::{Snapshot, World};
use sync_client::{Client, ClientConfig};
use sync_protocol::{Game, Name, Step};
use sync_server::{Server, Store};

use client_end::Dialer;
use relay::Relay;
use server_end::Listener;

#[derive(Snapshot)]
struct Pot(u64);

/// Everybody throws coins into a pot.
struct Collection;

impl Game for Collection {
    const NAME: &str = "collection";
    const VERSION: &str = "1";
    type Input = ();
    type Command = u64;
    type Event = ();

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        world.spawn(Pot(0));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        if let Some(Pot(coins)) = world.single_mut() {
            *coins += step.commands().iter().map(|thrown| thrown.command).sum::<u64>();
        }
    }
}

fn main() -> Result<()> {
    let (folder, relay) = (tempfile::tempdir()?, Relay::default());
    let start = || {
        let store = Store::sqlite(folder.path().join("rooms.sqlite"));
        Server::with_transport(Collection, Listener(relay.listen())).store(store).start()
    };
    let server = start()?;
    let mut clients = Vec::new();
    for name in ["Ada", "Ben"] {
        let config = ClientConfig::player("hall".parse()?, name.parse()?);
        clients
            .push((name, Client::with_transport(Collection, Dialer::new(relay.clone()), config)?));
    }
    throw(&mut clients, 5, 10)?;

    drop(server);
    let _server = start()?;
    throw(&mut clients, 100, 210)
}

/// Everybody throws in some coins, and plays until the server has confirmed that the pot is full.
fn throw(clients: &mut [(&str, Client<Collection>)], coins: u64, full: u64) -> Result<()> {
    let pot = |client: &Client<_>| Some(client.view()?.confirmed.single::<Pot>()?.0);
    for (_, client) in clients.iter_mut() {
        client.command(&coins)?;
    }
    while clients.iter().any(|(_, client)| pot(client) != Some(full)) {
        for (_, client) in clients.iter_mut() {
            client.poll(|_| ())?;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    for (name, client) in clients {
        println!("{name} sees {full} coins after {} reconnects", client.stats().reconnects);
    }
    Ok(())
}
