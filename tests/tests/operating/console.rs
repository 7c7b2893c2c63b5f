//! The admin console, metrics and the health check.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use snapshot_core::Loader;
use sync_protocol::{Cause, ResumeToken, SavedMatch};
use tests::bank::Order;
use tests::live::player;

use crate::harness::{Customer, Site};

const ROOM: &str = "../\"大厅\" {x}";

#[test]
fn the_console_operates_the_server() {
    let site = Site::sqlite();
    assert!(site.admin(&["rooms"]).unwrap_err().contains("none is running there"));
    let mut server = site.spawn("127.0.0.1:0", "");
    let customer = Customer::join(&site, server.address(), ROOM);
    customer.order(&Order::Deposit(3));
    customer.expect_gold(3);

    let rooms: Value = serde_json::from_str(&site.admin(&["rooms", "--json"]).unwrap()).unwrap();
    let room = &rooms["rooms"][0];
    assert_eq!(
        [&room["name"], &room["state"], &room["players"]],
        [&json!(ROOM), &json!("running"), &json!(1)]
    );
    assert_eq!(site.admin(&["players", ROOM]).unwrap(), "   0  connected  \"guest\"\n");
    assert_eq!(site.admin(&["players", "nowhere"]).unwrap_err(), "error: no room has this name\n");
    assert_eq!(site.admin(&["checkpoint"]).unwrap(), "rooms stored: 1\n");
    assert_eq!(site.dumped_vault(ROOM).gold, 3);
    assert!(site.admin(&["dump", ROOM, "server.toml"]).unwrap_err().contains("exists"));
    assert!(site.admin(&["drain"]).unwrap_err().contains("no other node"));

    site.admin(&["close-joins"]).unwrap();
    let refused = Customer::start(&site, server.address(), player(ROOM));
    assert_eq!(refused.end().cause(), Cause::JoinsClosed);
    site.admin(&["open-joins"]).unwrap();
    let _second = Customer::join(&site, server.address(), ROOM);
    assert!(site.admin(&["kick", ROOM, "7"]).unwrap_err().contains("no player 7"));
    site.admin(&["kick", ROOM, "0", "--why", "rude"]).unwrap();
    assert_eq!(customer.end().to_string(), "removed from the room: rude");

    let (health, metrics) = (server.get("/health"), server.get("/metrics"));
    assert!(health.starts_with("HTTP/1.1 200") && health.ends_with("ok\n"), "{health}");
    assert!(server.get("/").starts_with("HTTP/1.1 404") && !metrics.contains("大厅"));
    let value = |name: &str| -> f64 {
        let line = metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        line.unwrap_or_else(|| panic!("no {name} in {metrics}")).parse().unwrap()
    };
    let exact = ["sync_rooms", "sync_desyncs_total", "sync_refusals_total{cause=\"JoinsClosed\"}"];
    assert_eq!(exact.map(value), [1.0, 0.0, 1.0]);
    for name in [
        "joins_total",
        "tick_seconds_sum",
        "tick_lateness_seconds_count",
        "sent_bytes_total",
        "received_bytes_total",
        "checkpoint_age_seconds",
    ] {
        assert!(value(&format!("sync_{name}")) > 0.0, "{name}");
    }
    site.admin(&["shutdown"]).unwrap();
    assert!(server.succeeded());
}

#[test]
fn a_store_that_cannot_load_a_room_fails_the_health_check() {
    let site = Site::sqlite();
    let server = site.spawn("127.0.0.1:0", "");
    site.execute("ALTER TABLE sync_rooms RENAME TO hidden");
    let _refused = Customer::start(&site, server.address(), player("inn"));
    server.wait_for("cannot be loaded");
    assert!(server.get("/health").starts_with("HTTP/1.1 503"));
}

#[test]
fn the_console_is_for_whoever_can_read_its_secret() {
    let site = Site::sqlite();
    let (_server, file) = (site.spawn("127.0.0.1:0", ""), site.path("data/console.json"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    let right = fs::read(&file).unwrap();
    let mut wrong: Value = serde_json::from_slice(&right).unwrap();
    wrong["secret"] = "0".repeat(32).into();
    fs::write(&file, wrong.to_string()).unwrap();
    assert_eq!(site.admin(&["shutdown"]).unwrap_err(), "error: the secret is wrong\n");
    fs::write(&file, right).unwrap();
    assert_eq!(site.admin(&["rooms"]).unwrap(), "no rooms\n");
}

#[test]
fn the_console_saves_a_match_and_resumes_it_in_this_build_and_in_a_later_one() {
    let site = Site::sqlite();
    let server = site.spawn("127.0.0.1:0", "");
    let config = player(ROOM).token(ResumeToken::generate());
    let (_first, second) = (
        Customer::join(&site, server.address(), ROOM),
        Customer::start(&site, server.address(), config.clone()),
    );
    second.order(&Order::Deposit(50));
    second.expect_gold(50);
    site.admin(&["save", ROOM, "match.snap"]).unwrap();
    site.admin(&["dump", ROOM, "world.snap"]).unwrap();
    let tick = SavedMatch::load(site.path("match.snap")).unwrap().tick();
    site.admin(&["delete", ROOM]).unwrap();

    for (file, cause) in
        [("world.snap", "without a match's tick"), ("server.toml", "not a save"), ("none", "none")]
    {
        let refusal = site.admin(&["resume", ROOM, file]).unwrap_err();
        assert!(refusal.contains("cannot be resumed") && refusal.contains(cause), "{refusal}");
    }
    assert_eq!(site.admin(&["resume", ROOM, "match.snap"]).unwrap(), "resumed\n");
    let back = Customer::start(&site, server.address(), config);
    back.wait(|it| it.tick > tick && it.gold() == Some(50));
    assert_eq!(back.seat(), second.seat());

    let later = Site::sqlite();
    let _server =
        later.spawn_with(Command::new(env!("CARGO_BIN_EXE_later-bank")), "127.0.0.1:0", "");
    later.admin(&["resume", "inn", site.path("match.snap").to_str().unwrap()]).unwrap();
    later.admin(&["save", "inn", "later.snap"]).unwrap();
    let save = Loader::new().inspect(later.path("later.snap")).unwrap();
    let vault = format!("{:?}", save.objects().next().unwrap().1);
    assert!(vault.contains("interest: 5") && save.info().game_version() == 2, "{vault}");
    let refusal = site.admin(&["resume", "inn", later.path("later.snap").to_str().unwrap()]);
    assert!(refusal.unwrap_err().contains("game version 2, and this build has 0"));
}
