//! Hidden data is in no byte that its viewer is sent, under every kind of sight.
//!
//! Each scene is played twice. All that one observer may not know at a tick is mixed with a salt,
//! which differs between the two runs. Whatever else happens, the observer must be sent the very
//! same bytes in both.

use std::any::Any;

use snapshot_core::{Handle, List, Owned, Snapshot, Text, World};
use sync_client::ClientConfig;
use sync_protocol::wire::Protocol;
use sync_protocol::{
    Area, Cause, Game, Interest, Mode, Name, PlayerId, Point, Sight, Spatial, Step, TickRate,
};
use sync_server::{RoomConfig, RoomEvent};
use tests::random::{Random, mix};
use tests::rig::{Link, Rig};
use tests::sim::{Packet, name, seconds};

const PLAYERS: u32 = 3;
const CHESTS: usize = 24;
const RADIUS: f32 = 30.0;

#[derive(Snapshot)]
struct Chest {
    #[snapshot(owner)]
    owner: Option<PlayerId>,
    x: f32,
    /// The team that has found it.
    found_by: u32,
    paint: u64,
    label: Text,
    #[snapshot(owner_only)]
    gold: u64,
    #[snapshot(owner_only)]
    bag: Option<Owned<Bag>>,
    #[snapshot(server_only)]
    trap: u64,
}

#[derive(Snapshot)]
struct Bag {
    items: List<u64>,
}

/// A type that no list names.
#[derive(Snapshot)]
struct Plot(u64);

impl Spatial for Chest {
    fn position(&self) -> Point {
        [self.x, 0.0].into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
    Everything,
    Tested,
    Listed,
    Teams,
    Near,
}

#[derive(Clone, Copy)]
struct Vault {
    rule: Rule,
    seed: u64,
    observer: Option<PlayerId>,
    salt: u64,
}

fn team(viewer: Option<PlayerId>) -> u32 {
    viewer.map_or(2, |player| player.get() % 2)
}

impl Vault {
    fn shows(&self, chest: &Chest, viewer: Option<PlayerId>) -> bool {
        match self.rule {
            Rule::Everything => true,
            Rule::Near => (chest.x - 40.0 * team(viewer) as f32).abs() <= RADIUS,
            Rule::Tested | Rule::Listed | Rule::Teams => chest.found_by == team(viewer),
        }
    }

    /// A number that the observer `may_know`, or else a salted one. It is never zero.
    fn number(&self, may_know: bool, roll: u64) -> u64 {
        mix(roll, if may_know { 0 } else { self.salt }) | 1
    }

    fn spawn_chest(world: &mut World) {
        let bag = Some(Owned::new(Bag { items: List::new() }, world));
        let (owner, x, found_by, paint, label, gold, trap) = Default::default();
        world.spawn(Chest { owner, x, found_by, paint, label, gold, bag, trap });
    }

    /// Rewrites every value of a chest, and returns an event about it.
    fn refill(&self, world: &mut World, chest: Handle<Chest>, roll: u64) -> (Handle<Chest>, u64) {
        let is_seen = self.shows(&world[chest], self.observer);
        let is_own = is_seen && self.observer.is_some() && world[chest].owner == self.observer;
        let (public, private) = (self.number(is_seen, roll), self.number(is_own, !roll));
        let (objects, heap) = world.split();
        let it = &mut objects[chest];
        (it.paint, it.gold, it.trap) = (public, private, self.number(false, roll));
        it.label.set(&"x".repeat(1 + (public >> 8) as usize % 9), heap);
        let bag = it.bag.as_ref().unwrap().handle();
        let items = &mut objects[bag].items;
        items.truncate(1 + (private >> 8) as usize % 3, heap);
        items.push(private, heap);
        items.as_mut_slice(heap).fill(private);
        while items.len(heap) < 2 + (private >> 8) as usize % 3 {
            items.push(private, heap);
        }
        (chest, public)
    }
}

impl Game for Vault {
    const NAME: &str = "vault";
    const VERSION: &str = "1";
    const TICK_RATE: TickRate = TickRate::hz(20);
    type Input = ();
    type Command = ();
    type Event = (Handle<Chest>, u64);

