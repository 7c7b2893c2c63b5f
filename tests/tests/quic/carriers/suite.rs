//! What must hold on every transport.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use sync_client::session::{Output, Session};
use sync_client::{ClientConfig, Notice};
use sync_protocol::limits::{MAX_CLIENT_MESSAGE_BYTES, MAX_DATAGRAM_BYTES, MAX_HELLO_BYTES};
use sync_protocol::wire::{ClientDatagram, Packet, Progress, Stamp};
use sync_protocol::{Cause, Mode, Reason, Tick, Timeouts};
use sync_server::limits::DATAGRAM_BURST;
use sync_server::{Browsers, RoomConfig, RoomEvent};
use tests::game::{Ledger, Order, orders};
use tests::live::{Guest, PATIENCE, agree, player, poll_until};

use super::pipe::{Pipe, Target};
use super::{CARRIERS, host};

fn hello(config: ClientConfig) -> Packet {
    let mut session = Session::new(Arc::new(Ledger::default()), config, Instant::now());
    session.send_input(Instant::now(), |_| [0; 4]);
    let Some(Output::Connect(hello)) = session.poll_output() else { panic!("no hello") };
    Packet::Message(hello)
}

/// A pipe that the room has let in.
fn admitted(target: &Target) -> Pipe {
    let mut pipe = target.open();
    pipe.send(hello(player("room")));
    pipe.find(|packet| matches!(packet, Packet::SnapshotPart(_)).then_some(()));
    pipe
}

fn patient() -> RoomConfig {
    RoomConfig::default().timeouts(Timeouts::default().silence(PATIENCE)).stall_timeout(PATIENCE)
}

#[test]
fn a_client_joins_a_large_world_commands_and_hears_of_the_shutdown() {
    for (carrier, mode) in
        CARRIERS.into_iter().flat_map(|it| [(it, Mode::Lockstep), (it, Mode::State)])
    {
        let game = Ledger { ballast: 600_000, ..Ledger::default() };
        let (host, target) =
            host(carrier, (game, Browsers::default()), |it| it.rooms(patient().mode(mode)));
        let (mut guest, mut native) = (target.join(player("room")), host.join(player("room")));
        for (number, bytes) in (0..).zip([0, 64 << 10, 1100]) {
            guest.client.command(&Order { number, cargo: vec![9; bytes] }).unwrap();
        }
        poll_until([&mut guest, &mut native], |[guest, native]| {
            let shared = guest.confirmed.keys().filter(|tick| native.confirmed.contains_key(tick));
            shared.count() > 30 && guest.events.contains(&tests::game::Sound::Delivery(2))
        });
        let differs = |(tick, own)| native.confirmed.get(tick).is_some_and(|other| other != own);
        assert!(!guest.confirmed.iter().any(differs));
        let seen = guest.client.view().unwrap().confirmed;
        assert_eq!(orders(seen, guest.client.player().unwrap()), [0, 1, 2]);

        let stopping = std::thread::spawn(|| drop(host));
        poll_until([&mut guest, &mut native], |[guest, _]| {
            let is_told = |reason: &Reason| reason.cause() == Cause::ShuttingDown;
            guest
                .notices
                .iter()
                .any(|it| matches!(it, Notice::Reconnecting { reason, .. } if is_told(reason)))
        });
        stopping.join().unwrap();
    }
}

#[test]
fn a_reason_arrives_whole_in_both_directions() {
    for carrier in CARRIERS {
        let long = "no ".repeat(250);
        let refusal = long.clone();
        let (host, target) = host(carrier, Default::default(), |it| {
            it.rooms(patient()).admit(move |request| match request.credentials() {
                [] => Ok(()),
                _ => Err(refusal.clone()),
            })
        });
        assert_eq!(
            target.join(player("room").credentials("?")).end(),
            Reason::new(Cause::Denied, &long)
        );
        let (pipe, said) = (admitted(&target), Reason::new(Cause::BadSnapshot, long));
        pipe.send(Packet::Close(said.clone()));
        let is_heard = |it: &RoomEvent| matches!(it, RoomEvent::Disconnected { reason, .. } if *reason == said);
        poll_until([], |[]| host.log().iter().any(is_heard));
    }
}

