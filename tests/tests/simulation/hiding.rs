//! What is hidden from a client is in no byte that it is sent.

use std::collections::BTreeSet;

use snapshot_core::{Loader, World};
use sync_server::RoomConfig;
use tests::game::{Ledger, Sound};
use tests::motes::{Mote, drift};
use tests::sim::{Bot, Path, Sim, seconds};

/// Two players of team 0, one of team 1 and a spectator, in the order 0, 1, 0, spectator.
fn fog(game: Ledger) -> Sim {
    let mut sim = Sim::mirrored(1, Ledger { fog: true, ..game }, RoomConfig::default());
    let path = Path { loss: 0.05, ..Path::clean(100) };
    for index in 0..4 {
        let setup = if index < 3 { sim.player(path) } else { sim.spectator(path) };
        sim.start(setup);
        sim.run_until(|sim| sim.is_playing(index));
    }
    sim
}

/// Keeps writing secrets that depend on `N`: on team 1's mote, and in the hidden fields of both.
fn plant<const N: u64>(world: &mut World, tick: u64) {
    let [theirs, public] = world.handles::<Mote>()[..] else { panic!("there are two motes") };
    let (objects, heap) = world.split();
    objects[theirs].team = Some(1);
    objects[theirs].value[0] = N * tick;
    objects[theirs].label.set(&format!("the team's password is {}", N * tick), heap);
    objects[public].label.set(&format!("the public notice of tick {tick}"), heap);
    for mote in [theirs, public] {
        objects[mote].notes.set(&format!("the server's password is {}", N * tick), heap);
        objects[mote].seed = N ^ tick;
    }
}

/// Joins, deltas by both roads, a resume, a second snapshot and a heal, for every client.
fn eventful(script: fn(&mut World, u64)) -> Sim {
    let mut sim = fog(Ledger::with_motes(2, script));
    for outage in [7.0, 13.0] {
        (0..4).for_each(|bot| sim.cut(bot, seconds(outage)));
        sim.run(outage + 3.0);
    }
    sim.bots.iter_mut().for_each(|bot| bot.setup.path.largest_datagram = 20);
    sim.run(2.0);
    sim.settle();
    sim.bots.iter_mut().for_each(|bot| bot.to_damage = 1);
    sim.run(2.0);
    sim.settle();
    assert!(
        sim.bots
            .iter()
            .all(|bot| bot.snapshots() == 3 && bot.deltas().iter().any(|it| it.reliable))
    );
    sim
}

/// The raw packets, and every object of every state in them. No state holds anything else.
fn decoded(bot: &Bot) -> String {
    let raw = bot.traffic.iter().map(|(_, packet)| String::from_utf8_lossy(packet.bytes()));
    let mut text = String::from_iter(raw);
    for mut world in bot.decoded_states().into_values() {
        let save = Loader::new().inspect_bytes(&world.to_bytes()).unwrap();
        text.extend(save.objects().map(|(_, object)| format!("{object:?}")));
        let size = world.packed_size();
        world.collect_now();
        assert_eq!(world.packed_size(), size, "a state has blocks that no object holds");
    }
    text
}

#[test]
fn a_planted_secret_is_in_the_decoded_traffic_only_of_those_who_may_see_it() {
    let sim = eventful(plant::<1000>);
    for (index, text) in sim.bots.iter().map(decoded).enumerate() {
        assert!(text.contains("public notice"), "the search finds nothing");
        assert_eq!(text.contains("team's password"), index == 1, "client {index}");
        assert!(!text.contains("server's password"), "client {index}");
    }
}

#[test]
fn other_secrets_change_no_byte_of_the_traffic() {
    let run = |script| {
        let mut sim = Sim::mirrored(
            1,
            Ledger { fog: true, ..Ledger::with_motes(2, script) },
            RoomConfig::default(),
        );
        let setup = sim.spectator(Path::clean(100));
        sim.start(setup);
        sim.join(Path { loss: 0.05, ..Path::clean(100) });
        sim.run(5.0);
        sim.bots.into_iter().map(|bot| bot.traffic).collect::<Vec<_>>()
    };
    let (one, other) = (run(plant::<1>), run(plant::<1_000_000_007>));
    assert!(one.iter().all(|traffic| traffic.len() > 100) && one == other);
}

#[test]
fn a_player_hears_only_the_events_that_the_sight_lets_through() {
    let mut sim = fog(Ledger::default());
    sim.run(2.0);
    for bot in &sim.bots {
        let heard = BTreeSet::from_iter(bot.events.iter().map(|report| report.event));
        let own = bot.session.player().map(Sound::Jump);
        assert_eq!(heard, BTreeSet::from_iter([Sound::Bell].into_iter().chain(own)));
    }
}

#[test]
fn objects_enter_and_leave_a_view_as_spawns_and_despawns() {
    let game = Ledger { fog: true, ..Ledger::with_motes(2, drift) };
    let mut sim = Sim::mirrored(1, game, RoomConfig::default());
    sim.join(Path { loss: 0.05, ..Path::clean(100) });
    sim.run_until(|sim| sim.is_playing(0));
    let (mut shown, mut gone, mut returns) = (BTreeSet::new(), BTreeSet::new(), 0);
    for _ in 0..500 {
        sim.run(0.03);
        let changes = sim.bots[0].session.take_changes();
        assert!(changes.despawned.iter().all(|object| shown.remove(object)));
        assert!(changes.changed.iter().all(|object| shown.contains(object)));
        assert!(changes.spawned.iter().all(|&object| shown.insert(object)));
        returns += changes.spawned.iter().filter(|object| gone.contains(*object)).count();
        gone.extend(changes.despawned);
        let world = sim.bots[0].session.view().unwrap().current;
        assert_eq!(shown, BTreeSet::from_iter(world.handles::<dyn std::any::Any>()));
    }
    assert!(returns > 1, "only {returns} came back under their old handle");
    sim.settle();
}
