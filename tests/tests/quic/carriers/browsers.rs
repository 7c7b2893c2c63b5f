//! What only browsers' transports have.

use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, TcpStream};
use std::time::Duration;

use sync_protocol::wire::Packet;
use sync_protocol::{Cause, Timeouts};
use sync_server::limits::MAX_CAPSULE_BYTES;
use sync_server::{Browsers, Certificate, RoomConfig, Server};
use tests::game::Ledger;
use tests::live::{PATIENCE, player, poll_until};
use tokio_tungstenite::tungstenite::{self, Message};

use super::host;
use super::pipe::{Carrier, Target};

#[test]
fn only_the_listed_origins_get_in() {
    for carrier in [Carrier::WebTransport, Carrier::WebSocket] {
        let browsers = Browsers::default().allow_origin("https://game.example/");
        let (_host, target) = host(carrier, (Ledger::default(), browsers), |it| it);
        let from = |origin| Target { headers: vec![("origin", origin)], ..target.clone() };
        assert_eq!(
            from("https://other.example").join(player("room")).end().to_string(),
            "the server denied the join: https://other.example is not among its origins"
        );
        poll_until([&mut from("https://game.example").join(player("room"))], |[it]| {
            it.is_playing()
        });
    }
}

#[test]
fn only_a_proxy_is_believed_about_a_clients_address() {
    let proxied = Browsers::default().behind_proxy();
    for (browsers, expected) in [(proxied, [192, 0, 2, 7]), (Browsers::default(), [127, 0, 0, 1])] {
        let (_host, target) = host(Carrier::WebSocket, (Ledger::default(), browsers), |it| {
            it.admit(|request| Err(request.address().ip().to_string()))
        });
        let target =
            Target { headers: vec![("x-forwarded-for", "192.0.2.1, 192.0.2.7")], ..target };
        assert_eq!(target.join(player("room")).end().detail(), IpAddr::from(expected).to_string());
    }
}

#[test]
fn a_websocket_that_floods_with_pings_sends_text_or_goes_silent_is_closed() {
    let timeouts = Timeouts::default().silence(Duration::from_secs(3));
    let (_host, target) = host(Carrier::WebSocket, Default::default(), |it| {
        it.rooms(RoomConfig::default().timeouts(timeouts))
    });
    let pings = vec![Message::Ping(Default::default()); 1000];
    for (messages, expected) in [
        (pings, Cause::Flood),
        (vec![Message::text("hello")], Cause::Violation),
        (vec![], Cause::TimedOut),
    ] {
        let mut stream = TcpStream::connect(target.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut socket =
            tungstenite::client(format!("ws://{}", target.address), &stream).unwrap().0;
        messages.into_iter().for_each(|message| socket.write(message).unwrap());
        socket.flush().unwrap();
        // Read as bytes, so that no ping is answered.
        let mut answer = Vec::new();
        let _ = stream.read_to_end(&mut answer);
        let close = [&[5][..], &expected.code().to_le_bytes()].concat();
        assert!(answer.windows(5).any(|bytes| bytes == close), "{expected}: {answer:?}");
    }
}

#[test]
fn a_damaged_capsule_does_not_make_the_server_buffer_all_that_follows() {
    let (_host, target) = host(Carrier::WebTransport, Default::default(), |it| it);
    let (pipe, data_frame) = (target.open(), |it: &[u8]| [&[0, it.len() as u8], it].concat());
    let close_without_a_code = data_frame(&[0x68, 0x43, 0]);
    let more = data_frame(&[0; 50]).repeat(MAX_CAPSULE_BYTES as usize / 50);
    pipe.send(Packet::SnapshotPart([close_without_a_code, more].concat().into()));
    // Otherwise it would last until the handshake's timeout, and say so.
    assert_ne!(pipe.end().cause(), Cause::TimedOut);
}

#[test]
fn hashes_are_published_and_outlast_a_restart_and_unsafe_settings_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let start = |browsers| {
        let certificate = Certificate::load_or_create(folder.path()).unwrap();
        let builder = Server::builder(Ledger::default(), certificate);
        builder.listen((Ipv4Addr::LOCALHOST, 0).into()).browsers(browsers).start()
    };
    let file = folder.path().join("site/hashes.txt");
    drop(start(Browsers::default().hashes_file(&file)).unwrap());
    let (published, now) = (
        std::fs::read_to_string(&file).unwrap(),
        start(Browsers::default()).unwrap().certificate_hashes(),
    );
    assert!(published.contains(now.lines().next().unwrap()) && published.lines().count() == 4);

    for (browsers, expected) in [
        (Browsers::default().websocket((Ipv4Addr::UNSPECIFIED, 0).into()), "cannot pin"),
        (Browsers::default().allow_origin("game.example"), "\"game.example\" is not one origin"),
        (Browsers::default().hashes_file(file.join("below a file")), "cannot write"),
    ] {
        let error = start(browsers).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
