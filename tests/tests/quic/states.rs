//! State sync, where the real transport matters: packet sizes and large deltas under loss.

use std::time::Duration;

use sync_client::ClientConfig;
use sync_protocol::{Conditions, LossyLink, Mode};
use sync_server::{Certificate, RoomConfig};
use tests::game::{Ledger, Order, orders};
use tests::live::{Guest, Host, player, poll_until};
use tests::motes::{Mote, noise, storm};
use tests::sim::name;

fn host(game: Ledger) -> Host {
    let rooms = RoomConfig::default().mode(Mode::State);
    Host::with(game, Certificate::generate().unwrap(), |builder| builder.rooms(rooms))
}

/// Takes 30 more states, and requires that the last is what a storm made at its tick.
fn follow(guest: &mut Guest) {
    let goal = guest.confirmed.len() + 30;
    poll_until([&mut *guest], |[guest]| guest.is_playing() && guest.confirmed.len() >= goal);
    let view = guest.client.view().unwrap();
    let values = view.confirmed.as_slice::<Mote>().iter().map(|mote| mote.value);
    assert!(
        values.len() > 0
            && (0..).zip(values).all(|(at, value)| value == noise(view.confirmed_tick.get(), at))
    );
    assert_eq!(guest.client.stats().desyncs, 0);
}

#[test]
fn every_object_changing_in_every_tick_arrives_at_five_percent_loss() {
    let host = host(Ledger::with_motes(300, storm));
    let path = Conditions::default().round_trip(Duration::from_millis(40)).loss(0.05);
    let link = LossyLink::start(host.server.address(), path, 1).unwrap();
    let mut lossy = host.join_at(link.address(), player("room"));
    lossy.client.command(&Order { number: 7, cargo: vec![1; 5000] }).unwrap();
    poll_until([&mut lossy], |[lossy]| lossy.client.pending_commands() == 0);
    follow(&mut lossy);

    let mut fan = host.join(ClientConfig::spectator(name("room"), name("fan")));
    follow(&mut fan);
    assert_eq!(fan.client.mode(), Some(Mode::State));
    assert_eq!(orders(fan.client.view().unwrap().confirmed, lossy.client.player().unwrap()), [7]);
}

#[test]
fn states_keep_coming_when_the_mtu_shrinks() {
    // Deltas of a full datagram and a short one, which QUIC puts into one packet while it can.
    for motes in [15, 300] {
        let host = host(Ledger::with_motes(motes, storm));
        let link = LossyLink::start(host.server.address(), Conditions::default(), 1).unwrap();
        let mut guest = host.join_at(link.address(), player("room"));
        follow(&mut guest);
        link.set_conditions(Conditions::default().mtu(1200));
        follow(&mut guest);
    }
}
