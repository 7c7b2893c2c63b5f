//! A projection has what its viewer may see, and no byte of the rest.

use std::any::Any;

use rand::RngExt;
use snapshot_core::{
    Adapter, DeltaCodec, Handle, InlineList, List, Loader, Map, Owned, Projection, Rng, Snapshot,
    Text, World,
};

use crate::game::step;
use crate::support::{assert_same, below, each_seed, reloaded};

#[derive(Snapshot)]
struct Card {
    face: Text,
    #[snapshot(server_only)]
    mark: Text,
}

#[derive(Snapshot, Default)]
struct Hand {
    shown: List<Card>,
    #[snapshot(server_only)]
    held: List<Card>,
    #[snapshot(server_only)]
    sleeve: Option<Owned<Card>>,
    table: Option<Owned<Card>>,
    bets: Map<u8, Card>,
    #[snapshot(server_only, default = unknown)]
    chips: u32,
}

fn unknown() -> u32 {
    u32::MAX
}

fn printed(world: &World, object: Handle<dyn Any>) -> String {
    format!("{:?}", world.debug(object))
}

#[test]
fn visible_objects_read_as_in_the_source_however_it_changes() {
    each_seed(6, |rng| {
        let (mut world, mut projection, mut codec) =
            (World::new(), Projection::new(), DeltaCodec::new());
        let (mut image, mut base, mut peer) = (world.snapshot(), World::new(), World::new());
        let (mut salt, scale) = (0_u64, [30, 600][below(2, rng)]);
        for _ in 0..80 {
            match below(20, rng) {
                0 => world.restore(&image),
                1 => world = reloaded(&world),
                2 => world.snapshot_into(&mut image),
                3 | 4 => salt = rng.random_range(0..4),
                _ => step(&mut world, rng.random(), scale),
            }
            let (is_owned, hides_owned) = (|it| world.type_name(it) == Some("Pet"), salt == 3);
            let visible = |it: Handle<dyn Any>| {
                salt == 0
                    || is_owned(it) && !hides_owned
                    || !(it.to_bits() + salt).is_multiple_of(3)
            };
            let mut seen = match salt {
                0 => projection.update(&world).clone(),
                _ => projection.update_visible(&world, visible).clone(),
            };
            let afresh = Projection::new().update_visible(&world, visible).clone();
            for object in world.handles::<dyn Any>() {
                assert_eq!(seen.contains(object), afresh.contains(object));
                if seen.contains(object) && !hides_owned {
                    assert_eq!(printed(&seen, object), printed(&world, object));
                }
                assert!(visible(object) || !seen.contains(object));
                assert!(!visible(object) || seen.contains(object) || is_owned(object));
            }
            assert_eq!(seen.count::<dyn Any>(), afresh.count::<dyn Any>());
            let delta = codec.encode(&mut base, &mut seen);
            codec.apply(&mut peer, &delta).unwrap();
            assert_same(&mut peer, &mut reloaded(&seen));
            base.clone_from(&seen);
            seen.collect_now();
            assert_eq!(seen.packed_size(), base.packed_size(), "it holds garbage");
        }
    });
}

/// Whether any byte that could be sent of `world` has to do with a secret.
fn leaks(world: &World) -> bool {
    let save = Loader::new().inspect_bytes(&world.to_bytes()).unwrap();
    let mut collected = world.clone();
    collected.collect_now();
    collected.packed_size() != world.packed_size()
        || save.objects().any(|(_, object)| format!("{object:?}").contains("secret"))
}

