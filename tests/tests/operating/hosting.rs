//! Rooms and their host, in one process.

use std::sync::mpsc;
use std::time::Duration;

use snapshot_core::World;
use sync_protocol::{Cause, Game, Replay, ResumeToken};
use sync_server::{RequestError, RoomConfig, RoomEvent, RoomState, StartError, StoreError};
use tests::bank::{Bank, Order, Vault, vault};
use tests::live::{PATIENCE, player};
use tests::sim::name;

use crate::harness::{Customer, MODES, Site, eventually};

crate::on_both_stores![
    a_restart_loses_nothing_and_clients_resume,
    an_idle_room_is_unloaded_and_returns_unless_it_is_not_kept,
    the_host_creates_commands_queries_and_deletes,
    rooms_post_to_each_other_and_to_the_host,
    a_post_outlasts_a_panic_and_an_unload,
    a_linked_checkpoint_fails_if_one_room_is_fenced,
    a_panic_stops_one_room_a_bounded_number_of_times_and_can_be_replayed,
    a_permanent_room_that_cannot_start_stops_the_server,
    closed_joins_and_limits_have_their_own_refusals,
    a_failing_store_is_reported_and_keeps_what_it_has,
    damage_to_one_room_is_reported_and_kept,
    a_store_of_a_later_version_is_refused,
];

fn world_with(gold: i64) -> World {
    let mut world = World::new();
    world.spawn(Vault { gold, ..Vault::default() });
    world
}

fn a_restart_loses_nothing_and_clients_resume(site: &Site) {
    for mode in MODES {
        let (room, config) =
            (format!("{mode}'); DROP TABLE sync_rooms; --"), RoomConfig::default());
        let config = config.mode(mode).own_thread(true);
        let node = site.start_with(|it| it.rooms(config.clone())).unwrap();
        let (address, customer) = (node.address(), Customer::join(site, node.address(), &room));
        customer.order(&Order::Deposit(5));
        customer.wait(|it| it.gold() == Some(5));
        customer.order(&Order::Deposit(20));
        drop(node);
        customer.order(&Order::Deposit(100));

        let node = site.start_with(|it| it.listen(address).rooms(config)).unwrap();
        customer.come_back(1);
        customer.expect_gold(125);
        assert_eq!((customer.seat().get(), customer.seen().ticks_lost), (0, 0));
        let whole = |event: &RoomEvent| matches!(event, RoomEvent::Restored { replayed: 0, .. });
        assert_eq!(node.count(&room, whole), 1);
    }
}

fn an_idle_room_is_unloaded_and_returns_unless_it_is_not_kept(site: &Site) {
    let brief = RoomConfig::default().linger(Duration::from_millis(300));
    let node = site.start_with(|it| it.rooms(brief.clone())).unwrap();
    let customer = Customer::join(site, node.address(), "inn");
    customer.order(&Order::Deposit(7));
    customer.seen().client.leave();
    eventually(|| node.state("inn") == Some(RoomState::Unloaded));
    Customer::join(site, node.address(), "inn").expect_gold(7);

    node.handle().create(&name("match"), brief.keep(false), world_with(1)).wait().unwrap();
    eventually(|| node.state("match").is_none());
}

fn the_host_creates_commands_queries_and_deletes(site: &Site) {
    let (node, room) = (site.start_with(|it| it.create_on_join(false)).unwrap(), name("duel"));
    let refusal = Customer::start(site, node.address(), player("duel")).end();
    assert_eq!(refusal.to_string(), "the server denied the join: no room has this name");
    assert_eq!(node.handle().players(&room).wait(), Err(RequestError::Missing));
    let create = |node: &crate::harness::Node| {
        node.handle().create(&room, RoomConfig::default().max_players(1), world_with(40)).wait()
    };
    assert_eq!((create(&node), create(&node)), (Ok(()), Err(RequestError::Exists)));
    node.handle().command(&room, Order::Deposit(2)).wait().unwrap();
    let stopped = node.handle().clone();
    drop(node);
    assert_eq!(stopped.rooms().wait(), Err(RequestError::Stopped));

    let node = site.start();
    assert_eq!(create(&node), Err(RequestError::Exists));
    let customer = Customer::join(site, node.address(), "duel");
    customer.expect_gold(42);
    let second = Customer::start(site, node.address(), player("duel"));
    assert_eq!(second.end().cause(), Cause::RoomFull, "its settings are stored with it");

    let panicked = node.handle().query(&room, |_, _| panic!("no")).wait();
    assert_eq!(panicked, Err::<(), _>(RequestError::Panicked("no".into())));
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let save = runtime.block_on(node.handle().dump(&room)).unwrap();
    assert_eq!(vault(&World::from_bytes(&save).unwrap()).gold, 42);
    assert!(customer.seen().retries.is_empty());

    node.handle().delete(&room).wait().unwrap();
    assert_eq!(customer.end().to_string(), "the room has stopped: it was deleted");
    assert_eq!(node.handle().delete(&room).wait(), Err(RequestError::Missing));
}

