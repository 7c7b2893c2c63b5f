use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sync_client::session::{Output, Session};
use sync_client::{Client, ConnectError, Trust};
use sync_protocol::{Cause, Timeouts};
use sync_server::room::Gate;
use sync_server::{Certificate, RoomConfig, Server};
use tests::game::Ledger;
use tests::live::{Guest, Host, agree, player};

#[test]
fn the_hook_decides_who_may_join() {
    let host = Host::with(Ledger::default(), Certificate::generate().unwrap(), |builder| {
        builder.admit(|request| match request.credentials() {
            b"sesame" => Ok(()),
            b"" => Err(format!("{} needs a password\x1b[2J", request.room())),
            _ => panic!("this hook was told to panic"),
        })
    });
    assert_eq!(
        host.join(player("cave")).end().to_string(),
        "the server denied the join: cave needs a password\\u{1b}[2J"
    );
    assert_eq!(host.join(player("cave").credentials("?")).end().cause(), Cause::Denied);
    agree([&mut host.join(player("cave").credentials("sesame"))]);
}

#[test]
fn other_game_data_is_named() {
    let host = Host::new(Ledger { data_hash: 0xAB, ..Ledger::default() });
    let reason = host.join(player("room")).end();
    assert_eq!(reason.cause(), Cause::Incompatible);
    assert!(reason.detail().contains("data hash") && reason.detail().contains("ab"), "{reason}");
}

#[test]
fn each_limit_has_its_own_refusal() {
    let start = |connections| {
        Host::with(Ledger::default(), Certificate::generate().unwrap(), |builder| {
            let rooms = RoomConfig::default().max_players(1);
            builder.max_rooms(1).max_connections(connections).rooms(rooms)
        })
    };
    let refusal =
        |host: &Host, room| host.join(player(room).give_up_after(Duration::ZERO)).end().to_string();
    let host = start(10);
    let mut first = host.join(player("one"));
    agree([&mut first]);
    assert_eq!(refusal(&host, "one"), "the room is full: all 1 seats are taken or held");
    assert_eq!(refusal(&host, "two"), "the server is full: it has 1 rooms");
    assert_eq!(refusal(&start(0), "one"), "the server is full: it takes no more connections");
}

#[test]
fn a_bad_address_a_taken_port_and_a_silent_one_are_named() {
    let certificate = Certificate::generate().unwrap();
    let trust = Trust::pinned(certificate.der());
    for address in ["", "localhost", "127.0.0.1:0", "::1:4433", "a b:1", "localhost:65536"] {
        let result = Client::connect(Ledger::default(), address, trust.clone(), player("room"));
        assert!(matches!(result, Err(ConnectError::Address(_))), "{address}");
    }

    let silent = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = silent.local_addr().unwrap();
    let taken = Server::builder(Ledger::default(), certificate).listen(address).start();
    assert!(taken.err().unwrap().to_string().starts_with(&format!("cannot listen on {address}")));

    let timeouts = Timeouts::default().silence(Duration::from_millis(200));
    let config = player("room").timeouts(timeouts).give_up_after(Duration::ZERO);
    let reason = Guest::new(Ledger::default(), address, trust, config).end();
    assert_eq!(reason.detail(), format!("{address}: no answer"));
}

#[test]
fn the_join_hook_sees_an_ipv4_client_of_a_dual_stack_socket_as_ipv4() {
    let gate = Gate::new(&Ledger::default());
    let mut session = Session::new(Arc::new(Ledger::default()), player("inn"), Instant::now());
    session.send_input(Instant::now(), |_| [0; 4]);
    let Some(Output::Connect(hello)) = session.poll_output() else { panic!("no hello") };
    let mapped = SocketAddr::from((Ipv4Addr::LOCALHOST.to_ipv6_mapped(), 7));
    assert_eq!(gate.check(hello, mapped).unwrap().address(), (Ipv4Addr::LOCALHOST, 7).into());
}