#[test]
fn what_hidden_fields_and_hidden_objects_own_is_left_out() {
    let card = |face: &str, world: &mut World| Card {
        face: Text::new(&format!("the {face} of many diamonds"), world),
        mark: Text::new("a secret fold in the corner", world),
    };
    let (mut world, mut projection) = (World::new(), Projection::new());
    let w = &mut world;
    let hand = Hand {
        shown: List::from_items([card("two", w)], w),
        held: List::from_items([card("secret ace", w)], w),
        sleeve: Some(Owned::new(card("secret king", w), w)),
        table: Some(Owned::new(card("three", w), w)),
        bets: Map::from_items([(1, card("four", w))], w),
        chips: 50,
    };
    let rival = Hand { shown: List::from_items([card("secret jack", w)], w), ..Hand::default() };
    let (hand, rival, _garbage) = (w.spawn(hand), w.spawn(rival), card("secret joker", w));
    let visible = |object| object != rival.upcast();
    assert!(leaks(&world) && leaks(Projection::new().update(&world)));

    let seen = projection.update_visible(&world, visible);
    assert!(!leaks(seen) && seen.verify().is_empty());
    assert_eq!((seen[hand].chips, seen.count::<Card>()), (u32::MAX, 1));
    assert!(printed(seen, hand.upcast()).contains("four of many"));

    // Hidden changes do not even show as traffic.
    let mut before = seen.clone();
    let (objects, heap) = world.split();
    objects[hand].chips = 0;
    objects[hand].held.with(0, heap, |card, heap| card.face.push('!', heap));
    objects[rival].shown.clear(heap);
    assert_same(&mut projection.update_visible(&world, visible).clone(), &mut before);

    // A list that moves between fields is revealed, and hidden again.
    for is_revealed in [true, false] {
        let Hand { shown, held, sleeve, table, .. } = &mut world[hand];
        std::mem::swap(shown, held);
        std::mem::swap(sleeve, table);
        assert_eq!(leaks(projection.update_visible(&world, visible)), is_revealed);
    }

    // An owned object can be hidden while its owner is not.
    let Hand { sleeve, table, .. } = &mut world[hand];
    std::mem::swap(sleeve, table);
    let king = table.as_ref().unwrap().handle();
    for is_revealed in [true, false, true] {
        let visible = |it| visible(it) && (is_revealed || it != king.upcast());
        let seen = projection.update_visible(&world, visible);
        assert_eq!((leaks(seen), seen.contains(king)), (is_revealed, is_revealed));
    }
}

#[derive(Snapshot, Clone, Copy, Debug, PartialEq)]
enum Aim {
    Nowhere,
    At(u8, f64),
}

#[derive(Snapshot)]
struct Dart {
    #[snapshot(quantize = 0.002)]
    position: [f32; 2],
    #[snapshot(quantize = 1.0 / 4.0)]
    aims: InlineList<Aim, 3>,
    exact: f32,
}

#[test]
fn rounding_never_accumulates_and_leaves_the_source_exact() {
    let (mut world, mut projection) = (World::new(), Projection::new());
    let mut aims = InlineList::new();
    [Aim::Nowhere, Aim::At(1, -0.1), Aim::At(2, 0.9)].into_iter().for_each(|aim| aims.push(aim));
    let dart = world.spawn(Dart { position: [0.0, f32::MAX], aims, exact: 0.1 });
    let mut rng = Rng::new(1);
    for _ in 0..5_000 {
        world[dart].position[0] += rng.random_range(-0.0002..0.0005);
        let (exact, seen) = (world[dart].position[0], projection.update(&world)[dart].position[0]);
        assert!((seen - exact).abs() <= 1.0 / 1024.0 && (seen * 512.0).fract() == 0.0);
    }
    let seen = &projection.world()[dart];
    assert_eq!(seen.aims[..], [Aim::Nowhere, Aim::At(1, 0.0), Aim::At(2, 1.0)]);
    assert_eq!((seen.position[1], seen.exact), (f32::MAX, 0.1));
    assert_eq!(reloaded(&world)[dart].position, world[dart].position);
}

#[test]
fn a_value_that_its_adapter_refuses_rounded_stays_exact() {
    struct NotZero;

    impl Adapter<f32> for NotZero {
        type Stored = f32;

        fn store(value: &f32) -> f32 {
            *value
        }

        fn load(stored: f32) -> Option<f32> {
            (stored != 0.0).then_some(stored)
        }
    }

    #[derive(Snapshot)]
    struct Divisor(#[snapshot(with = NotZero, quantize = 1.0)] f32, #[snapshot(server_only)] u8);

    let mut world = World::new();
    let [small, large] = [0.1, 2.1].map(|value| world.spawn(Divisor(value, 9)));
    let seen = Projection::new().update(&world).clone();
    assert_eq!([small, large].map(|it| (seen[it].0, seen[it].1)), [(0.1, 0), (2.0, 0)]);
}

#[test]
#[should_panic(expected = "`Trail` has `quantize` on a field that holds no float itself")]
fn quantize_on_a_container_is_refused_at_first_use() {
    #[derive(Snapshot)]
    struct Trail(#[snapshot(quantize = 0.1)] List<f32>);

    World::new().spawn(Trail(List::new()));
}
