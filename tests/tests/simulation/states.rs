//! State sync gets every client to the server's world, whatever the path does.

use std::collections::BTreeSet;

use snapshot_core::World;
use sync_client::Notice;
use sync_protocol::limits::{MAX_DATAGRAM_BYTES, MAX_DATAGRAMS_PER_DELTA};
use sync_protocol::wire::DeltaPart;
use sync_protocol::{Mode, Tick, TickRate};
use sync_server::limits::CALM_TIME;
use sync_server::{RoomConfig, RoomEvent};
use tests::game::{Ledger, Order, Sound, orders};
use tests::motes::{Mote, drift, noise, storm};
use tests::random::mix;
use tests::sim::{Packet, Path, Setup, Sim, seconds};

fn room(game: Ledger, path: Path) -> Sim {
    let mut sim = Sim::mirrored(1, game, RoomConfig::default());
    sim.join(path);
    sim.run_until(|sim| sim.is_playing(0));
    sim
}

fn storm_at<const TICK: u64>(world: &mut World, tick: u64) {
    if tick == TICK {
        storm(world, tick);
    }
}

/// How many ticks a client's newest state is behind the room.
fn lag(sim: &Sim, bot: usize) -> u64 {
    sim.room.tick().since(sim.bots[bot].session.view().unwrap().confirmed_tick)
}

/// Runs on, and returns the worst lag of a client and how many states it got each second.
fn follow(sim: &mut Sim, bot: usize, for_seconds: usize) -> (u64, usize) {
    let (before, mut worst) = (sim.bots[bot].confirmed.len(), 0);
    for _ in 0..for_seconds * 10 {
        sim.run(0.1);
        worst = worst.max(lag(sim, bot));
    }
    (worst, (sim.bots[bot].confirmed.len() - before + for_seconds / 2) / for_seconds)
}

#[test]
fn a_client_learns_the_mode_and_never_simulates() {
    let mut sim = Sim::mirrored(1, Ledger::with_motes(4, drift), RoomConfig::default());
    let mut setup = sim.player(Path::clean(100));
    setup.game.script = Some(|_, _| panic!("a client stepped"));
    let bot = sim.start(setup);
    assert_eq!(sim.bots[bot].session.mode(), None);
    sim.run(5.0);
    assert_eq!(sim.bots[bot].session.mode(), Some(Mode::State));
    let stats = sim.bots[bot].session.stats();
    assert_eq!((stats.late_inputs, stats.stalls, sim.bots[bot].snapshots()), (0, 0, 1));
    assert!(sim.bots[bot].deltas().iter().all(|delta| !delta.reliable));
    sim.settle();
}

#[test]
fn the_room_and_each_client_choose_a_send_rate() {
    let config = RoomConfig::default().send_rate(TickRate::hz(40));
    let mut sim = Sim::mirrored(1, Ledger::default(), config);
    for (most, expected) in [(240, 40), (20, 20), (15, 13), (1, 1)] {
        let setup = sim.player(Path::clean(100));
        let config = setup.config.clone().send_rate(TickRate::hz(most));
        let bot = sim.start(Setup { config, ..setup });
        sim.run_until(|sim| sim.is_playing(bot));
        assert_eq!(follow(&mut sim, bot, 3).1, expected, "at most {most}");
        assert_eq!(sim.bots[bot].session.stats().late_inputs, 0);
        sim.kill(bot);
    }
    sim.verify();
}

