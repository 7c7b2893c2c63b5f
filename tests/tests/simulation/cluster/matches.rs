//! A match's result reaches the host, whatever befalls its node.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sync_protocol::wire::encode_command;
use sync_protocol::{Cause, Reason};
use sync_server::host::room::Stop;
use sync_server::{RoomConfig, RoomEvent};
use tests::sim::{name, seconds};

use super::Cluster;
use super::game::{Order, Traders};

impl Cluster {
    fn finish(&mut self, room: &str) {
        self.post(room, [encode_command(&Order::Finish).unwrap()]);
        self.run_until(|it| it.count(|event| matches!(event, RoomEvent::Finished { .. })) > 0);
    }

    fn is_stored(&mut self, room: &str) -> bool {
        self.tables(0).read(&name(room)).unwrap().is_some()
    }
}

#[test]
fn a_result_reaches_the_host_before_its_room_goes_wherever_a_crash_falls() {
    for seed in 0..12 {
        let (mut cluster, ticks) = (Cluster::new(seed), Arc::<Mutex<Vec<_>>>::default());
        let start = |cluster: &mut Cluster, address| {
            let (ticks, config) = (ticks.clone(), RoomConfig::default().keep(false));
            cluster.start_with(address, Traders::default(), |builder| {
                let builder = builder.rooms(config.linger(seconds(1.0)));
                builder.on_finish(move |result| ticks.lock().unwrap().push(result.tick))
            })
        };
        let first = start(&mut cluster, "east");
        cluster.open(first, &["a"]);
        cluster.finish("a");
        cluster.run(0.02 * seed as f64);
        cluster.kill(first);
        start(&mut cluster, "west");
        cluster.run_until(|it| !it.is_stored("a"));
        cluster.run(2.0);
        let ticks = ticks.lock().unwrap();
        assert!(
            matches!(ticks[..], [_] | [_, _]) && ticks.first() == ticks.last(),
            "{seed}: {ticks:?}"
        );
    }
}

#[test]
fn a_result_stays_stored_until_a_hook_has_taken_it_and_a_late_post_is_set_aside() {
    let (mut cluster, calls) = (Cluster::new(1), Arc::new(AtomicU32::new(0)));
    let counted = calls.clone();
    let node = cluster.start_with("east", Traders::default(), |builder| {
        let builder =
            builder.rooms(RoomConfig::default().keep(false).linger(Duration::from_secs(1)));
        builder.on_finish(move |_| assert_ne!(counted.fetch_add(1, Relaxed), 0, "told to panic"))
    });
    cluster.open(node, &["a"]);
    cluster.finish("a");
    cluster.run_until(|it| it.owners("a").is_empty());
    cluster.run(1.0);
    assert!(cluster.is_stored("a") && calls.load(Relaxed) == 1);

    cluster.post("a", [encode_command(&Order::Deposit(1)).unwrap()]);
    cluster.run_until(|it| !it.is_stored("a"));
    let set_aside = cluster.count(|event| matches!(event, RoomEvent::PostSetAside { .. }));
    assert_eq!((calls.load(Relaxed), set_aside), (2, 2));
}

#[test]
fn a_room_that_is_deleted_as_it_finishes_still_hands_over_its_result() {
    let (mut cluster, calls) = (Cluster::new(2), Arc::new(AtomicU32::new(0)));
    let counted = calls.clone();
    let node = cluster.start_with("east", Traders::default(), |builder| {
        builder.on_finish(move |_| _ = counted.fetch_add(1, Relaxed))
    });
    cluster.open(node, &["a"]);
    cluster.finish("a");
    cluster.processes[node].rooms.get_mut(&name("a")).unwrap().stop(Stop::Delete);
    cluster.run_until(|it| it.processes[node].rooms.is_empty());
    assert_eq!(calls.load(Relaxed), 1);
}

#[test]
fn posts_that_a_room_had_taken_when_it_finished_are_set_aside() {
    let mut cluster = Cluster::new(3);
    let node = cluster.start("east", Traders::default());
    cluster.open(node, &["a"]);
    // The room takes all of them at once, and one tick has space for only some.
    let large = encode_command(&Order::Parcel(vec![0; 50_000])).unwrap();
    cluster.post("a", [encode_command(&Order::Finish).unwrap()].into_iter().chain(vec![large; 6]));
    cluster.run(5.0);
    let set_aside = cluster.count(|event| matches!(event, RoomEvent::PostSetAside { .. }));
    assert!(set_aside > 0);
    assert_eq!(cluster.deposits("a"), Some(6 - set_aside as u64));
}

#[test]
fn posts_to_a_room_that_cannot_be_loaded_wait_and_seldom_ask_again() {
    let (mut cluster, calls) = (Cluster::new(4), Arc::new(AtomicU32::new(0)));
    let counted = calls.clone();
    cluster.start_with("east", Traders::default(), |builder| {
        builder.load_room(move |_| {
            let refusal = Reason::new(Cause::Denied, "no such level");
            std::future::ready(if counted.fetch_add(1, Relaxed) == 0 {
                Err(refusal)
            } else {
                Ok(None)
            })
        })
    });
    cluster.post("a", [encode_command(&Order::Deposit(4)).unwrap()]);
    cluster.run(20.0);
    assert_eq!(calls.load(Relaxed), 1);
    cluster.run_until(|it| it.deposits("a") == Some(4));
}
