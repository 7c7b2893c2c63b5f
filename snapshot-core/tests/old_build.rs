//! The build that wrote `fixtures/format-1`. It is a program of its own so that its types can have
//! the names of those in `saves`, which migrates the files.
//!
//! Players have files like these, so they must never change. A missing one is written again.

use std::any::Any;
use std::path::Path;

use snapshot_core::{
    Deque, Handle, InlineList, InlineText, List, Map, Owned, Rng, Saver, Set, Snapshot, Text,
    Timers, World,
};

#[snapshot_core::interface]
trait Actor {
    fn threat(&self) -> i32;
}

#[derive(Snapshot)]
enum Item {
    Potion { heal: u8 },
    Note(Text),
    Sword { damage: i16, runes: List<char> },
}

#[derive(Snapshot)]
struct Player {
    name: Text,
    hp: u16,
    speed: f32,
    diary: List<Text>,
    bag: List<Item>,
    stash: Map<Text, List<Item>>,
    trail: Deque<(u8, i8)>,
    gold: u32,
    pet: Owned<dyn Actor>,
    old_pet: Owned<Wolf>,
    rival: Handle<dyn Actor>,
    lap_seconds: u32,
}

#[derive(Snapshot)]
#[snapshot(implements(Actor))]
struct Wolf {
    bite: i32,
    howl: Text,
}

impl Actor for Wolf {
    fn threat(&self) -> i32 {
        self.bite
    }
}

#[derive(Snapshot)]
struct Banner {
    motto: Text,
}

#[derive(Snapshot)]
struct EveryShape {
    flags: (bool, char, ()),
    unsigned: (u8, u16, u32, u64, u128),
    signed: (i8, i16, i32, i64, i128),
    floats: [f64; 2],
    nested: Option<Option<f32>>,
    texts: [Text; 3],
    inline: (InlineText<5>, InlineList<u16, 3>),
    deque: Deque<u16>,
    map: Map<u32, Text>,
    set: Set<i8>,
    many: List<u32>,
    any: Option<Handle<dyn Any>>,
    rng: Rng,
    timers: Timers<u8>,
}

snapshot_core::attachment!(Vec<(String, f32)>, "script");

fn game() -> World {
    let mut world = World::new();
    let w = &mut world;
    let wolf = |bite, w: &mut World| Wolf { bite, howl: Text::new("a long and mournful howl", w) };
    let gone = wolf(0, w);
    let gone = w.spawn(gone);
    w.despawn(gone);
    let rival = wolf(9, w);
    let rival = w.spawn(rival).upcast();
    let sword = Item::Sword { damage: -3, runes: List::from_items(['ᚠ', 'ᚢ'], w) };
    let note = Item::Note(Text::new("the key is under the third stone", w));
    let chest = List::from_items([Item::Potion { heal: 200 }], w);
    let mut trail = Deque::from_items([(2, -2), (3, -3)], w);
    trail.push_front((1, -1), w);
    let player = Player {
        name: Text::new("Ada", w),
        hp: 65_535,
        speed: 0.1,
        diary: List::from_items([Text::new("dear diary, today I met a wolf", w)], w),
        bag: List::from_items([Item::Potion { heal: 5 }, note, sword], w),
        stash: Map::from_items([(Text::new("the chest by the harbour", w), chest)], w),
        trail,
        gold: 12,
        pet: Owned::new(wolf(2, w), w).upcast(),
        old_pet: Owned::new(wolf(1, w), w),
        rival,
        lap_seconds: 61,
    };
    w.spawn(player);
    world
}

fn game_with_a_banner() -> World {
    let mut world = game();
    let motto = Text::new("wolves of the world, unite", &mut world);
    world.spawn(Banner { motto });
    world
}

fn every_shape() -> World {
    let mut world = game();
    let w = &mut world;
    let (mut deque, mut timers) = (Deque::from_items([2, 3], w), Timers::default());
    deque.push_front(1, w);
    timers.schedule(60, 4, w);
    let mut inline = InlineList::default();
    inline.push(513);
    let value = EveryShape {
        flags: (true, '🐺', ()),
        unsigned: (1, 2, 3, u64::MAX, u128::MAX),
        signed: (-1, -2, -3, i64::MIN, i128::MIN),
        floats: [-0.0, f64::INFINITY],
        nested: Some(None),
        texts: ["", "fifteen bytes..", "sixteen bytes..."].map(|text| Text::new(text, w)),
        inline: (InlineText::new("é!"), inline),
        deque,
        map: Map::from_items((0..20).map(|key| (key * 7, Text::default())), w),
        set: Set::from_items([3, -3], w),
        many: List::from_items(0..2000, w),
        any: w.single_handle::<Player>().map(Handle::upcast),
        rng: Rng::new(7),
        timers,
    };
    w.spawn(value);
    let last = w.spawn(Banner { motto: Text::default() });
    w.despawn(last);
    w.attach(vec![(String::from("doom"), 0.5_f32)]);
    world
}

#[test]
fn the_fixtures_hold_what_this_build_makes() {
    for (name, mut world, checksum) in [
        ("game-v1", game(), "7ebd29f9fd4dce29"),
        ("banner-v1", game_with_a_banner(), "f5ddc32456b244f0"),
        ("every-shape", every_shape(), "a6f219151f72fbb9"),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
        let path = path.join(name).with_extension("snap");
        if !path.exists() {
            let saver = Saver::new().game_version(1).header(&("Harbour", 47_u32)).unwrap();
            saver.save(&world, &path).unwrap();
        }
        let mut loaded = World::load(path).unwrap();
        assert_eq!(loaded[loaded.single::<Player>().unwrap().rival].threat(), 9);
        assert_eq!(snapshot_core::diff(&loaded, &world), []);
        // Replays and room stores hold checksums, so they are part of the format.
        assert_eq!([&mut loaded, &mut world].map(|it| it.checksum().to_string()), [checksum; 2]);
    }
}