#[test]
fn inputs_commands_and_events_work_as_in_lockstep() {
    let path = Path { loss: 0.1, duplication: 0.1, jitter: seconds(0.03), ..Path::clean(100) };
    let mut sim = room(Ledger::default(), path);
    let setup = sim.spectator(path);
    let fan = sim.start(setup);
    sim.run_until(|sim| sim.is_playing(fan));
    for number in 0..20 {
        sim.bots[0].session.command(&Order { number, cargo: vec![1; 5000] }).unwrap();
        sim.run(0.3);
        if number % 7 == 6 {
            let now = sim.clock(0);
            sim.bots[0].session.disconnect(now, sync_protocol::Cause::Closed.into());
        }
    }
    sim.settle();
    sim.run(1.0);
    let (player, fan) = (sim.seat(0), &sim.bots[fan]);
    assert_eq!(orders(fan.session.view().unwrap().current, player), Vec::from_iter(0..20));
    let heard = |wanted: fn(Sound) -> bool| fan.events.iter().filter(move |it| wanted(it.event));
    let deliveries = heard(|sound| matches!(sound, Sound::Delivery(_))).map(|it| it.event);
    assert!(deliveries.eq((0..20).map(Sound::Delivery)));
    let bells = Vec::from_iter(heard(|sound| sound == Sound::Bell).map(|it| it.tick));
    assert!(bells.len() > 40 && bells.windows(2).all(|pair| pair[0] + 10 == pair[1]), "{bells:?}");
    assert!(heard(|sound| matches!(sound, Sound::Jump(_))).count() > 10);
}

#[test]
fn a_delta_that_arrives_before_its_base_waits_for_it() {
    let mut sim = room(
        Ledger::with_motes(500, storm_at::<120>),
        Path { throughput: 200_000, ..Path::clean(100) },
    );
    sim.run_until(|sim| sim.room.tick().get() == 120);
    sim.run(0.15);
    let (base, deltas) = (Tick::new(120), sim.bots[0].deltas());
    let early = deltas.iter().find(|delta| delta.base == base && !delta.reliable).unwrap().tick;
    assert!(early == base + 2 && sim.bots[0].confirmed.last().unwrap().0 < base);
    sim.settle();
    let got = BTreeSet::from_iter(sim.bots[0].confirmed.iter().map(|&(tick, _)| tick));
    assert!(got.contains(&base) && got.contains(&early));
    let large = sim.bots[0].deltas().into_iter().filter(|delta| delta.bytes.len() > 1000);
    assert_eq!(large.count(), 1, "the large change was sent again");
}

#[test]
fn every_object_changing_at_five_percent_loss_arrives_without_a_snapshot() {
    // Several messages once, and then each road in every tick.
    for (motes, script) in
        [(4000, storm_at::<90> as fn(&mut World, u64)), (100, storm), (50, storm)]
    {
        let mut sim =
            room(Ledger::with_motes(motes, script), Path { loss: 0.05, ..Path::clean(100) });
        let (worst, rate) = follow(&mut sim, 0, 3);
        assert!(worst < 60 && rate >= 5, "{motes} motes: {worst} ticks behind, {rate} a second");
        assert!(sim.bots[0].deltas().iter().any(|delta| delta.bytes.len() > 80 * motes));
        sim.settle();
        assert_eq!((sim.bots[0].snapshots(), sim.disconnects()), (1, vec![]));
    }
}

#[test]
fn deltas_one_byte_either_side_of_each_limit_arrive() {
    /// Changes about `NUMBERS` of the motes' numbers for each state, and some text.
    fn vary<const NUMBERS: u64>(world: &mut World, tick: u64) {
        if tick.is_multiple_of(2) {
            let (objects, heap) = world.split();
            let (motes, roll) = (objects.as_mut_slice::<Mote>(), mix(tick, u64::MAX));
            motes[0].label.set(&format!("{roll:016x}")[..(roll >> 8) as usize % 16], heap);
            let numbers = motes.iter_mut().flat_map(|mote| &mut mote.value);
            (0..NUMBERS + roll % 6).zip(numbers).for_each(|(at, number)| *number = mix(tick, at));
        }
    }
    let most = MAX_DATAGRAMS_PER_DELTA as u8;
    let cases =
        [(vary::<124> as fn(&mut World, u64), 1, (2, false)), (vary::<925>, most, (1, true))];
    for (script, pieces, beyond) in cases {
        let mut sim = room(Ledger { idle: true, ..Ledger::with_motes(95, script) }, Path::clean(2));
        let limit = usize::from(pieces) * DeltaPart::DATAGRAM_SPACE;
        for (bytes, road) in
            [(limit - 1, (pieces, false)), (limit, (pieces, false)), (limit + 1, beyond)]
        {
            let delta = loop {
                let deltas = sim.bots[0].deltas();
                let sizes = BTreeSet::from_iter(deltas.iter().map(|delta| delta.bytes.len()));
                assert!(sim.now < seconds(40.0), "no delta had {bytes} bytes, but {sizes:?}");
                sim.run(0.5);
                if let Some(delta) = deltas.into_iter().find(|delta| delta.bytes.len() == bytes) {
                    break delta;
                }
            };
            assert_eq!((delta.pieces, delta.reliable), road, "{bytes} bytes");
            assert!(
                sim.bots[0].confirmed.iter().any(|&(tick, _)| tick == delta.tick),
                "{bytes} bytes"
            );
        }
        sim.settle();
        let bot = &sim.bots[0];
        let too_large =
            |it: &Packet| matches!(it, Packet::Datagram(it) if it.len() > MAX_DATAGRAM_BYTES);
        assert!(!bot.traffic.iter().any(|(_, packet)| too_large(packet)));
    }
}

