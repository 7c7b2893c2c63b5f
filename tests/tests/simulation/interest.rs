//! What presentation gets from a listed sight and a budget, and what many views cost a room.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};

use snapshot_core::{Handle, Projection, Snapshot, World};
use sync_protocol::wire::Protocol;
use sync_protocol::{Cause, Game, Interest, Mode, Name, PlayerId, Sight, Step, TickRate};
use sync_server::RoomConfig;
use sync_server::limits::{MAX_DEFERRAL, VIEWERS_PER_THREAD};
use tests::rig::{Link, Rig};
use tests::zone::Zone;

/// It walks at one unit a tick while it is not resting, so its place tells its tick.
#[derive(Snapshot)]
struct Runner {
    number: u32,
    place: f64,
    is_hidden: bool,
}

#[derive(Clone, Copy)]
struct Race {
    runners: u32,
    script: fn(&mut World, u64),
}

/// Later than any other test looks.
const PAUSE: u64 = 451;

impl Game for Race {
    const NAME: &str = "race";
    const VERSION: &str = "1";
    const TICK_RATE: TickRate = TickRate::hz(30);
    const MODE: Option<Mode> = Some(Mode::State);
    type Input = ();
    type Command = ();
    type Event = ();

    fn create(&self, _: &Name) -> World {
        let mut world = World::new();
        (0..self.runners).for_each(|number| _ = spawn(&mut world, number));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        (self.script)(world, step.tick().get());
        step.emit(());
        if step.tick().get() == PAUSE {
            step.set_paused(true);
        }
    }

    fn sight<'a>(&'a self, world: &'a World, _: Option<PlayerId>) -> Sight<'a, Self> {
        Sight::listed(|interest: &mut Interest| {
            for (handle, it) in world.iter::<Runner>().filter(|(_, it)| !it.is_hidden) {
                interest.show_with_priority(
                    handle,
                    if it.number == 0 { 1000.0 } else { 1.0 / it.number as f32 },
                );
            }
        })
    }
}

fn spawn(world: &mut World, number: u32) -> Handle<Runner> {
    world.spawn(Runner { number, place: 0.0, is_hidden: false })
}

fn run(world: &mut World, tick: u64) {
    // The fraction makes each refresh cost bytes.
    for it in world.as_mut_slice::<Runner>() {
        it.place = tick as f64 + (tests::random::mix(tick, it.number.into()) % 1000) as f64 * 1e-9;
    }
}

fn find(world: &World, number: u32) -> Handle<Runner> {
    world.iter::<Runner>().find(|(_, it)| it.number == number).unwrap().0
}

/// Runner 0 hides and returns. 1 is destroyed in sight, and 2 just after hiding. 3 is spawned in
/// sight, and 4 out of it.
fn come_and_go(world: &mut World, tick: u64) {
    let mut hide = |number, is_hidden| {
        let runner = find(world, number);
        world[runner].is_hidden = is_hidden;
    };
    match tick {
        60 => hide(0, true),
        80 => hide(0, false),
        100 => _ = world.despawn(find(world, 1)),
        120 => hide(2, true),
        121 => _ = world.despawn(find(world, 2)),
        140 => _ = spawn(world, 3),
        160 => _ = world.spawn(Runner { number: 4, place: 0.0, is_hidden: true }),
        161 => hide(4, false),
        _ => {}
    }
}

fn story(seed: u64, link: Link, protocol: Protocol) -> Vec<(u32, &'static str)> {
    let mut rig = Rig::new(seed, Race { runners: 3, script: come_and_go }, RoomConfig::default());
    rig.join(Link::FAST);
    rig.peers[0].protocol = protocol;
    rig.enter();
    rig.peers[0].link = link;
    let (mut story, mut numbers) = (Vec::new(), BTreeMap::<Handle<dyn Any>, u32>::new());
    rig.watch(7.0, |rig| {
        let changes = rig.peers[0].session.take_changes();
        let world = rig.peers[0].session.view().unwrap().current;
        numbers.extend(world.iter::<Runner>().map(|(handle, it)| (handle.upcast(), it.number)));
        for object in changes.despawned {
            story.push((
                numbers[&object],
                if changes.left.contains(&object) { "left" } else { "destroyed" },
            ));
        }
        for object in changes.spawned {
            story.push((
                numbers[&object],
                if changes.entered.contains(&object) { "entered" } else { "spawned" },
            ));
        }
    });
    assert!(!rig.peers[0].notices.iter().any(|it| matches!(it, sync_client::Notice::Event(_))));
    story
}

