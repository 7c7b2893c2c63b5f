//! A value far larger than a stack frame should be, on the threads of a real server and client.

use std::net::Ipv4Addr;

use snapshot_core::{Snapshot, World};
use sync_client::Client;
use sync_protocol::{Game, Name, Step};
use sync_server::{Certificate, RoomConfig, Server};
use tests::live::player;

use crate::harness::{MODES, Site, eventually};

#[derive(Snapshot)]
struct Terrain([[u32; 256]; 256]);

struct Digging;

impl Game for Digging {
    const NAME: &str = "digging";
    const VERSION: &str = "1";
    type Input = ();
    type Command = ();
    type Event = ();

    fn create(&self, _room: &Name) -> World {
        // On any system, as much stack as the copies take on Windows without optimisation.
        std::hint::black_box(&mut [0_u8; 2 << 20]);
        let mut world = World::new();
        world.spawn(Terrain([[0; 256]; 256]));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        world.single_mut::<Terrain>().unwrap().0[255][255] += step.commands().len() as u32;
    }
}

#[test]
fn a_value_of_256_kib_reaches_a_joining_client_and_a_restarting_server() {
    for mode in MODES {
        let site = Site::sqlite();
        for depth in [1, 2] {
            let certificate = Certificate::load_or_create(site.path("data")).unwrap();
            let builder =
                Server::builder(Digging, certificate).listen((Ipv4Addr::LOCALHOST, 0).into());
            let builder = builder.store(site.store()).rooms(RoomConfig::default().mode(mode));
            let server = builder.start().unwrap();
            let mut client =
                Client::connect(Digging, server.address(), site.trust(), player("pit")).unwrap();
            client.command(&()).unwrap();
            eventually(|| {
                client.poll(|_| ()).unwrap();
                let terrain = client.view().and_then(|view| view.confirmed.single::<Terrain>());
                terrain.is_some_and(|terrain| terrain.0[255][255] == depth)
            });
        }
    }
}