#[test]
fn a_path_that_stops_carrying_large_datagrams_is_served_by_messages_until_it_does_again() {
    let mut sim = room(Ledger::with_motes(10, storm), Path::clean(100));
    sim.run(2.0);
    sim.bots[0].setup.path.largest_datagram = 500;
    let (worst, rate) = follow(&mut sim, 0, 8);
    assert!(worst < 45 && rate >= 15, "{worst} ticks behind, {rate} a second");
    sim.settle();
    sim.run(3.0);
    assert_eq!(follow(&mut sim, 0, 2).1, 30);
    assert!(!sim.bots[0].deltas().last().unwrap().reliable);
    assert_eq!((sim.bots[0].snapshots(), sim.disconnects()), (1, vec![]));
}

#[test]
fn a_view_at_rest_costs_ten_small_states_a_second_and_wakes_without_a_stall() {
    let game = Ledger { idle: true, ..Ledger::with_motes(1, storm_at::<400>) };
    let mut sim = room(game, Path::clean(100));
    sim.run(1.0);
    let start = sim.now;
    assert_eq!(follow(&mut sim, 0, 4).1, 10);
    assert!(sim.bots[0].bytes_since(start) < 4 * 300, "{}", sim.bots[0].bytes_since(start));
    assert_eq!(sim.bots[0].session.take_changes().spawned.len(), 3);
    sim.run_until(|sim| sim.room.tick().get() == 410);
    let mote = sim.room.world().single_handle::<Mote>().unwrap();
    assert_eq!(sim.bots[0].session.take_changes().changed, [mote.upcast()]);
    assert_eq!(sim.bots[0].session.stats().stalls, 0);
    sim.settle();
}

#[test]
fn an_object_untouched_for_more_ticks_than_sixteen_bits_count_still_changes() {
    const WAKE: u64 = 66_000;
    let game = Ledger { idle: true, ..Ledger::with_motes(1, storm_at::<WAKE>) };
    let mut sim = Sim::mirrored(1, game, RoomConfig::default().send_rate(TickRate::hz(1)));
    let setup = sim.spectator(Path::clean(100));
    sim.start(Setup { frame_time: seconds(0.5), ..setup });
    sim.run(WAKE as f64 / 60.0 + 2.0);
    let mote = sim.bots[0].session.view().unwrap().confirmed.single::<Mote>().unwrap();
    assert_eq!((mote.value, sim.bots[0].snapshots()), (noise(WAKE, 0), 1));
}

#[test]
fn a_slow_link_gets_fewer_states_and_no_growing_queue() {
    // Each link carries a fifth of the states, which go as datagrams or else as messages.
    for motes in [20, 100] {
        let path = Path { throughput: motes as u64 * 80 * 6, ..Path::clean(100) };
        let (mut sim, slow) = (room(Ledger::with_motes(motes, storm), path), 0);
        sim.run(3.0);
        let (worst, rate) = follow(&mut sim, slow, 12);
        // Sending them all would put it twelve seconds behind by now.
        assert!(worst < 100 && (3..=6).contains(&rate), "{worst} ticks behind, {rate} a second");
        sim.settle();
        sim.run(4.0 * CALM_TIME.as_secs_f64());
        assert_eq!(follow(&mut sim, slow, 1).1, 30);
        assert_eq!((sim.bots[slow].snapshots(), sim.story(slow)), (1, vec!["joined"]));
    }
}

