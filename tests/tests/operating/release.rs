//! This build after, before and beside the server of the first release.
#![cfg(unix)]

use std::process::Command;

use sync_protocol::{Game, Mode};
use sync_server::{RoomConfig, RoomEvent, StartError, StoreError};
use tests::bank::{Bank, Order};
use tests::sim::name;

use crate::harness::{Customer, Process, Site, eventually};

fn released(site: &Site, listen: &str, config: &str) -> Process {
    let bank = std::env::var("SYNC_TEST_RELEASED_BANK").expect("run .ci/compatibility");
    site.spawn_with(Command::new(bank), listen, config)
}

fn stop(mut server: Process) {
    server.signal("TERM");
    assert!(server.succeeded() && server.find(" WARN ").is_none());
}

#[test]
#[ignore = "needs the release and PostgreSQL"]
fn each_build_carries_on_from_the_others_store_and_posts() {
    // With space for one room, a post to another waits in the store.
    let one_room = "limits.max_rooms = 1";
    for site in [Site::sqlite(), Site::postgres()] {
        let old = released(&site, "127.0.0.1:0", one_room);
        let (address, customer) = (old.address(), Customer::join(&site, old.address(), "inn "));
        customer.order(&Order::Pay(name("shop"), 5));
        customer.expect_gold(-5);
        stop(old);

        let new = site.spawn(&address, "limits.max_rooms = 2");
        customer.come_back(1);
        eventually(|| {
            site.admin(&["players", "shop"]).is_ok() && site.dumped_vault("shop").gold == 5
        });
        customer.order(&Order::Pay(name("mill"), 20));
        customer.expect_gold(-25);
        stop(new);

        let _old = released(&site, &address, "");
        customer.come_back(2);
        eventually(|| {
            site.admin(&["players", "mill"]).is_ok() && site.dumped_vault("mill").gold == 20
        });
        assert_eq!((customer.seat().get(), customer.seen().ticks_lost), (0, 0));
    }
}

#[test]
#[ignore = "needs the release and PostgreSQL"]
fn a_rolling_upgrade_and_its_reversal_lose_no_tick_and_no_post() {
    let site = Site::postgres();
    let old = released(&site, "127.0.0.1:0", "limits.max_rooms = 1");
    let customer = Customer::join(&site, old.address(), "left");
    eventually(|| site.holds("SELECT 1 FROM sync_mail"));

    // It adds to the tables while the old node writes to them, and takes the other trading room.
    let new = site.start();
    eventually(|| new.runs("right"));
    let sent = site.dumped_vault("left").sent;
    eventually(|| new.vault("right").unwrap().received > sent);
    eventually(|| site.dumped_vault("left").received > 0);
    let own_settings = RoomConfig::default().mode(Mode::State);
    new.handle().create(&name("hall"), own_settings, Bank.create(&name("hall"))).wait().unwrap();

    let twin = site.start_with(|it| it.advertise(old.address()));
    assert!(matches!(twin, Err(StartError::Store(StoreError::AddressInUse(_)))));
    stop(old);
    customer.come_back(1);
    let stranger = Site { folder: tempfile::tempdir().unwrap(), url: site.url.clone() };

    let old = released(&site, "127.0.0.1:0", "");
    assert_eq!(new.handle().drain().wait(), Ok(3));
    let is_trouble = |event: &RoomEvent| matches!(event, RoomEvent::PostSetAside { .. });
    assert_eq!(new.count("left", is_trouble) + new.count("right", is_trouble), 0);
    drop(new);
    assert!(matches!(stranger.start_with(|it| it), Err(StartError::OwnCertificate(_))));
    customer.come_back(2);
    assert_eq!(
        Customer::join(&site, old.address(), "hall").seen().client.mode(),
        Some(Mode::State)
    );
    for (from, to) in [("left", "right"), ("right", "left")] {
        let sent = site.dumped_vault(from).sent;
        eventually(|| site.dumped_vault(to).received > sent);
        assert_eq!(site.dumped_vault(to).out_of_turn, 0);
    }
    assert_eq!(customer.seen().ticks_lost, 0);
}
