//! A server on Windows: the events of its console, and files that other programs hold.
#![cfg(windows)]

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::process::Command;
use std::time::Duration;

use sync_protocol::Cause;
use tests::bank::Order;

use crate::harness::{Customer, Process, Site, eventually};

/// Only a checkpoint at the stop keeps a deposit.
const CONFIG: &str = "rooms.max_loss = '1h'";

/// With Windows' numbers.
#[derive(Clone, Copy, Debug)]
enum Event {
    CtrlC = 0,
    CtrlBreak = 1,
    Close = 2,
    Logoff = 5,
    Shutdown = 6,
}

fn raise(server: &Process, event: Event) {
    let program = std::env::var("SYNC_TEST_CONSOLE_EVENT").expect("run this through .ci/windows");
    let arguments = [server.id(), event as u32].map(|number| number.to_string());
    assert!(Command::new(program).args(arguments).status().unwrap().success());
}

/// Has `stop` end a server with a deposit that is not yet stored, and requires the next to have it.
fn loses_nothing(stop: impl FnOnce(&Site, &Process)) {
    let site = Site::sqlite();
    let mut server = site.spawn("127.0.0.1:0", CONFIG);
    let customer = Customer::join(&site, server.address(), "inn");
    customer.order(&Order::Deposit(4));
    customer.wait(|it| it.gold() == Some(4));
    stop(&site, &server);
    assert!(server.succeeded());
    server.wait_for("stopped");

    let _server = site.spawn(&server.address(), CONFIG);
    customer.come_back(1);
    customer.expect_gold(4);
    let seen = customer.seen();
    assert_eq!((seen.retries[0], seen.ticks_lost), (Cause::ShuttingDown, 0));
}

#[test]
#[ignore = "needs .ci/windows"]
fn each_event_of_the_console_stores_every_room_and_tells_the_clients() {
    for event in [Event::CtrlC, Event::CtrlBreak, Event::Close, Event::Logoff, Event::Shutdown] {
        println!("{event:?}");
        loses_nothing(|_, server| raise(server, event));
    }
}

#[test]
#[ignore = "needs .ci/windows"]
fn a_second_ctrl_c_does_not_cut_the_checkpoint_short() {
    loses_nothing(|site, server| {
        // The stop cannot finish while the store is locked.
        let tool = rusqlite::Connection::open(site.path("data/rooms.sqlite")).unwrap();
        tool.busy_timeout(tests::live::PATIENCE).unwrap();
        tool.execute_batch("BEGIN IMMEDIATE").unwrap();
        raise(server, Event::CtrlC);
        server.wait_for("stopping");
        raise(server, Event::CtrlC);
    });
}

#[test]
fn a_recording_goes_on_after_a_scanner_has_held_its_file() {
    let site = Site::sqlite();
    let server = site.spawn("127.0.0.1:0", "replays = true");
    let _customer = Customer::join(&site, server.address(), "inn");
    let mut held = None;
    eventually(|| {
        let first = fs::read_dir(site.path("data/replays")).ok().and_then(|mut it| it.next()?.ok());
        held = first.and_then(|it| {
            Some((File::options().read(true).share_mode(0).open(it.path()).ok()?, it.path()))
        });
        held.is_some()
    });
    let (file, path) = held.unwrap();
    let bytes = file.metadata().unwrap().len();
    // The recorder comes by several times in this while.
    std::thread::sleep(Duration::from_millis(400));
    drop(file);
    eventually(|| fs::metadata(&path).unwrap().len() > bytes);
}