#[test]
fn a_client_with_little_time_skips_to_the_newest_state() {
    let mut sim = room(Ledger::with_motes(4, drift), Path::clean(100));
    let setup = sim.player(Path::clean(100));
    let slow = sim.start(Setup { frame_time: seconds(0.25), steps_per_poll: 1, ..setup });
    sim.run(4.0);
    let (worst, rate) = follow(&mut sim, slow, 6);
    assert!(worst < 40 && (3..=8).contains(&rate), "{worst} ticks behind, {rate} a second");
    sim.settle();
    assert_eq!(sim.disconnects(), []);
}

#[test]
fn a_short_drop_costs_one_delta_and_a_long_one_a_snapshot() {
    for (outage, snapshots) in [(7.0, 1), (20.0, 2)] {
        let mut sim = room(Ledger::with_motes(4, drift), Path::clean(100));
        sim.cut(0, seconds(outage));
        sim.run(outage + 1.5);
        assert!(sim.is_playing(0));
        assert_eq!(sim.story(0), ["joined", "dropped", "returned"]);
        assert_eq!(sim.bots[0].snapshots(), snapshots);
        sim.settle();
    }
}

#[test]
fn a_client_that_stays_connected_beyond_the_window_gets_a_snapshot() {
    let config = RoomConfig::default().history(seconds(3.0));
    let mut sim = Sim::mirrored(1, Ledger::with_motes(4, drift), config);
    sim.join(Path::clean(100));
    sim.run(2.0);
    sim.cut(0, seconds(4.0));
    sim.run(5.0);
    sim.settle();
    assert_eq!((sim.bots[0].snapshots(), sim.disconnects()), (2, vec![]));
}

#[test]
fn a_damaged_delta_is_never_shown_and_a_snapshot_follows() {
    let mut sim = room(Ledger::with_motes(4, drift), Path::clean(100));
    sim.bots[0].to_damage = 1;
    sim.run(2.0);
    sim.settle();
    let bot = &sim.bots[0];
    let desync = bot.notices.iter().find_map(|notice| match notice {
        Notice::Desync(desync) => Some(desync),
        _ => None,
    });
    let (desync, player) = (desync.unwrap(), bot.session.player());
    assert!(desync.to_string().contains("damaged"), "{desync}");
    assert!(bot.confirmed.iter().all(|&(tick, _)| tick != desync.tick));
    assert!(sim.desyncs().contains(&(player, desync.tick)));
    assert_eq!((bot.snapshots(), sim.story(0)), (2, vec!["joined"]));
}

#[test]
fn clients_with_one_view_share_a_snapshot() {
    let mut sim =
        Sim::mirrored(1, Ledger::default(), RoomConfig::default().send_rate(TickRate::hz(10)));
    (0..8).for_each(|_| _ = sim.join(Path::clean(100)));
    sim.settle();
    let encoded = sim.log.iter().filter(|it| matches!(it, RoomEvent::SnapshotEncoded { .. }));
    assert_eq!(encoded.count(), 1);
}

#[test]
fn large_views_follow_their_snapshots_with_small_deltas() {
    let game = Ledger { ballast: 1_100_000, fog: true, ..Ledger::with_motes(4, drift) };
    let mut sim = room(game, Path::clean(100));
    // The second has a view of its own, and the third shares the first one's.
    for _ in 0..2 {
        let bot = sim.join(Path::clean(100));
        sim.run_until(|sim| sim.is_playing(bot));
    }
    sim.settle();
    assert!(sim.bots.iter().all(|bot| bot.deltas().iter().all(|delta| delta.bytes.len() < 1000)));
}
