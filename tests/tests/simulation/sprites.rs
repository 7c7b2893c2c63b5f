//! Presentation that follows `take_changes` has one sprite for each object, and the right one.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use snapshot_core::{Blend, Handle, World};
use sync_client::{ClientConfig, Smoother};
use sync_protocol::wire::{Receipt, StateDatagram};
use sync_protocol::{Cause, Mode, PlayerId};
use sync_server::RoomConfig;
use tests::range::{Command, ROCKET_SPEED, Range, Rocket, TELEPORT, Target};
use tests::rig::{FRAME, Link, Peer, Rig};
use tests::sim::{MODES, Packet, name};
use tests::trial::open;

struct Sprite {
    owner: PlayerId,
    at: Option<[f32; 2]>,
}

struct Sprites {
    rockets: BTreeMap<Handle<dyn Any>, Sprite>,
    positions: Smoother<[f32; 2]>,
    /// Whether it knows of `Changes::replaced`, as a program for the first release does not.
    moves_sprites: bool,
    made: usize,
    longest_step: f32,
}

impl Sprites {
    fn new(moves_sprites: bool) -> Self {
        let (rockets, positions) = (BTreeMap::new(), Smoother::new(TELEPORT));
        Self { rockets, positions, moves_sprites, made: 0, longest_step: 0.0 }
    }

    fn frame<const HZ: u16>(&mut self, peer: &mut Peer<Range<HZ>>) {
        let changes = peer.session.take_changes();
        let Some(view) = peer.session.view() else { return };
        let moved = changes.replaced.iter().filter(|_| self.moves_sprites);
        let moved =
            Vec::from_iter(moved.filter_map(|(old, new)| Some((*new, self.rockets.remove(old)?))));
        changes.despawned.iter().for_each(|gone| _ = self.rockets.remove(gone));
        assert!(changes.spawned.iter().all(|new| !self.rockets.contains_key(new)), "{changes:?}");
        self.rockets.extend(moved);
        for &new in &changes.spawned {
            if let Some(rocket) = view.get(Handle::<Rocket>::from_bits(new.to_bits()).unwrap()) {
                self.made += usize::from(!self.rockets.contains_key(&new));
                self.rockets
                    .entry(new)
                    .or_insert(Sprite { owner: rocket.current.player, at: None });
            }
        }
        assert_eq!(view.iter::<Rocket>().count(), self.rockets.len());
        for (rocket, blended) in view.iter::<Rocket>() {
            let sprite = self.rockets.get_mut(&rocket.upcast()).unwrap();
            assert_eq!(sprite.owner, blended.current.player, "at tick {}", view.tick);
            let at = self.positions.get(&view, rocket, |it| it.position).unwrap();
            let step = sprite.at.replace(at).map_or(0.0, |last| last.distance(at));
            self.longest_step = self.longest_step.max(step);
        }
    }
}

fn link(millis: u64) -> Link {
    Link { round_trip: Duration::from_millis(millis), ..Link::FAST }
}

#[test]
fn a_rollback_that_gives_one_shots_handle_to_another_is_reported() {
    for (names_rockets, moves_sprites) in [(false, false), (false, true), (true, true)] {
        let game = Range::<60> { names_rockets, ..Range::default() };
        let mut rig = Rig::new(1, game, RoomConfig::default().mode(Mode::Lockstep));
        let [first, second] = [(); 2].map(|()| rig.join(link(200)));
        rig.enter();
        rig.run(1.0);
        let mut sprites = Sprites::new(moves_sprites);
        for (shooter, seconds) in [(first, 0.04), (second, 0.6)] {
            rig.peers[shooter].input.launch = true;
            rig.watch(seconds, |rig| sprites.frame(&mut rig.peers[second]));
        }
        let owners = Vec::from_iter(sprites.rockets.values().map(|it| it.owner.get()));
        assert_eq!((owners, sprites.made), (vec![0, 1], if moves_sprites { 2 } else { 3 }));
    }
}

#[test]
fn a_predicted_rocket_appears_at_once_and_becomes_the_servers_without_a_jump() {
    let game = Range::<30> { mines: 10, ..Range::default() };
    let (mut rig, mut sprites) =
        (open(2, game, RoomConfig::default(), link(200)), Sprites::new(true));
    rig.peers[0].input.walk = [0, 1];
    for launched in 1..=5 {
        rig.peers[0].input.launch = true;
        rig.watch(0.04, |rig| sprites.frame(&mut rig.peers[0]));
        assert_eq!(sprites.made, launched);
    }
    assert!(rig.room.world().count::<Rocket>() < 5);
    let predicted = rig.peers[0].session.view().unwrap().predicted;
    let (newest, _) = predicted.iter::<Rocket>().max_by_key(|(_, rocket)| rocket.fuel).unwrap();
    assert!(World::from_bytes(&predicted.to_bytes()).unwrap().contains(newest));
    rig.watch(0.3, |rig| {
        assert!(
            !rig.room.world().contains(newest.upcast::<dyn Any>()),
            "its handle is the server's"
        );
        sprites.frame(&mut rig.peers[0]);
    });
    rig.watch(0.2, |rig| sprites.frame(&mut rig.peers[0]));
    let handles = rig.room.world().handles::<Rocket>().into_iter().map(Handle::upcast);
    assert!(sprites.rockets.keys().copied().eq(BTreeSet::from_iter(handles)));
    rig.watch(1.5, |rig| sprites.frame(&mut rig.peers[0]));
    assert_eq!((sprites.made, sprites.rockets.len()), (5, 0));
    assert!(
        sprites.longest_step < 1.1 * ROCKET_SPEED * FRAME.as_secs_f32(),
        "{}",
        sprites.longest_step
    );
    assert_eq!(rig.peers[0].session.stats().corrections, 0);
}