    fn create(&self, _: &Name) -> World {
        let mut world = World::new();
        (0..CHESTS).for_each(|_| Self::spawn_chest(&mut world));
        world.spawn(Plot(0));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        let random = &mut Random::new(mix(self.seed, step.tick().get()));
        let chest = world.handles::<Chest>()[random.below(CHESTS as u64) as usize];
        match random.below(8) {
            0..3 => {
                let owner = random.below(u64::from(PLAYERS) + 1) as u32;
                world[chest].owner = (owner < PLAYERS).then(|| PlayerId::new(owner));
            }
            3..7 => {
                (world[chest].found_by, world[chest].x) =
                    (random.below(3) as u32, random.below(100) as f32 + 0.5);
            }
            _ => {
                world.despawn(chest);
                Self::spawn_chest(world);
            }
        }
        for (index, chest) in world.handles::<Chest>().into_iter().enumerate() {
            match (index, self.refill(world, chest, random.bits())) {
                (0, event) => step.emit(event),
                (1, event) => step.emit_reliable(event),
                _ => {}
            }
        }
        world.single_mut::<Plot>().unwrap().0 =
            self.number(self.rule == Rule::Everything, random.bits());
    }

    fn sight<'a>(&'a self, world: &'a World, player: Option<PlayerId>) -> Sight<'a, Self> {
        let shows = move |chest: Handle<Chest>| self.shows(&world[chest], player);
        let list = move |interest: &mut Interest| {
            for (chest, it) in world.iter::<Chest>().filter(|&(chest, _)| shows(chest)) {
                interest.show_with_priority(chest, 1.0 + it.x);
            }
        };
        let is_bag = |object| world.downcast::<Bag>(object).is_some();
        let sight = match self.rule {
            Rule::Everything => Sight::everything(),
            Rule::Tested => Sight::objects(move |object: Handle<dyn Any>| {
                world.downcast(object).is_some_and(shows) || is_bag(object)
            }),
            Rule::Listed => Sight::listed(list),
            Rule::Teams => Sight::listed(list).shared_by(team(player).into()),
            Rule::Near => Sight::listed(move |interest| {
                let centre = [40.0 * team(player) as f32, 0.0];
                interest.show_near::<Chest>(Area::around(centre, RADIUS).margin(0.0));
                // Naming a bag must not get round its chest's `owner_only`.
                let strangers = world.iter::<Chest>().filter(|(_, it)| it.owner != player);
                strangers.for_each(|(_, it)| interest.show(it.bag.as_ref().unwrap().handle()));
            }),
        };
        sight.events(move |&(chest, _)| shows(chest))
    }
}

/// Plays through losses, slow links, reconnects and outages. Returns what each client was sent.
fn play(game: Vault, budget: Option<u64>, protocol: Protocol) -> Vec<Vec<Packet>> {
    let config = RoomConfig::default().mode(Mode::State).history(seconds(2.0));
    let mut rig =
        Rig::new(game.seed, game, budget.into_iter().fold(config, RoomConfig::send_budget));
    for _ in 0..PLAYERS {
        rig.join(Link::FAST);
    }
    rig.start(ClientConfig::spectator(name("room"), name("fan")), Link::FAST);
    rig.peers.iter_mut().for_each(|peer| peer.protocol = protocol);
    let (random, mut own_gold) = (&mut Random::new(game.seed), 0);
    for turn in 0..6 {
        for peer in &mut rig.peers {
            // In one turn, nothing gets through for longer than the room's history.
            let loss = if turn == 3 { 1.0 } else { random.pick([0.0, 0.1, 0.6]) };
            peer.link = Link { loss, bits_per_second: random.pick([64e3, 1e9]), ..Link::FAST };
            if turn % 2 == 1 {
                peer.session.disconnect(rig.now, Cause::Closed.into());
            }
        }
        rig.watch(if turn == 3 { 2.5 } else { 1.2 }, |rig| own_gold += check_owners(rig));
    }
    assert!(own_gold > 0, "no owner ever saw its gold");
    for peer in &rig.peers {
        assert_eq!((&peer.closed, peer.session.stats().desyncs), (&None, 0));
    }
    rig.peers.into_iter().map(|peer| peer.traffic).collect()
}

/// A client has a chest's gold and bag exactly if it owns it. Returns how many such chests there are.
fn check_owners(rig: &Rig<Vault>) -> usize {
    let mut owned = 0;
    for session in rig.peers.iter().map(|peer| &peer.session) {
        let Some(world) = session.view().map(|view| view.confirmed) else { continue };
        for chest in world.as_slice::<Chest>() {
            let is_own = chest.owner.is_some() && chest.owner == session.player();
            assert_eq!((chest.gold != 0, chest.bag.is_some(), chest.trap), (is_own, is_own, 0));
            owned += usize::from(is_own);
        }
    }
    owned
}

fn check(rule: Rule) {
    let seeds = std::env::var("SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let budget = (seed % 2 == 1).then_some(4000);
        let (observer, index, protocol) = match seed % 8 {
            2 | 7 => (None, PLAYERS as usize, Protocol::V2),
            0 | 5 => (Some(PlayerId::new(2)), 2, Protocol::V1),
            _ => (Some(PlayerId::new(0)), 0, Protocol::V2),
        };
        let [one, other] =
            [1, 2].map(|salt| play(Vault { rule, seed, observer, salt }, budget, protocol));
        assert!(
            one[index].len() > 50 && one[index] == other[index],
            "{rule:?} leaks with seed {seed}"
        );
        assert!(one[1] != other[1], "the salt reaches nobody");
    }
}

#[test]
fn a_sight_of_everything_keeps_owners_fields_apart() {
    check(Rule::Everything);
}

#[test]
fn a_tested_sight_leaks_nothing() {
    check(Rule::Tested);
}

#[test]
fn a_listed_sight_leaks_nothing() {
    check(Rule::Listed);
}

#[test]
fn a_team_shares_its_objects_and_not_its_members_fields() {
    check(Rule::Teams);
}

#[test]
fn an_area_leaks_nothing() {
    check(Rule::Near);
}

/// A game that gains its first secret at a tick.
struct Late<const KEEPS_SECRETS: bool>(u64);

impl<const KEEPS: bool> Game for Late<KEEPS> {
    const NAME: &str = "late";
    const VERSION: &str = "1";
    const KEEPS_SECRETS: bool = KEEPS;
    type Input = ();
    type Command = ();
    type Event = ();