fn rooms_post_to_each_other_and_to_the_host(site: &Site) {
    let (tell, told) = mpsc::channel();
    let node = site.start_with(|it| it.receive(move |message| drop(tell.send(message)))).unwrap();
    let customer = Customer::join(site, node.address(), "shop");
    for order in [Order::Pay(name("new"), 30), Order::TellHost(1), Order::TellHost(2)] {
        customer.order(&order);
    }
    eventually(|| node.gold("new") == Some(30));
    for gold in [1, 2] {
        let message = told.recv_timeout(PATIENCE).unwrap();
        assert_eq!((message.room, message.message), (name("shop"), Order::Deposit(gold)));
    }
    // More than a room takes at once.
    node.handle().post((0..3000).map(|_| (name("new"), Order::Deposit(1)))).wait().unwrap();
    eventually(|| node.gold("new") == Some(3030));
    drop(node);
    let node = site.start();
    assert_eq!((node.gold("shop"), node.gold("new")), (Some(-30), Some(3030)));
}

fn a_post_outlasts_a_panic_and_an_unload(site: &Site) {
    let (tell, told) = mpsc::channel();
    let node = site.start_with(|it| it.receive(move |message| drop(tell.send(message)))).unwrap();
    let order = Order::DepositAfterPanic(site.url.is_some().into(), 5);
    node.handle().post([(name("inn"), order)]).wait().unwrap();
    eventually(|| node.gold("inn") == Some(5));
    assert_eq!(node.count("inn", |event| matches!(event, RoomEvent::Panicked { .. })), 1);

    // They take longer to run than the room lingers.
    let brief = RoomConfig::default().linger(Duration::from_millis(300)).keep(false);
    node.handle().create(&name("match"), brief, world_with(0)).wait().unwrap();
    let orders = vec![Order::Deposit(1); 2000].into_iter().chain([Order::TellHost(7)]);
    node.handle().post(orders.map(|order| (name("match"), order))).wait().unwrap();
    assert_eq!(told.recv_timeout(PATIENCE).unwrap().message, Order::Deposit(7));
}

fn a_linked_checkpoint_fails_if_one_room_is_fenced(site: &Site) {
    let (node, rooms) = (site.start(), ["buyer", "seller"].map(name));
    for room in &rooms {
        let rarely = RoomConfig::default().max_loss(PATIENCE * 9);
        node.handle().create(room, rarely, world_with(0)).wait().unwrap();
    }
    node.handle().checkpoint(rooms.clone()).wait().unwrap();
    site.execute("UPDATE sync_rooms SET fence = fence + 1 WHERE name = 'seller'");
    let linked = node.handle().checkpoint(rooms).wait();
    assert_eq!(linked, Err(RequestError::Store(StoreError::Fenced)));
}

fn a_panic_stops_one_room_a_bounded_number_of_times_and_can_be_replayed(site: &Site) {
    let config = RoomConfig::default().max_restarts(1);
    let node = site.start_with(|it| it.rooms(config).record_panics(site.path("panics"))).unwrap();
    let [victim, bystander] = ["a", "b"].map(|room| Customer::join(site, node.address(), room));
    victim.order(&Order::Deposit(3));
    victim.wait(|it| it.gold() == Some(3));
    victim.order(&Order::Panic);
    victim.come_back(1);
    victim.expect_gold(3);
    assert_eq!(victim.seen().ticks_lost, 0);

    let file = site.path("panics").join(name("a").file_stem() + ".replay");
    let mut replay = Replay::open(Bank, file).unwrap();
    let replayed = std::thread::spawn(move || replay.verify()).join();
    assert_eq!(replayed.unwrap_err().downcast_ref(), Some(&"this game was told to\npanic"));

    victim.order(&Order::Panic);
    assert_eq!(victim.end().cause(), Cause::RoomClosed);
    let problem = "the game panicked: this game was told to\\npanic".to_owned();
    assert_eq!(node.problem("a"), Some(problem));
    assert_eq!(Customer::start(site, node.address(), player("a")).end().cause(), Cause::RoomClosed);
    assert!(bystander.seen().retries.is_empty() && bystander.seen().is_playing());

    node.handle().retry().wait().unwrap();
    assert_eq!(node.gold("a"), Some(3));
}

