//! Several nodes on one PostgreSQL. With `--nocapture`, they print the pauses that they saw.

use std::time::{Duration, Instant};

use sync_protocol::Cause;
use sync_server::{RequestError, RoomConfig, RoomEvent, RoomState, StartError, Store};
use tests::bank::Order;
use tests::sim::name;

use crate::harness::{Customer, MODES, Site, eventually};

#[cfg(unix)]
const LEASE: &str = "lease = '2s'";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_client_is_sent_to_the_owner_and_posts_cross_nodes() {
    let site = Site::postgres();
    let plaza =
        |it: sync_server::ServerBuilder<_>| it.permanent_room(name("plaza"), RoomConfig::default());
    let [one, two] = [(); 2].map(|()| site.start_with(plaza).unwrap());
    let visitor = Customer::join(&site, two.address(), "plaza");
    assert_eq!(visitor.seen().retries, [Cause::Moved]);
    let owner = one.address().to_string();
    assert!(matches!(two.state("plaza"), Some(RoomState::Elsewhere { node, .. }) if node == owner));
    assert_eq!(two.handle().delete(&name("plaza")).wait(), Err(RequestError::Elsewhere(owner)));

    Customer::join(&site, two.address(), "shop").order(&Order::Deposit(0));
    two.handle().command(&name("shop"), Order::Pay(name("plaza"), 9)).wait().unwrap();
    visitor.expect_gold(9);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn draining_and_stopping_move_rooms_with_no_tick_lost() {
    for mode in MODES {
        let site = Site::postgres();
        let start = || site.start_with(|it| it.rooms(RoomConfig::default().mode(mode))).unwrap();
        let one = start();
        assert_eq!(one.handle().drain().wait(), Err(RequestError::Alone));
        let rooms = ["a", "b", "c", "d"];
        let customers = rooms.map(|room| Customer::join(&site, one.address(), room));
        let two = start();
        customers.iter().for_each(|customer| customer.order(&Order::Deposit(1)));
        assert_eq!(one.handle().drain().wait(), Ok(4));
        customers.iter().for_each(|customer| customer.come_back(1));
        Customer::join(&site, one.address(), "new");
        assert!(rooms.iter().chain(&["new"]).all(|room| two.runs(room)));

        let three = start();
        customers.iter().for_each(|customer| customer.order(&Order::Deposit(10)));
        drop(two);
        for (room, customer) in rooms.iter().zip(&customers) {
            customer.come_back(2);
            customer.expect_gold(11);
            let whole =
                |event: &RoomEvent| matches!(event, RoomEvent::Restored { replayed: 0, .. });
            assert_eq!((customer.seen().ticks_lost, three.count(room, whole)), (0, 1));
        }
        let pause = customers.iter().map(|it| it.seen().longest_pause).max().unwrap();
        println!("figure: the longest pause in moving a room ({mode}): {pause:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_room_that_a_full_node_refuses_plays_on_where_it_was_until_there_is_space() {
    let site = Site::postgres();
    let (old, full) = (site.start(), site.start_with(|it| it.max_rooms(1)).unwrap());
    let [customer, _other] = [(&old, "inn"), (&full, "shop")]
        .map(|(node, room)| Customer::join(&site, node.address(), room));
    let drained = old.handle().drain().wait();
    assert!(matches!(drained, Err(RequestError::Kept { moved: 0, kept: 1, .. })), "{drained:?}");
    customer.come_back(1);
    assert_eq!(Customer::join(&site, full.address(), "inn").seen().retries, [Cause::Moved]);

    let spare = site.start();
    assert_eq!(old.handle().drain().wait(), Ok(1));
    eventually(|| spare.runs("inn"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_node_takes_over_from_a_dead_one_and_clients_find_it() {
    for mode in MODES {
        let site = Site::postgres();
        let successor = site.start_with(|it| it.rooms(RoomConfig::default().mode(mode))).unwrap();
        let doomed = site.spawn("127.0.0.1:0", &format!("rooms.mode = '{mode}'"));
        // It is given only the node that dies.
        let customer = Customer::join(&site, doomed.address(), "inn");
        customer.order(&Order::Deposit(6));
        customer.expect_gold(6);
        drop(doomed);
        let died = Instant::now();
        eventually(|| successor.runs("inn"));
        let taken = died.elapsed();
        customer.come_back(1);
        println!("figure: taken over after {taken:?}, in play after {:?} ({mode})", died.elapsed());
        customer.expect_gold(6);
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs PostgreSQL"]
fn a_paused_owner_never_writes_again() {
    let site = Site::postgres();
    let (successor, sleeper) = (site.start(), site.spawn("127.0.0.1:0", LEASE));
    // It writes at every other tick, so the pause may well fall within a transaction.
    let customer = Customer::join(&site, sleeper.address(), "left");
    sleeper.signal("STOP");
    eventually(|| successor.runs("left") && successor.runs("right"));
    successor.handle().command(&name("left"), Order::Deposit(77)).wait().unwrap();
    sleeper.signal("CONT");
    sleeper.wait_for("another node has taken the room over");
    customer.come_back(1);
    customer.expect_gold(77);

    let sent = successor.vault("left").unwrap().sent;
    eventually(|| successor.vault("right").unwrap().received > sent);
    assert_eq!(["left", "right"].map(|room| successor.vault(room).unwrap().out_of_turn), [0, 0]);
    assert_eq!(successor.count("left", |event| *event == RoomEvent::Opened), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_without_its_lease_stops_its_rooms_and_loses_nothing() {
    let site = Site::postgres();
    let node = site.start_with(|it| it.store(site.store().lease(Duration::from_secs(2)))).unwrap();
    let customer = Customer::join(&site, node.address(), "inn");
    site.execute("ALTER TABLE sync_nodes RENAME TO hidden; ALTER TABLE sync_log RENAME TO lost");
    customer.order(&Order::Deposit(2));
    customer.wait(|it| it.retries.contains(&Cause::Unavailable));
    site.execute("ALTER TABLE hidden RENAME TO sync_nodes; ALTER TABLE lost RENAME TO sync_log");
    customer.come_back(1);
    customer.expect_gold(2);
    assert_eq!(customer.seen().ticks_lost, 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_verified_and_no_error_shows_the_password() {
    let site = Site::postgres();
    let (url, authority) = (site.url.as_ref().unwrap(), std::env::var("SYNC_TEST_POSTGRES_CA"));
    let start =
        |store| site.start_with(|it| it.store(store)).map(drop).map_err(|it| it.to_string());
    let secure = Store::postgres(&format!("{url}&sslmode=require")).unwrap();
    assert_eq!(start(secure.clone().authorities_file(authority.unwrap())), Ok(()));
    let error = start(secure.authorities_file(site.path("data/cert.pem"))).unwrap_err();
    assert!(error.contains("certificate"), "{error}");

    let error = start(Store::postgres(&format!("{url}&password=hunter2")).unwrap()).unwrap_err();
    assert!(
        error.contains("password authentication failed") && !error.contains("hunter2"),
        "{error}"
    );
}

#[test]
fn a_node_must_advertise_what_clients_can_dial() {
    let (site, store) = (Site::sqlite(), Store::postgres("postgres://127.0.0.1:1/unused").unwrap());
    for address in ["0.0.0.0:4433", "node", "a b:1", "node:0"] {
        let started = site.start_with(|it| it.store(store.clone()).advertise(address));
        assert!(matches!(started, Err(StartError::Advertise(_))), "{address}");
    }
}