    fn create(&self, _: &Name) -> World {
        let mut world = World::new();
        (self.0 == 0).then(|| Vault::spawn_chest(&mut world));
        world
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        (self.0 == step.tick().get()).then(|| Vault::spawn_chest(world));
    }
}

#[test]
fn a_room_with_owner_only_fields_refuses_lockstep_and_sends_no_tick_that_has_them() {
    for tick in [0, 40] {
        let mut rig = Rig::new(1, Late::<true>(tick), RoomConfig::default());
        let fan = rig.start(ClientConfig::spectator(name("room"), name("fan")), Link::FAST);
        rig.run(2.0);
        let (peer, expected) = (&rig.peers[fan], "`Chest` has an `owner_only` field");
        let reason = peer.closed.as_ref().unwrap();
        assert!(
            reason.cause() == Cause::RoomClosed && reason.detail().contains(expected),
            "{reason}"
        );
        assert_eq!(rig.room.closed(), Some(reason));
        assert_eq!(
            peer.session.view().map(|view| view.confirmed.count::<Chest>()),
            (tick > 0).then_some(0)
        );
    }
    let mut rig = Rig::new(1, Late::<false>(0), RoomConfig::default());
    rig.join(Link::FAST);
    rig.enter();
    assert_eq!((rig.room.closed(), warnings(&rig.log)), (None, vec![]));
}

fn warnings(log: &[RoomEvent]) -> Vec<String> {
    let warnings = log.iter().filter(|event| matches!(event, RoomEvent::SecretsExposed { .. }));
    warnings.map(RoomEvent::to_string).collect()
}

#[test]
fn a_released_game_with_secrets_runs_in_lockstep_with_one_warning() {
    use tests::game::Ledger;
    let cases = [
        (Ledger { motes: 1, ..Ledger::default() }, Some("`Mote` has a `server_only` field")),
        (Ledger { fog: true, ..Ledger::default() }, Some("`Game::sight` hides")),
        (Ledger::default(), None),
    ];
    for (game, expected) in cases {
        for mode in [Mode::Lockstep, Mode::State] {
            let mut rig = Rig::new(1, game.clone(), RoomConfig::default().mode(mode));
            (0..2).for_each(|_| _ = rig.join(Link::FAST));
            rig.enter();
            let (warnings, expected) =
                (warnings(&rig.log), expected.filter(|_| mode == Mode::Lockstep));
            assert_eq!(warnings.len(), expected.iter().count(), "{warnings:?}");
            assert!(
                warnings.iter().zip(expected).all(|(it, text)| it.contains(text)),
                "{warnings:?}"
            );
            assert!(rig.peers.iter().all(|peer| peer.closed.is_none()));
        }
    }
}
