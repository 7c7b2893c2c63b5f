//! Room names that look alike.

use std::sync::mpsc::channel;

use sync_server::{RequestError, RoomConfig};
use tests::bank::Order;
use tests::sim::name;

use crate::harness::{Customer, Node, Site, eventually};

crate::on_both_stores![spellings_of_a_name_are_one_room, a_name_that_is_stored_exactly_wins];

fn names(node: &Node) -> Vec<String> {
    node.handle().rooms().wait().unwrap().into_iter().map(|room| room.name.into()).collect()
}

fn spellings_of_a_name_are_one_room(site: &Site) {
    let (tell, asked) = channel();
    let admit = move |request: &sync_server::JoinRequest| {
        tell.send(request.room().clone()).map_err(|error| error.to_string())
    };
    let node = site.start_with(|it| {
        it.admit(admit)
            .create_on_join(false)
            .permanent_room(name("cafe\u{301} "), RoomConfig::default())
    });
    let node = node.unwrap();
    let customer = Customer::join(site, node.address(), "\u{FEFF}café");
    // A hook that guards a room by its name cannot be passed with another spelling.
    assert_eq!(asked.recv(), Ok(name("café")));

    node.handle().post([(name(" café"), Order::Deposit(1))]).wait().unwrap();
    node.handle().command(&name("café\u{A0}"), Order::Deposit(10)).wait().unwrap();
    customer.order(&Order::Pay(name("cafe\u{301}"), 100));
    customer.expect_gold(11);
    let created = node.handle().create(&name("café "), RoomConfig::default(), Default::default());
    assert_eq!(created.wait(), Err(RequestError::Exists));
    node.handle().checkpoint([name("café"), name("café ")]).wait().unwrap();
    assert!(node.handle().dump(&name(" café")).wait().is_ok());
    assert_eq!(names(&node), ["café"]);
}

fn a_name_that_is_stored_exactly_wins(site: &Site) {
    let node = site.start();
    for (room, gold) in [("inn", 1), ("twin", 2), ("single", 3)] {
        node.handle().post([(name(room), Order::Deposit(gold))]).wait().unwrap();
        eventually(|| node.gold(room) == Some(gold));
    }
    drop(node);
    // The first release took any spelling for a new room.
    for (table, column) in [("sync_rooms", "name"), ("sync_worlds", "room"), ("sync_log", "room")] {
        for (from, to) in [("twin", "inn "), ("single", " shop")] {
            site.execute(&format!(
                "UPDATE {table} SET {column} = '{to}' WHERE {column} = '{from}'"
            ));
        }
    }
    let node = site.start();
    let gold =
        ["inn", "inn ", " inn", " shop", "shop", "shop "].map(|room| node.gold(room).unwrap());
    assert_eq!(gold, [1, 2, 1, 3, 3, 3]);
    node.handle().delete(&name("shop")).wait().unwrap();
    assert_eq!(names(&node), ["inn", "inn "]);
}
