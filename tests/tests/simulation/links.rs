//! The rate of states settles at what a link delivers, and leaves a link that has room alone.

use std::time::Duration;

use sync_protocol::Mode;
use sync_protocol::wire::Protocol;
use sync_server::RoomConfig;
use tests::rig::{Link, Rig};
use tests::sim::seconds;
use tests::zone::{Meter, Zone};

const TARGET: Duration = Duration::from_millis(320);

pub fn play(zone: Zone, config: RoomConfig, link: Link) -> Rig<Zone> {
    let mut rig = Rig::new(1, zone, config.mode(Mode::State));
    rig.join(link);
    rig.enter();
    rig
}

/// Runs on, and returns what the first player saw and the bits a second that it was sent.
pub fn measure(rig: &mut Rig<Zone>, for_seconds: f64) -> (Meter, f64) {
    let peer = &rig.peers[0];
    let (mut meter, before) = (Meter::new(rig.now, peer.session.stats(), peer.input), peer.bytes);
    rig.watch(for_seconds, |rig| {
        let (peer, now) = (&mut rig.peers[0], rig.now);
        let session = &peer.session;
        meter.look(now, session.view().unwrap(), session.player().unwrap(), session.stats());
        peer.input = meter.presses;
    });
    let bits = (rig.peers[0].bytes - before) as f64 * 8.0 / for_seconds;
    println!("{meter}, {:.0} kbit/s", bits / 1000.0);
    (meter, bits)
}

#[test]
fn three_hundred_movers_fill_a_slow_link_without_a_freeze() {
    for protocol in [Protocol::V1, Protocol::V2] {
        let mut rig = Rig::new(1, Zone::melee(300), RoomConfig::default());
        rig.join(Link::SLOW);
        rig.peers[0].protocol = protocol;
        rig.enter();
        rig.run(5.0);
        let (meter, bits) = measure(&mut rig, 40.0);
        assert!(meter.frozen_frames == 0 && meter.mean_latency() <= TARGET, "{meter}");
        assert!(bits > 0.85 * Link::SLOW.bits_per_second, "{bits}");
    }
}

#[test]
fn fifteen_hundred_movers_share_a_slow_link_by_priority() {
    let mut rig = play(Zone::melee(1500), RoomConfig::default().send_budget(64_000), Link::SLOW);
    rig.run(6.0);
    let (meter, bits) = measure(&mut rig, 30.0);
    assert!(meter.frozen_frames == 0 && meter.mean_latency() <= TARGET, "{meter}");
    assert!(meter.longest_wait <= seconds(4.0), "{meter}");
    assert!(bits > 0.85 * Link::SLOW.bits_per_second, "{bits}");
}

#[test]
fn the_rate_follows_a_link_down_and_up_again() {
    let mut rig = play(Zone::melee(300), RoomConfig::default(), Link::FAST);
    for (bits_per_second, states) in [(128e3, 12.0..20.0), (64e3, 7.0..10.0), (1e7, 29.5..30.5)] {
        rig.peers[0].link.bits_per_second = bits_per_second;
        rig.run(8.0);
        let (meter, _) = measure(&mut rig, 5.0);
        let rate = meter.per_second(meter.states);
        assert!(states.contains(&rate) && meter.frozen_frames == 0, "{bits_per_second}: {meter}");
    }
}

#[test]
fn jitter_loss_and_a_longer_route_are_not_taken_for_a_queue() {
    let rough = [
        Link { jitter: seconds(0.04), ..Link::FAST },
        Link { loss: 0.05, ..Link::FAST },
        Link { round_trip: seconds(0.18), ..Link::FAST },
    ];
    for link in rough {
        let mut rig = play(Zone::melee(50), RoomConfig::default(), Link::FAST);
        rig.run(2.0);
        rig.peers[0].link = link;
        let before = rig.peers[0].traffic.len();
        rig.run(20.0);
        let sent = rig.peers[0].traffic.len() - before;
        assert!(sent >= 20 * 30 * 98 / 100, "{sent} datagrams");
    }
}