#[test]
fn leaving_sight_is_told_from_destruction_and_entering_from_a_spawn() {
    let expected = [
        (0, "entered"),
        (1, "entered"),
        (2, "entered"),
        (0, "left"),
        (0, "entered"),
        (1, "destroyed"),
        (2, "left"),
        (3, "spawned"),
        (4, "entered"),
    ];
    assert_eq!(story(0, Link::FAST, Protocol::V2), expected);
    for seed in 0..8 {
        assert_eq!(story(seed, Link { loss: 0.3, ..Link::FAST }, Protocol::V2), expected, "{seed}");
    }
}

#[test]
fn protocol_1_is_sent_no_notes() {
    let story = story(0, Link::FAST, Protocol::V1);
    assert!(
        story.len() == 9 && story[3..].iter().all(|it| ["spawned", "destroyed"].contains(&it.1))
    );
}

#[test]
fn a_listed_sight_can_be_projected_in_a_test() {
    let game = Race { runners: 3, script: run };
    let (mut world, mut projection) = (game.create(&tests::sim::name("room")), Projection::new());
    let hidden = find(&world, 1);
    world[hidden].is_hidden = true;
    let seen = game.sight(&world, None).project(&world, &mut projection);
    assert_eq!((seen.count::<Runner>(), seen.contains(hidden)), (2, false));
}

const BUDGET: u64 = 12_000;

fn budgeted(link: Link, protocol: Protocol) -> Rig<Race> {
    let mut rig =
        Rig::new(1, Race { runners: 200, script: run }, RoomConfig::default().send_budget(BUDGET));
    rig.join(link);
    rig.peers[0].protocol = protocol;
    rig.enter();
    rig.run(4.0);
    rig
}

#[test]
fn a_budget_is_kept_by_priority_and_starves_nothing() {
    let mut rig = budgeted(Link::FAST, Protocol::V2);
    let (before, mut places) = (rig.peers[0].bytes, BTreeMap::<u32, BTreeSet<u64>>::new());
    rig.watch(8.0, |rig| {
        let view = rig.peers[0].session.view().unwrap();
        for it in view.confirmed.as_slice::<Runner>() {
            let age = Race::TICK_RATE.duration(view.confirmed_tick.get() - it.place as u64);
            assert!(age <= MAX_DEFERRAL * 11 / 10 && (it.number > 0 || age.is_zero()), "{age:?}");
            places.entry(it.number).or_default().insert(it.place as u64);
        }
    });
    let rate = (rig.peers[0].bytes - before) as u64 / 8;
    assert!((BUDGET * 8 / 10..=BUDGET).contains(&rate), "{rate} bytes a second");
    let counts = [0, 20, 80, 199].map(|number| places[&number].len());
    assert!(counts.is_sorted_by(|a, b| a > b), "{counts:?}");
}

#[test]
fn each_deferred_object_blends_between_the_ticks_that_it_has() {
    for loss in [0.0, 0.1] {
        let mut rig = budgeted(Link { loss, ..Link::FAST }, Protocol::V2);
        let (mut drawn, mut frames, mut still, mut longest) = (BTreeMap::new(), 0, 0, 0);
        rig.watch(6.0, |rig| {
            let view = rig.peers[0].session.view().unwrap();
            for (handle, it) in view.iter::<Runner>() {
                let (from, to) = (it.previous.place, it.current.place);
                let ticks = [it.previous_tick, it.tick].map(|tick| tick.get());
                // One that waits for its next refresh has the same value at both ends.
                assert!(
                    loss > 0.0 || from == to || [from as u64, to as u64] == ticks,
                    "{from} {to} {ticks:?}"
                );
                let place = from + (to - from) * f64::from(it.blend);
                let step = place - drawn.insert(handle, place).unwrap_or(place - 0.5);
                // A frame is half a tick, and an object catches up at twice the speed at most.
                let most = if loss > 0.0 { 4.0 } else { 1.1 };
                assert!(
                    (-1e-3..most).contains(&step),
                    "runner {} moved by {step}",
                    it.current.number
                );
                (frames, still) = (frames + 1, still + usize::from(step < 0.01));
                longest = longest.max(ticks[1] - ticks[0]);
            }
        });
        assert!(longest > 20 && still * 20 < frames, "{longest} ticks, {still} of {frames} still");
    }
}