fn a_permanent_room_that_cannot_start_stops_the_server(site: &Site) {
    let start = |room| {
        let config = RoomConfig::default().linger(Duration::ZERO);
        site.start_with(|it| it.permanent_room(name(room), config))
    };
    let error = start("cursed").err().unwrap();
    assert!(
        matches!(error, StartError::Room(..)) && error.to_string().contains("told not to start")
    );
    let node = start("plaza").unwrap();
    eventually(|| node.handle().query(&name("plaza"), |_, tick| tick.get() > 9).wait().unwrap());
    assert_eq!(node.count("plaza", |event| *event == RoomEvent::Opened), 1);
}

fn closed_joins_and_limits_have_their_own_refusals(site: &Site) {
    let node = site.start_with(|it| it.max_stored_rooms(1)).unwrap();
    let start = |config: sync_client::ClientConfig| {
        Customer::start(site, node.address(), config.give_up_after(Duration::ZERO))
    };
    let regular = player("bar").token(ResumeToken::generate());
    start(regular.clone()).wait(|it| it.is_playing());
    assert_eq!(start(player("inn")).end().to_string(), "the server is full: its store has 1 rooms");

    node.handle().set_joins_open(false);
    for room in ["bar", "inn"] {
        assert_eq!(start(player(room)).end().cause(), Cause::JoinsClosed);
    }
    let regular = start(regular);
    regular.wait(|it| it.is_playing());
    assert_eq!(node.handle().kick(&name("bar"), regular.seat(), "late").wait(), Ok(true));
    assert_eq!(regular.end().to_string(), "removed from the room: late");
    node.handle().set_joins_open(true);
    start(player("bar")).wait(|it| it.is_playing());
}

fn a_failing_store_is_reported_and_keeps_what_it_has(site: &Site) {
    let node = site.start();
    let customer = Customer::join(site, node.address(), "inn");
    let failures = || node.count("inn", |event| matches!(event, RoomEvent::StoreFailed { .. }));
    site.execute("ALTER TABLE sync_log RENAME TO hidden");
    customer.order(&Order::Deposit(1));
    customer.wait(|it| it.gold() == Some(1) && failures() == 1);
    assert_eq!(customer.seen().client.pending_commands(), 1, "a crash would lose it");
    site.execute("ALTER TABLE hidden RENAME TO sync_log");
    customer.expect_gold(1);
    assert_eq!(node.count("inn", |event| *event == RoomEvent::StoreRecovered), 1);

    site.execute("ALTER TABLE sync_log RENAME TO hidden");
    node.handle().command(&name("inn"), Order::Deposit(10)).wait().unwrap();
    node.handle().shutdown();
    assert_eq!(node.server.wait().unwrap_err().rooms, 1);
    site.execute("ALTER TABLE hidden RENAME TO sync_log");
    assert_eq!(site.start().gold("inn"), Some(1));
}

fn damage_to_one_room_is_reported_and_kept(site: &Site) {
    let node = site.start();
    for room in ["sound", "torn"].map(name) {
        node.handle().create(&room, RoomConfig::default(), world_with(8)).wait().unwrap();
    }
    drop(node);
    site.execute(
        "UPDATE sync_log SET bytes = (SELECT save FROM sync_worlds WHERE room = 'torn')
         WHERE room = 'torn'",
    );
    let node = site.start();
    eventually(|| node.problem("torn").as_deref() == Some("its stored state is damaged"));
    let save = node.handle().dump(&name("torn")).wait().unwrap();
    assert_eq!((vault(&World::from_bytes(&save).unwrap()).gold, node.gold("sound")), (8, Some(8)));
}

fn a_store_of_a_later_version_is_refused(site: &Site) {
    drop(site.start());
    let refusal = |change| {
        site.execute(change);
        site.start_with(|it| it).err().unwrap().to_string()
    };
    assert!(refusal("UPDATE sync_meta SET game = 'chess'").ends_with("another game, \"chess\""));
    let later = format!("UPDATE sync_meta SET version = 2, game = '{}'", Bank::NAME);
    assert!(refusal(&later).ends_with("schema version 2, and this build reads version 1"));
}
