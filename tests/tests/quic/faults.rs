//! What only the drivers can get wrong. The simulation covers the faults within a room.

use std::net::SocketAddr;
use std::sync::Arc;

use quinn::crypto::rustls::QuicClientConfig;
use sync_protocol::wire::{Attempt, Build, Hello, Role};
use sync_protocol::{Cause, Reason, quic};
use sync_server::{Certificate, RoomConfig, RoomEvent};
use tests::game::Ledger;
use tests::live::{Host, PATIENCE, agree, player, poll_until};
use tests::sim::name;

/// Sends `bytes` as all of a client's stream, and returns why the server then closed.
async fn send(server: SocketAddr, certificate: Certificate, bytes: Vec<u8>) -> Reason {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate.der().to_vec().into()).unwrap();
    let mut tls = rustls::ClientConfig::builder_with_provider(quic::crypto_provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    tls.alpn_protocols = vec![quic::ALPN.to_vec()];
    let config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
    let endpoint = crate::endpoint(None);
    let connection = endpoint.connect_with(config, server, "localhost").unwrap().await.unwrap();
    let (mut stream, _answers) = connection.open_bi().await.unwrap();
    stream.write_all(&bytes).await.unwrap();
    stream.finish().unwrap();
    quic::reason(&tokio::time::timeout(PATIENCE, connection.closed()).await.unwrap())
}

#[test]
fn a_broken_stream_ends_only_its_own_connection() {
    let certificate = Certificate::generate().unwrap();
    let host = Host::with(Ledger::default(), certificate.clone(), |it| it);
    let mut bystander = host.join(player("room"));
    let hello = Hello {
        build: Build::of(&Ledger::default()),
        room: name("room"),
        name: name("broken"),
        role: Role::Spectate,
        attempt: Attempt { session: 0, number: 0 },
        credentials: Vec::new(),
        have: None,
        send_rate: None,
    };
    let framed = |message: &[u8]| [&(message.len() as u32).to_le_bytes(), message].concat();
    let hello = framed(&hello.encode());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for (bytes, expected) in [
        (vec![0xFF; 4], "over the limit"),
        (hello[..hello.len() / 2].to_vec(), "truncated"),
        (framed(&[9, 0, 1]), "protocol version is 9"),
        ([&hello[..], &[0xFF; 4]].concat(), "over the limit"),
        ([&hello[..], &[9, 0, 0, 0, 1]].concat(), "truncated"),
    ] {
        let sent = runtime.spawn(send(host.server.address(), certificate.clone(), bytes));
        poll_until([&mut bystander], |_| sent.is_finished());
        let reason = runtime.block_on(sent).unwrap();
        assert!(reason.detail().contains(expected), "{reason}");
    }
    agree([&mut bystander]);
    assert_eq!(bystander.client.stats().reconnects, 0);
}

#[test]
fn a_game_that_panics_closes_its_room_and_not_the_server() {
    let (game, once) = (Ledger { panic_at: Some(30), ..Ledger::default() }, RoomConfig::default());
    let host =
        Host::with(game, Certificate::generate().unwrap(), |it| it.rooms(once.max_restarts(0)));
    for room in ["one", "one", "two"] {
        let reason = host.join(player(room)).end();
        assert_eq!(reason, Reason::new(Cause::RoomClosed, "it has failed"));
    }
    assert_eq!(host.log().iter().filter(|&event| *event == RoomEvent::Opened).count(), 3);
}

#[test]
fn a_replay_that_cannot_be_written_is_reported_and_the_room_plays_on() {
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    let certificate = Certificate::generate().unwrap();
    let host =
        Host::with(Ledger::default(), certificate, |it| it.record_replays(not_a_folder.path()));
    let mut guest = host.join(player("room"));
    let failed = |event: &RoomEvent| matches!(event, RoomEvent::RecordingFailed { .. });
    poll_until([&mut guest], |_| host.log().iter().any(failed));
    agree([&mut guest]);
}

#[test]
fn a_snapshot_over_the_clients_limit_is_an_error() {
    let host = Host::new(Ledger { ballast: 8 << 20, ..Ledger::default() });
    let reason = host.join(player("room").size_limit(1000)).end();
    assert!(reason.cause() == Cause::BadSnapshot && reason.detail().contains("limit"), "{reason}");
}
