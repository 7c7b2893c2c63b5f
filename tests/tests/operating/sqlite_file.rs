//! The embedded store's file, and what operators do to it.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;

use sync_server::{StartError, Store, StoreError};
use tests::bank::Order;

use crate::harness::{Customer, Process, Site, eventually};

const STORE: &str = "data/rooms.sqlite";

fn deposit(site: &Site, server: &Process, gold: i64, total: i64) -> Customer {
    let customer = Customer::join(site, server.address(), "inn");
    customer.order(&Order::Deposit(gold));
    customer.expect_gold(total);
    customer
}

fn gold_in(site: &Site, file: impl AsRef<std::path::Path>) -> Option<i64> {
    let store = Store::sqlite(site.folder.path().join(file));
    site.start_with(|it| it.store(store)).unwrap().gold("inn")
}

fn rescued(site: &Site) -> Option<std::path::PathBuf> {
    let mut files = fs::read_dir(site.path("data")).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.to_string_lossy().contains(".rescued-"))
}

#[test]
fn a_file_that_is_deleted_or_replaced_is_reported_and_nothing_more_is_acknowledged() {
    // With the gold that a restart then finds, and whether the server can still copy its store.
    for (script, gold, is_rescued) in [
        ("rm rooms.sqlite*", None, true),
        ("rm rooms.sqlite-wal", Some(11), true),
        ("mv ../backup rooms.sqlite", Some(1), true),
        ("cp ../backup rooms.sqlite", Some(1), false),
    ] {
        let site = Site::sqlite();
        let mut server = site.spawn("127.0.0.1:0", "rooms.max_loss = '100ms'");
        deposit(&site, &server, 1, 1);
        site.admin(&["backup", "backup"]).unwrap();
        let customer = deposit(&site, &server, 10, 11);
        let done = Command::new("sh").current_dir(site.path("data")).args(["-c", script]).status();
        assert!(done.unwrap().success());

        customer.order(&Order::Deposit(100));
        server.wait_for("cannot be stored: ");
        let health = server.get("/health");
        assert!(health.starts_with("HTTP/1.1 503") && health.contains("rooms.sqlite"), "{health}");
        assert!(site.admin(&["backup", "another"]).unwrap_err().contains("under the server"));
        assert_eq!(customer.seen().client.pending_commands(), 1);
        drop(customer);
        server.signal("TERM");
        assert!(!server.succeeded(), "{script}");
        assert_eq!(gold_in(&site, STORE), gold, "{script}");
        assert_eq!(rescued(&site).and_then(|copy| gold_in(&site, copy)), is_rescued.then_some(11));
    }
}

#[test]
fn a_server_without_running_rooms_notices_too() {
    let site = Site::sqlite();
    let mut server = site.spawn("127.0.0.1:0", "");
    fs::remove_file(site.path(STORE)).unwrap();
    eventually(|| server.get("/health").starts_with("HTTP/1.1 503"));
    server.signal("TERM");
    assert!(!server.succeeded());
}

#[test]
fn a_second_server_is_refused_through_any_link() {
    let site = Site::sqlite();
    let _first = site.spawn("127.0.0.1:0", "");
    symlink(site.path(STORE), site.path("symbolic")).unwrap();
    symlink(site.path("data"), site.path("folder")).unwrap();
    fs::hard_link(site.path(STORE), site.path("hard")).unwrap();
    let hard = cfg!(target_os = "linux").then_some("hard");
    for link in ["symbolic", "folder/rooms.sqlite"].into_iter().chain(hard) {
        let second = site.start_with(|it| it.store(Store::sqlite(site.path(link))));
        assert!(matches!(second, Err(StartError::Store(StoreError::Locked(_)))), "{link}");
    }
}

#[test]
fn a_read_only_file_is_named_and_works_after_chmod() {
    let site = Site::sqlite();
    // Root may write to anything, so the server then runs as nobody, from where nobody can reach.
    let user =
        Some(site.folder.path().metadata().unwrap().uid()).filter(|&id| id != 0).unwrap_or(65534);
    fs::copy(env!("CARGO_BIN_EXE_bank"), site.path("bank")).unwrap();
    for path in [".", "data", "data/key.pem"] {
        std::os::unix::fs::chown(site.path(path), Some(user), None).unwrap();
    }
    let bank = || {
        let mut command = Command::new("env");
        command.arg(site.path("bank")).uid(user);
        command
    };
    let chmod = |suffixes: &[&str], mode| {
        let files = suffixes.iter().map(|suffix| site.path(&format!("{STORE}{suffix}")));
        files.for_each(|file| fs::set_permissions(file, Permissions::from_mode(mode)).unwrap());
    };
    deposit(&site, &site.spawn_with(bank(), "127.0.0.1:0", ""), 3, 3);

    chmod(&["", "-wal", "-shm", ".lock"], 0o444);
    let mut refused = bank();
    refused.args(["server", "--listen", "127.0.0.1:0", "--data"]).arg(site.path("data"));
    let error = String::from_utf8(refused.output().unwrap().stderr).unwrap();
    assert!(error.contains("cannot write") && error.contains("rooms.sqlite\""), "{error}");
    chmod(&[""], 0o644);
    deposit(&site, &site.spawn_with(bank(), "127.0.0.1:0", ""), 1, 4);
}

#[test]
fn a_backup_of_a_busy_store_is_whole_and_replaces_no_file() {
    let site = Site::sqlite();
    assert!(site.admin(&["backup", "copy"]).unwrap_err().contains("none is running there"));
    let server = site.spawn("127.0.0.1:0", "[permanent.left]\n[permanent.right]");
    deposit(&site, &server, 6, 6);
    eventually(|| site.dumped_vault("right").received > 0);
    assert!(site.admin(&["backup", "live"]).unwrap().contains("rooms.sqlite"));
    assert!(site.admin(&["backup", "live"]).unwrap_err().contains("exists"));
    assert!(site.admin(&["backup", "nowhere/copy"]).unwrap_err().contains("nowhere/copy"));
    drop(server);
    site.admin(&["backup", "crashed"]).unwrap();

    for copy in ["live", "crashed"] {
        let node = site.start_with(|it| it.store(Store::sqlite(site.path(copy)))).unwrap();
        let sent = node.vault("left").unwrap().sent;
        eventually(|| node.vault("right").unwrap().received > sent);
        assert_eq!((node.gold("inn"), node.vault("right").unwrap().out_of_turn), (Some(6), 0));
    }
}
