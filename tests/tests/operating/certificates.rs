//! A node's identity: among other nodes, and when its certificate is renewed.

use std::fs;

use sync_server::{Certificate, StartError, StoreError};
use tests::bank::Order;

use crate::harness::{Customer, Site, eventually};

fn copy(file: &str, from: &Site, to: &Site) {
    fs::copy(from.path(&format!("data/{file}")), to.path(&format!("data/{file}"))).unwrap();
}

#[test]
fn a_renewed_certificate_is_used_and_half_of_one_is_not() {
    let (site, old, renewed) = (Site::sqlite(), Site::sqlite(), Site::sqlite());
    let server = site.spawn("127.0.0.1:0", "");
    let customer = Customer::join(&site, server.address(), "inn");
    copy("cert.pem", &site, &old);
    copy("cert.pem", &renewed, &site);
    server.wait_for("the old certificate stays in use: ");
    Customer::join(&old, server.address(), "inn");

    copy("key.pem", &renewed, &site);
    server.wait_for("the certificate is reloaded");
    Customer::join(&renewed, server.address(), "inn");
    #[cfg(unix)]
    {
        server.signal("HUP");
        server.wait_for("the certificate has not changed");
    }
    customer.order(&Order::Deposit(1));
    customer.expect_gold(1);
    assert_eq!(customer.seen().retries, []);
}

#[test]
fn pem_files_may_be_indented() {
    let site = Site::sqlite();
    let before = Certificate::load_or_create(site.path("data")).unwrap();
    for file in ["data/cert.pem", "data/key.pem"].map(|file| site.path(file)) {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(file, String::from_iter(text.lines().flat_map(|it| ["\t  ", it, " \r\n"])))
            .unwrap();
    }
    assert_eq!(Certificate::load_or_create(site.path("data")).unwrap().der(), before.der());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_that_made_its_own_certificate_is_refused_until_it_is_given_one() {
    let site = Site::postgres();
    let _first = site.start();
    let [new, used, next] = [(); 3].map(|()| Site { url: site.url.clone(), ..Site::sqlite() });
    fs::remove_dir_all(new.path("data")).unwrap();
    for node in [&new, &new, &used, &used] {
        assert!(matches!(node.start_with(|it| it), Err(StartError::OwnCertificate(_))));
    }
    assert!(!new.path("data/cert.pem").exists() && used.path("data/cert.pem").exists());

    // The cluster's, and another that an operator brings because clients pin both.
    for (from, to) in [(&site, &new), (&next, &used)] {
        ["cert.pem", "key.pem"].into_iter().for_each(|file| copy(file, from, to));
        to.start();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_address_of_a_live_node_is_refused_and_that_of_a_dead_one_is_taken_at_once() {
    let site = Site::postgres();
    let live = site.start();
    let customer = Customer::join(&site, live.address(), "inn");
    let second = site.start_with(|it| it.advertise(live.address().to_string()));
    assert!(matches!(second, Err(StartError::Store(StoreError::AddressInUse(_)))));
    customer.order(&Order::Deposit(1));
    customer.expect_gold(1);
    assert_eq!(customer.seen().retries, []);

    let doomed = site.spawn("127.0.0.1:0", "lease = '1h'");
    let address = doomed.address();
    Customer::join(&site, &address, "shop");
    drop(doomed);
    let died = std::time::Instant::now();
    let _successor = site.spawn(&address, "");
    assert!(died.elapsed() < sync_server::limits::MAX_ADDRESS_WAIT);
    eventually(|| site.admin(&["players", "shop"]).is_ok() || live.runs("shop"));
}
