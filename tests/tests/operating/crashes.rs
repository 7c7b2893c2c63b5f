//! Servers that are stopped, killed and upgraded as processes.

use std::process::Command;
use std::time::Duration;

use snapshot_core::Loader;
use tests::bank::Order;
use tests::random::Random;

use crate::harness::{Customer, MODES, Site, eventually};

crate::on_both_stores![
    #[cfg(unix)]
    sigterm_stores_every_room_and_tells_the_clients,
    after_a_kill_clients_resume_and_each_command_has_run_once,
    kills_during_checkpoints_never_lose_or_double_a_post,
    a_later_build_migrates_rooms_and_keeps_those_that_it_cannot,
];

const ANY_PORT: &str = "127.0.0.1:0";

#[cfg(unix)]
fn sigterm_stores_every_room_and_tells_the_clients(site: &Site) {
    let config = "rooms.max_loss = '1h'";
    let mut server = site.spawn(ANY_PORT, config);
    let customers = ["a", "b"].map(|room| Customer::join(site, server.address(), room));
    customers.iter().for_each(|customer| customer.order(&Order::Deposit(4)));
    customers.iter().for_each(|customer| customer.wait(|it| it.gold() == Some(4)));
    server.signal("TERM");
    assert!(server.succeeded() && !site.path("data/console.json").exists());
    server.wait_for("stopped");

    let _server = site.spawn(&server.address(), config);
    for customer in customers {
        customer.come_back(1);
        customer.expect_gold(4);
        let seen = customer.seen();
        assert_eq!((seen.retries[0], seen.ticks_lost), (sync_protocol::Cause::ShuttingDown, 0));
    }
}

fn after_a_kill_clients_resume_and_each_command_has_run_once(site: &Site) {
    for mode in MODES {
        let config = format!("rooms.mode = '{mode}'");
        let server = site.spawn(ANY_PORT, &config);
        let (address, room) = (server.address(), mode.to_string());
        let customer = Customer::join(site, &address, &room);
        customer.order(&Order::Deposit(1));
        customer.expect_gold(1);
        // It has run, and most likely is not stored yet.
        customer.order(&Order::Deposit(10));
        customer.wait(|it| it.gold() == Some(11));
        drop(server);
        customer.order(&Order::Deposit(100));

        let _server = site.spawn(&address, &config);
        customer.come_back(1);
        customer.expect_gold(111);
        assert_eq!(customer.seat().get(), 0);
    }
}

/// Set `SNAPSHOT_TEST_KILLS` for a longer run.
fn kills_during_checkpoints_never_lose_or_double_a_post(site: &Site) {
    let kills = std::env::var("SNAPSHOT_TEST_KILLS").map_or(8, |it| it.parse().unwrap());
    let (config, mut random) =
        ("[permanent.left]\n[permanent.right]\nmode = 'state'", Random::new(1));
    let start = || {
        // As if the lease of the last server had run out, which would only take time.
        if site.path("server.toml").exists() {
            site.execute("DELETE FROM sync_nodes");
        }
        site.spawn(ANY_PORT, config)
    };
    for _ in 0..kills {
        let server = start();
        std::thread::sleep(random.up_to(Duration::from_millis(250)));
        assert_eq!(server.find(" WARN "), None);
    }
    let _server = start();
    for (from, to) in [("left", "right"), ("right", "left")] {
        let sent = site.dumped_vault(from).sent;
        eventually(|| site.dumped_vault(to).received > sent);
        assert_eq!(site.dumped_vault(to).out_of_turn, 0);
    }
}

fn a_later_build_migrates_rooms_and_keeps_those_that_it_cannot(site: &Site) {
    let stop = |mut server: crate::harness::Process| {
        site.admin(&["shutdown"]).unwrap();
        assert!(server.succeeded());
    };
    let server = site.spawn(ANY_PORT, "");
    for (room, gold) in [("rich", 500), ("poor", -5)] {
        let customer = Customer::join(site, server.address(), room);
        customer.order(&Order::Deposit(gold));
        customer.expect_gold(gold);
    }
    stop(server);

    // Twice, since an upgrade must happen only once.
    for _ in 0..2 {
        let later = site.spawn_with(Command::new(env!("CARGO_BIN_EXE_later-bank")), ANY_PORT, "");
        later.wait_for("failed: its upgrade failed: version 1 left a debt");
        eventually(|| site.admin(&["rooms"]).unwrap().contains("running"));
        let save = Loader::new().inspect_bytes(&site.dump("rich")).unwrap();
        let vault = serde_json::to_value(save.objects().next().unwrap().1).unwrap();
        assert!(vault["gold"] == 500 && vault["interest"] == 50, "{vault}");
        stop(later);
    }

    let earlier = site.spawn(ANY_PORT, "");
    earlier.wait_for("failed: it was stored with game version 2, and this build has 0");
    Customer::join(site, earlier.address(), "poor").expect_gold(-5);
}