#[test]
fn protocol_1_keeps_to_a_budget_with_fewer_whole_states() {
    let mut rig = budgeted(Link::FAST, Protocol::V1);
    let before = rig.peers[0].bytes;
    rig.watch(5.0, |rig| {
        let view = rig.peers[0].session.view().unwrap();
        let is_fresh = |it: &Runner| it.place as u64 == view.confirmed_tick.get();
        assert!(view.confirmed.as_slice::<Runner>().iter().all(is_fresh));
    });
    assert!((rig.peers[0].bytes - before) as u64 / 5 <= BUDGET * 11 / 10);
}

#[test]
fn a_pause_shows_one_tick_whatever_the_budget() {
    let mut rig = budgeted(Link { loss: 0.2, ..Link::FAST }, Protocol::V2);
    rig.run(12.0);
    let view = rig.peers[0].session.view().unwrap();
    assert_eq!((rig.room.tick().get(), view.tick.get()), (PAUSE, PAUSE));
    for (_, it) in view.iter::<Runner>() {
        assert_eq!((it.current.place as u64, it.blend), (PAUSE, 1.0));
    }
}

#[test]
fn a_budgeted_client_loses_no_object_over_a_reconnect() {
    let mut rig = budgeted(Link::FAST, Protocol::V2);
    rig.peers[0].session.disconnect(rig.now, Cause::Closed.into());
    rig.watch(3.0, |rig| {
        assert_eq!(rig.peers[0].session.view().unwrap().confirmed.count::<Runner>(), 200)
    });
    let snapshots =
        rig.peers[0].traffic.iter().filter(|it| matches!(it, tests::sim::Packet::Snapshot(..)));
    assert_eq!((snapshots.count(), rig.peers[0].session.stats().reconnects), (1, 1));
}

const ZONE: Zone = Zone { creatures: 400, movers: 40, side: 100.0, radius: 12.0 };

#[test]
fn threads_change_no_byte() {
    let [alone, spread] = [1, 4].map(|threads| {
        let config = RoomConfig::default().max_players(100).threads(threads);
        let mut rig = Rig::new(1, ZONE, config);
        (0..2 * VIEWERS_PER_THREAD + 3).for_each(|_| _ = rig.join(Link::FAST));
        rig.enter();
        rig.run(0.5);
        let sees_some = |world: &World| (1..100).contains(&world.count::<tests::zone::Creature>());
        assert!(rig.peers.iter().all(|peer| sees_some(peer.session.view().unwrap().current)));
        Vec::from_iter(rig.peers.into_iter().map(|peer| peer.traffic))
    });
    assert!(alone == spread);
}

#[test]
fn a_room_refuses_the_view_that_its_memory_cannot_hold_and_keeps_its_players() {
    let config = RoomConfig::default().max_view_memory(300_000);
    let mut rig = Rig::new(1, Race { runners: 500, script: |_, _| {} }, config);
    (0..20).for_each(|_| _ = rig.join(Link::FAST));
    rig.enter();
    let refused = Vec::from_iter(rig.peers.iter().filter_map(|peer| peer.closed.clone()));
    assert!((2..19).contains(&refused.len()), "{refused:?}");
    for reason in &refused {
        assert!(
            reason.cause() == Cause::RoomFull
                && reason.detail().contains("300000 bytes of `max_view_memory`")
        );
    }
    assert_eq!(rig.room.players().len(), 20 - refused.len(), "a refused client holds no seat");
    rig.peers.iter_mut().for_each(|peer| peer.session.disconnect(rig.now, Cause::Closed.into()));
    rig.run(3.0);
    rig.enter();
    assert_eq!(rig.peers.iter().filter(|peer| peer.closed.is_some()).count(), refused.len());

    // Those who leave make room.
    rig.peers.iter_mut().skip(1).for_each(|peer| peer.session.leave(rig.now));
    rig.run(2.0);
    let newcomer = rig.join(Link::FAST);
    rig.enter();
    assert_eq!(rig.peers[newcomer].closed, None);
}