#[test]
fn a_rocket_that_the_server_does_not_make_is_cancelled() {
    let mut rig = open(3, Range::<30>::default(), RoomConfig::default(), link(200));
    let mut sprites = Sprites::new(true);
    rig.room.command(&Command::Jam).unwrap();
    rig.peers[0].input.launch = true;
    rig.watch(0.4, |rig| sprites.frame(&mut rig.peers[0]));
    assert_eq!((sprites.made, sprites.rockets.len()), (1, 0));
    assert_eq!(rig.peers[0].session.stats().corrections, 1);
}

#[test]
fn a_rocket_from_a_late_input_keeps_its_sprite() {
    let rough = Link { loss: 0.3, jitter: Duration::from_millis(30), ..link(100) };
    let game = Range::<60> { mines: 10, ..Range::default() };
    let (mut rig, mut sprites) = (open(4, game, RoomConfig::default(), rough), Sprites::new(true));
    for _ in 0..100 {
        rig.peers[0].input.launch = true;
        rig.watch(0.2, |rig| sprites.frame(&mut rig.peers[0]));
    }
    assert!(rig.peers[0].session.stats().late_inputs > 30);
    assert_eq!(sprites.made, 100);
}

#[test]
fn sprites_are_right_under_any_fault() {
    let seeds = std::env::var("SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let game = Range::<30> {
            mines: seed as usize % 3,
            names_rockets: seed % 4 < 3,
            ..Range::default()
        };
        let mut rig = Rig::new(seed, game, RoomConfig::default().mode(MODES[seed as usize % 2]));
        let mut all = [true, true, false].map(Sprites::new);
        for _ in &all {
            let (loss, jitter) =
                (rig.random.fraction() * 0.3, rig.random.up_to(Duration::from_millis(60)));
            let link = Link { loss, jitter, ..link(rig.random.below(300)) };
            rig.join(link);
        }
        rig.watch(15.0, |rig| {
            for (peer, sprites) in rig.peers.iter_mut().zip(&mut all) {
                peer.input.launch |= rig.random.chance(0.1);
                if rig.random.chance(0.1) {
                    peer.input.walk = rig.random.pick([[0, 0], [1, 0], [-1, 1]]);
                }
                if rig.random.chance(0.002) {
                    peer.session.disconnect(rig.now, Cause::TimedOut.into());
                }
                // Presentation may skip frames.
                if rig.random.chance(0.8) {
                    sprites.frame(peer);
                }
            }
            if rig.random.chance(0.02) {
                let command = rig.random.pick([
                    Command::Pause(true),
                    Command::Pause(false),
                    Command::Pause(false),
                    Command::Shove(1.0),
                ]);
                rig.room.command(&command).unwrap();
            }
        });
        assert!(all.iter().all(|sprites| sprites.made > 10), "seed {seed}");
        assert!(rig.peers.iter().all(|it| it.closed.is_none() && it.session.stats().desyncs == 0));
    }
}

#[test]
fn a_room_that_starts_again_has_all_new_objects() {
    for mode in MODES {
        let config = RoomConfig::default().mode(mode);
        let (mut rig, mut sprites) =
            (Rig::new(5, Range::<30>::default(), config.clone()), Sprites::new(true));
        rig.start(ClientConfig::spectator(name("room"), name("eve")), link(50));
        rig.enter();
        rig.watch(0.5, |rig| sprites.frame(&mut rig.peers[0]));
        let target = rig.room.world().handles::<Target>()[0].upcast();
        rig.restart(config);
        let mut is_new = false;
        rig.watch(2.0, |rig| {
            let changes = rig.peers[0].session.take_changes();
            is_new |= changes.despawned.contains(&target) && changes.spawned.contains(&target);
        });
        assert!(is_new, "{mode}");
    }
}

#[test]
fn a_predicted_rocket_that_flies_out_of_sight_has_left_and_one_that_burns_out_has_not() {
    for (horizon, leaves) in [(8.0, 1), (f32::INFINITY, 0)] {
        let game = Range::<30> { mines: 10, horizon, ..Range::default() };
        let (mut rig, mut counts) = (open(6, game, RoomConfig::default(), link(100)), [0; 4]);
        rig.peers[0].session.take_changes();
        rig.peers[0].input.launch = true;
        rig.watch(2.0, |rig| {
            let it = rig.peers[0].session.take_changes();
            let lists = [it.spawned, it.entered, it.despawned, it.left];
            counts.iter_mut().zip(lists).for_each(|(count, list)| *count += list.len());
        });
        // It comes and goes under its provisional handle, and then under the server's.
        assert_eq!(counts, [2, 0, 2, leaves]);
    }
}

#[test]
fn a_player_is_not_told_of_a_spawn_that_they_cannot_see() {
    let game = Range::<30> { mines: 10, ..Range::default() };
    let mut rig = open(7, game, RoomConfig::default(), link(100));
    rig.peers[0].input.launch = true;
    rig.run(0.5);
    let mut named = BTreeSet::new();
    for packet in rig.peers[0].traffic.iter().filter(|it| matches!(it, Packet::Datagram(_))) {
        let StateDatagram { tick, part, .. } =
            StateDatagram::decode(packet.bytes().to_vec().into()).unwrap();
        let receipt = part.and_then(|part| Receipt::split(tick, part.bytes).unwrap().0);
        named.extend(receipt.into_iter().flat_map(|it| it.spawns).map(|spawn| spawn.object));
    }
    assert_eq!(
        named,
        BTreeSet::from([rig.room.world().single_handle::<Rocket>().unwrap().upcast()])
    );
}