#[test]
fn whatever_is_too_large_or_too_frequent_ends_only_its_own_connection() {
    let filler = |bytes| Bytes::from(vec![1; bytes]);
    let datagram = ClientDatagram {
        received: Tick::ZERO,
        gap: false,
        stamp: Stamp(0),
        progress: Progress::Loading(0),
        ack_delay: None,
        newest_input: Tick::ZERO,
        claims: Vec::new(),
        inputs: Vec::new(),
    };
    for carrier in CARRIERS {
        let (host, target) = host(carrier, Default::default(), |it| it.rooms(patient()));
        let mut bystander = host.join(player("room"));
        let large = |pipe: Pipe, packet: Packet| {
            // A datagram may be lost.
            (0..3).for_each(|_| pipe.send(packet.clone()));
            pipe.end()
        };
        for reason in [
            large(target.open(), Packet::Message(filler(MAX_HELLO_BYTES + 1))),
            large(admitted(&target), Packet::Message(filler(MAX_CLIENT_MESSAGE_BYTES + 1))),
            large(admitted(&target), Packet::Datagram(filler(MAX_DATAGRAM_BYTES + 1))),
        ] {
            let is_named =
                reason.detail().contains("limit") || reason.detail().contains("too large");
            assert!(reason.cause() == Cause::Violation && is_named, "{reason}");
        }
        let flood = admitted(&target);
        (0..DATAGRAM_BURST * 8).for_each(|_| flood.send(Packet::Datagram(datagram.encode())));
        assert_eq!(flood.end().cause(), Cause::Flood);
        agree([&mut bystander]);
    }
}

#[test]
fn connections_and_handshakes_count_against_the_same_limits() {
    for carrier in CARRIERS {
        let impatient = || player("room").give_up_after(Duration::ZERO);
        let (full, target) =
            host(carrier, Default::default(), |it| it.rooms(patient()).max_connections(1));
        let mut first = target.join(player("room"));
        poll_until([&mut first], |[first]| first.is_playing());
        assert_eq!(full.join(impatient()).end().cause(), Cause::ServerFull);
        assert!(target.join(impatient()).end().cause().is_transient());

        let (entered, release) =
            (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
        let flags = (entered.clone(), release.clone());
        let (busy, target) = host(carrier, Default::default(), |it| {
            it.max_handshakes(1).admit(move |_| {
                flags.0.store(true, Ordering::Relaxed);
                poll_until([], |[]| flags.1.load(Ordering::Relaxed));
                Ok(())
            })
        });
        let mut slow = target.join(player("room"));
        poll_until([&mut slow], |_| entered.load(Ordering::Relaxed));
        assert_eq!(busy.join(impatient()).end().cause(), Cause::ServerFull);
        release.store(true, Ordering::Relaxed);
        poll_until([&mut slow], |[slow]| slow.is_playing());
    }
}

#[test]
fn states_are_skipped_and_not_queued_for_a_link_that_stalls() {
    for carrier in CARRIERS {
        let rooms = patient().mode(Mode::State).history(PATIENCE);
        let (host, target) = host(carrier, Default::default(), |it| it.rooms(rooms));
        let is_stalled = Arc::new(AtomicBool::new(false));
        let mut guest = target.join_stalling(player("room"), is_stalled.clone());
        let mut native = host.join(player("room"));
        poll_until([&mut guest, &mut native], |all| all.into_iter().all(Guest::is_playing));
        is_stalled.store(true, Ordering::Relaxed);
        let (from, to) = (native.tick(), native.tick() + 150);
        poll_until([&mut guest, &mut native], |[_, native]| native.tick() > to);
        is_stalled.store(false, Ordering::Relaxed);
        poll_until([&mut guest, &mut native], |[guest, _]| guest.tick() > to);
        let late = guest.confirmed.range(from..to).count();
        assert!(late < 100 && guest.snapshots() == 1, "{late} of 150 states were delivered late");
    }
}
