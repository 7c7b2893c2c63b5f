//! What clients, the exit status and standard error say when things end.

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU64;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use sync_protocol::{Cause, Reason};
use sync_server::transport::{Bytes, Connection, Received, Transport};
use sync_server::{RequestError, RoomEvent};
use tests::bank::Order;
use tests::live::player;
use tests::sim::name;
use tokio::sync::Notify;

use crate::harness::{Customer, Site, eventually};

/// A transport that nobody ever arrives on.
#[derive(Default)]
struct Idle {
    fail: Arc<Notify>,
    /// Told when the server has stopped its rooms. It then waits as long as it may.
    finishing: Arc<Notify>,
}

enum Nobody {}

impl Transport for Idle {
    type Connection = Nobody;

    async fn accept(&mut self) -> io::Result<Nobody> {
        self.fail.notified().await;
        Err(io::Error::other("the relay is gone"))
    }

    async fn finish(&mut self) {
        self.finishing.notify_one();
        std::future::pending().await
    }
}

impl Connection for Nobody {
    fn address(&self) -> SocketAddr {
        match *self {}
    }

    async fn receive(&self, _: usize) -> Result<Received, Reason> {
        match *self {}
    }

    fn send_message(&self, _: Bytes) -> Result<(), Reason> {
        match *self {}
    }

    fn send_datagram(&self, _: Bytes) {}
    fn send_snapshot(&self, _: Bytes, _: NonZeroU64) {}
    fn close(&self, _: &Reason) {}
}

#[test]
fn a_transport_that_fails_stops_the_server_in_order_and_with_an_error() {
    let (site, transport) = (Site::sqlite(), Idle::default());
    let fail = transport.fail.clone();
    let node = site.start_with(|it| it.transport(transport)).unwrap();
    let customer = Customer::join(&site, node.address(), "inn");
    node.handle().command(&name("inn"), Order::Deposit(4)).wait().unwrap();
    fail.notify_one();
    let error = node.server.wait().unwrap_err();
    assert_eq!(error.cause, RequestError::Transport("the relay is gone".to_owned()));
    assert_eq!(error.to_string(), "a transport has failed: the relay is gone");
    customer.wait(|it| it.retries.first() == Some(&Cause::ShuttingDown));
    let node = site.start();
    eventually(|| node.gold("inn") == Some(4));
}

#[test]
fn a_client_that_dials_during_a_shutdown_is_never_told_that_the_server_is_full() {
    let (site, transport) = (Site::sqlite(), Idle::default());
    let finishing = transport.finishing.clone();
    let node = site.start_with(|it| it.transport(transport)).unwrap();
    let address = node.address();
    let _regular = Customer::join(&site, address, "inn");

    // The store fails, so the rooms take a while to stop.
    site.execute("ALTER TABLE sync_log RENAME TO hidden");
    node.handle().shutdown();
    eventually(|| node.count("inn", |event| matches!(event, RoomEvent::StoreFailed { .. })) == 1);
    let early = Customer::start(&site, address, player("inn"));
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(finishing.notified());
    let late =
        Customer::start(&site, address, player("inn").give_up_after(Duration::from_secs(60)));
    drop(node);

    site.execute("ALTER TABLE hidden RENAME TO sync_log");
    let _node = site.start_with(|it| it.listen(address)).unwrap();
    for customer in [early, late] {
        customer.wait(|it| it.is_playing());
        assert!(!customer.seen().retries.contains(&Cause::ServerFull));
    }
}

#[test]
fn a_panic_reaches_standard_error_with_players_text_escaped() {
    let (site, mut bank) = (Site::sqlite(), Command::new(env!("CARGO_BIN_EXE_bank")));
    bank.stderr(std::fs::File::create(site.path("stderr")).unwrap());
    let server = site.spawn_with(bank, "127.0.0.1:0", "");
    let customer = Customer::join(&site, server.address(), "inn");
    customer.order(&Order::PanicWith("\x1b[2J\nERROR forged".to_owned()));
    server.wait_for("dropped a command of player 0");
    let printed = std::fs::read_to_string(site.path("stderr")).unwrap();
    assert_eq!(printed.matches("\\u{1b}[2J\\nERROR forged").count(), 1, "{printed}");
    assert!(printed.contains("bank.rs") && !printed.contains('\x1b'), "{printed:?}");
}
