//! Clients that quit, block or poll seldom, with the real driver.

use std::thread::sleep;
use std::time::Duration;

use sync_client::{Client, ClientConfig, Notice};
use sync_protocol::{Conditions, LossyLink, SeatChange, Timeouts};
use sync_server::{Certificate, RoomConfig, RoomEvent};
use tests::game::{Ledger, Order, Sound};
use tests::live::{Guest, Host, agree, player, poll_until};
use tests::sim::name;

fn host(game: Ledger, silence: Duration) -> Host {
    let config = RoomConfig::default().timeouts(Timeouts::default().silence(silence));
    Host::with(game, Certificate::generate().unwrap(), |it| it.rooms(config))
}

fn changes(host: &Host) -> Vec<&'static str> {
    let word = |event| match event {
        RoomEvent::Seat { change: SeatChange::Joined(..), .. } => Some("joined"),
        RoomEvent::Seat { change: SeatChange::Left(_), .. } => Some("left"),
        RoomEvent::Seat { .. } => Some("dropped or returned"),
        _ => None,
    };
    host.log().into_iter().filter_map(word).collect()
}

#[test]
fn a_quit_handler_gets_its_last_command_run_and_its_seat_given_up() {
    let game = Ledger { reliable: true, ..Ledger::default() };
    let (host, runtime) = (Host::new(game.clone()), tokio::runtime::Runtime::new().unwrap());
    let (address, trust) = (host.server.address(), || host.trust.clone());
    let spectator = ClientConfig::spectator(name("room"), name("fan"));
    let mut fan = Guest::new(game.clone(), address, trust(), spectator);
    agree([&mut fan]);
    for number in 0..4 {
        let client = match number % 2 {
            0 => Client::connect(game.clone(), address, trust(), player("room")),
            _ => {
                Client::connect_on(runtime.handle(), game.clone(), address, trust(), player("room"))
            }
        };
        let mut guest = Guest::from(client.unwrap());
        poll_until([&mut guest, &mut fan], |[guest, _]| number >= 2 || guest.is_playing());
        guest.client.command(&Order { number, cargo: vec![1; 20_000] }).unwrap();
        guest.client.leave();
        drop(guest);
        poll_until([&mut fan], |[fan]| {
            fan.events.contains(&Sound::Delivery(number)) && changes(&host).last() == Some(&"left")
        });
    }
    assert_eq!(changes(&host), ["joined", "left"].repeat(4));
}

#[test]
fn a_game_that_announces_its_silence_blocks_for_longer_than_the_timeout() {
    let host = host(Ledger::default(), Duration::from_secs(3));
    let mut guest = host.join(player("room"));
    agree([&mut guest]);
    guest.client.announce_silence(Duration::from_secs(60));
    sleep(Duration::from_secs(4));
    agree([&mut guest]);
    assert_eq!(changes(&host), ["joined"]);
}

#[test]
fn a_poll_after_a_long_gap_has_more_time_to_catch_up() {
    let host = Host::new(Ledger::default());
    let mut guest = host.join(player("room").catch_up_budget(Duration::ZERO));
    agree([&mut guest]);
    let before = guest.tick();
    sleep(Duration::from_millis(1500));
    let notices = guest.client.poll(|_| [0; 4]).unwrap();
    let steps = notices.iter().filter(|it| matches!(it, Notice::Confirmed { .. })).count();
    assert!(steps > 1, "{steps} steps after tick {before}");
}

#[test]
fn the_servers_longer_silence_outlasts_an_outage_with_a_default_client() {
    let host = host(Ledger::default(), Duration::from_secs(60));
    let link = LossyLink::start(host.server.address(), Conditions::default(), 1).unwrap();
    let mut guest = host.join_at(link.address(), player("room"));
    agree([&mut guest]);
    link.set_conditions(Conditions::default().loss(1.0));
    let cut = std::time::Instant::now();
    poll_until([&mut guest], |_| cut.elapsed() > Duration::from_secs(7));
    link.set_conditions(Conditions::default());
    agree([&mut guest]);
    assert_eq!((changes(&host), guest.client.stats().reconnects), (vec!["joined"], 0));
}
