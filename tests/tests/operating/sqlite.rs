//! What is particular to the embedded store.

use std::fs;
use std::path::Path;

use sync_protocol::{Mode, ResumeToken};
use sync_server::{RoomConfig, RoomEvent, StartError, StoreError};
use tests::bank::{Order, Vault};
use tests::live::player;
use tests::sim::name;

#[cfg(unix)]
use crate::harness::eventually;
use crate::harness::{Customer, Site};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/rooms-2.sqlite");
const TOKEN: [u8; 16] = *b"a fixture's seat";

#[test]
fn a_second_server_on_one_file_is_refused() {
    let site = Site::sqlite();
    let _first = site.start();
    assert!(matches!(site.start_with(|it| it), Err(StartError::Store(StoreError::Locked(_)))));
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_reported_and_the_last_good_checkpoint_stays() {
    let site = Site::sqlite();
    // No file may grow past a few checkpoints of the trading rooms.
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 4000; exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_bank"),
    ]);
    let mut server = site.spawn_with(limited, "127.0.0.1:0", "");
    let customer = Customer::join(&site, server.address(), "inn");
    customer.order(&Order::Deposit(9));
    customer.expect_gold(9);
    let trader = Customer::join(&site, server.address(), "left");
    server.wait_for("cannot be stored: ");
    assert!(server.get("/health").starts_with("HTTP/1.1 503"));
    let tick = trader.seen().tick;
    trader.wait(|it| it.tick > tick + 10);
    server.signal("TERM");
    assert!(!server.succeeded());

    let node = site.start();
    eventually(|| node.vault("right").is_some_and(|it| it.received > 30));
    assert_eq!((node.gold("inn"), node.vault("right").unwrap().out_of_turn), (Some(9), 0));
}

/// A new format gets a new fixture, which this writes if it is missing. The old ones stay.
#[test]
fn a_store_of_this_build_and_one_of_the_first_release_open() {
    let fresh = crashed_store();
    if !Path::new(FIXTURE).exists() {
        fs::write(FIXTURE, &fresh).unwrap();
        panic!("commit {FIXTURE}");
    }
    open(&fresh);
    open(&fs::read(FIXTURE).unwrap());
    open(include_bytes!("../../fixtures/rooms-1.sqlite"));
}

fn open(bytes: &[u8]) {
    let (site, (tell, told)) = (Site::sqlite(), std::sync::mpsc::channel());
    assert!(!bytes.windows(TOKEN.len()).any(|each| each == TOKEN), "a token is stored as it is");
    fs::write(site.path("data/rooms.sqlite"), bytes).unwrap();
    let node = site.start_with(|it| it.receive(move |it| drop(tell.send(it.message)))).unwrap();

    let config = player("inn").resume(ResumeToken::from_bytes(TOKEN));
    Customer::start(&site, node.address(), config).expect_gold(12 + 300);
    let replayed = |event: &RoomEvent| matches!(event, RoomEvent::Restored { replayed: 1.., .. });
    assert_eq!(node.count("inn", replayed), 1);
    assert_eq!(node.count("inn", |event| matches!(event, RoomEvent::Migrated { .. })), 0);
    assert_eq!(told.recv_timeout(tests::live::PATIENCE), Ok(Order::Deposit(5)));

    let guest = Customer::join(&site, node.address(), "大厅");
    guest.expect_gold(40);
    assert_eq!(guest.seen().client.mode(), Some(Mode::State));
}

/// A checkpoint, inputs after it, a seat, a room with its own settings, and posts of both kinds.
fn crashed_store() -> Vec<u8> {
    let (site, (hold, held)) = (Site::sqlite(), std::sync::mpsc::sync_channel(0));
    let rarely = RoomConfig::default().checkpoint_interval(std::time::Duration::MAX);
    let node = site.start_with(|it| it.rooms(rarely).receive(move |_| _ = hold.send(()))).unwrap();
    let mut world = snapshot_core::World::new();
    world.spawn(Vault { gold: 40, ..Vault::default() });
    node.handle()
        .create(&name("大厅"), RoomConfig::default().mode(Mode::State), world)
        .wait()
        .unwrap();
    let config = player("inn").token(ResumeToken::from_bytes(TOKEN));
    let customer = Customer::start(&site, node.address(), config);
    for (order, gold) in [(Order::TellHost(5), 0), (Order::Deposit(12), 12)] {
        customer.order(&order);
        customer.expect_gold(gold);
    }
    site.execute(&format!("VACUUM INTO '{}'", site.path("copy").display()));
    let (copy, post) =
        (rusqlite::Connection::open(site.path("copy")).unwrap(), Order::Deposit(300));
    let post = sync_protocol::wire::encode_command(&post).unwrap();
    copy.execute("INSERT INTO sync_mail VALUES (1, 'inn', 0, ?1, '1', 'Deposit')", [&post[..]])
        .unwrap();
    copy.execute_batch("PRAGMA page_size = 512; VACUUM").unwrap();
    drop(held);
    fs::read(site.path("copy")).unwrap()
}
