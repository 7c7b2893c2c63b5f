//! What the guest and its host share: a game, and packets on a pipe.
#![forbid(unsafe_code)]

use std::io::{Read, Write};

use snapshot_core::{Snapshot, World};
use sync_client::transport::Bytes;
use sync_protocol::{Game, Name, Step};

/// What the players have thrown in.
#[derive(Snapshot)]
pub struct Pot(pub u64);

/// An input throws coins into the pot, and a command comes back as a reliable event.
#[derive(Clone, Copy)]
pub struct Collection;

impl Game for Collection {
    const NAME: &str = "collection";
    const VERSION: &str = "1";
    type Input = u8;
    type Command = String;
    type Event = String;

    fn create(&self, _room: &Name) -> World {
        let mut world = World::new();
        world.spawn(Pot(0));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        let thrown: u64 = step.inputs().iter().map(|each| u64::from(each.input)).sum();
        world.single_mut::<Pot>().expect("every world has one").0 += thrown;
        step.commands().to_vec().into_iter().for_each(|each| step.emit_reliable(each.command));
    }
}

/// The kind of a packet.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "most are named after what a transport carries")]
pub enum Kind {
    Hello,
    Message,
    Datagram,
    Snapshot,
    /// A byte with the code of a cause.
    Close,
    /// The other end may write now. The two take turns, since Node.js reads a pipe only by blocking.
    Over,
    /// The guest's last confirmed tick and the coins in its pot then, as text.
    Report,
}

/// Writes one packet.
pub fn write(pipe: &mut impl Write, kind: Kind, bytes: &[u8]) {
    let packet = [&[kind as u8][..], &(bytes.len() as u32).to_le_bytes(), bytes].concat();
    pipe.write_all(&packet).and_then(|()| pipe.flush()).expect("the other end has gone");
}

/// Reads one packet.
pub fn read(pipe: &mut impl Read) -> (Kind, Bytes) {
    use Kind::{Close, Datagram, Hello, Message, Over, Report, Snapshot};
    let mut fill = |bytes: &mut [u8]| pipe.read_exact(bytes).expect("the other end has gone");
    let mut head = [0; 5];
    fill(&mut head);
    let [kind, length @ ..] = head;
    let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
    fill(&mut bytes);
    ([Hello, Message, Datagram, Snapshot, Close, Over, Report][usize::from(kind)], bytes.into())
}
