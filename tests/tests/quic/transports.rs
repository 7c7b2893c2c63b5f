//! A `Client` on a transport of the game's own.

use std::cell::Cell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use sync_client::transport::{Bytes, Dial, Incoming, Transport};
use sync_client::{Client, Status};
use sync_protocol::{Cause, Epoch, Game, Mode, NodeAddress, Reason};
use sync_server::RoomConfig;
use sync_server::room::{ConnectionId, Gate, Origin, Output, Room};
use tests::game::{Ledger, Order, orders};
use tests::live::{Guest, player, poll_until};
use tests::sim::name;

/// What the client has asked of its transport, apart from sending.
type Calls = Arc<Mutex<Vec<String>>>;

/// Calls a room directly. Its first node sends everybody on to the node "b".
struct Direct {
    room: Room<Ledger>,
    connection: ConnectionId,
    incoming: Arc<Mutex<VecDeque<Incoming>>>,
    calls: Calls,
    not_sync: PhantomData<Cell<()>>,
}

impl Transport for Direct {
    fn connect(&mut self, dial: Dial) {
        let node = dial.redirect.as_ref().map_or("a", NodeAddress::as_str);
        self.calls.lock().unwrap().push(format!("connect {node}"));
        self.connection.0 += 1;
        if node == "a" {
            let redirect = Reason::redirect(NodeAddress::new("b"));
            return self.incoming.lock().unwrap().push_back(Incoming::Closed(redirect));
        }
        let gate = Gate::new(&Ledger::default());
        let request = gate.check(dial.hello, (Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        self.room.handle_join(Instant::now(), self.connection, request);
    }

    fn send_message(&mut self, message: Bytes) {
        self.room.handle_message(Instant::now(), self.connection, message);
    }

    fn send_datagram(&mut self, datagram: Bytes) {
        self.room.handle_datagram(Instant::now(), self.connection, datagram);
    }

    fn close(&mut self, reason: &Reason) {
        self.calls.lock().unwrap().push(format!("close {:?}", reason.cause()));
        self.room.disconnect(Instant::now(), self.connection, reason.clone());
        while self.receive().is_some() {}
    }

    fn receive(&mut self) -> Option<Incoming> {
        let (now, mut incoming) = (Instant::now(), self.incoming.lock().unwrap());
        self.room.handle_timeout(now);
        while let Some(output) = self.room.poll_output() {
            incoming.push_back(match output {
                Output::Message(_, bytes) => Incoming::Message(bytes),
                Output::Datagram(_, bytes) => Incoming::Datagram(bytes, now),
                Output::Snapshot(_, bytes) => Incoming::Snapshot(bytes),
                Output::Close(_, reason) => Incoming::Closed(reason),
                Output::Encode(job) => {
                    self.room.handle_encoded(now, job.run());
                    continue;
                }
                _ => continue,
            });
        }
        incoming.pop_front()
    }
}

#[test]
fn a_transport_gets_redirects_reconnects_and_commands_and_one_close_for_each_connect() {
    for mode in [Mode::Lockstep, Mode::State] {
        let (game, calls) = (Ledger::default(), Calls::default());
        let origin = Origin::new(game.create(&name("room")), Epoch(1));
        let room = Room::new(Arc::new(game.clone()), origin, RoomConfig::default().mode(mode));
        let incoming = Arc::<Mutex<VecDeque<_>>>::default();
        let transport = Direct {
            room,
            connection: ConnectionId(0),
            incoming: incoming.clone(),
            calls: calls.clone(),
            not_sync: PhantomData,
        };
        let mut guest =
            Guest::from(Client::with_transport(game, transport, player("room")).unwrap());
        poll_until([&mut guest], |[guest]| guest.is_playing());

        incoming.lock().unwrap().push_back(Incoming::Closed(Cause::TimedOut.into()));
        guest.client.command(&Order { number: 7, cargo: Vec::new() }).unwrap();
        poll_until([&mut guest], |[Guest { client, .. }]| {
            (client.stats().reconnects, client.status()) == (1, Status::Playing)
                && orders(client.view().unwrap().confirmed, client.player().unwrap()) == [7]
        });
        drop(guest);
        let visit = "connect a, close Moved, connect b";
        assert_eq!(
            calls.lock().unwrap().join(", "),
            format!("{visit}, close TimedOut, {visit}, close Closed")
        );
    }
}

const _: fn() = || {
    fn has_auto_traits<T: Send + Sync + Unpin>() {}
    has_auto_traits::<Client<Ledger>>();
};
