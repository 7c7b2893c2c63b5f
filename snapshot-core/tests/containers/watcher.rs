//! A watcher names the elements that changed, and reads no others.

use std::cell::Cell;

use snapshot_core::{Adapter, Grid, List, Map, Snapshot, World};

use crate::support::{below, each_seed, reloaded};
use crate::watching;

#[derive(Snapshot, Default)]
struct Tile {
    height: u8,
    items: List<u8>,
}

#[derive(Snapshot, Default)]
struct Level {
    tiles: List<Tile>,
    heat: [Grid<u8>; 2],
    prices: Map<u8, u8>,
}

#[test]
fn a_tile_map_that_redraws_what_is_named_is_always_right() {
    each_seed(8, |rng| {
        let mut world = World::new();
        let level = world.spawn(Level::default());
        let (mut watcher, mut image, mut drawn) = (watching(&world), world.snapshot(), Vec::new());
        for _ in 0..200 {
            for _ in 0..below(4, rng) {
                let (at, value) = (below(drawn.len(), rng), below(3, rng) as u8);
                match below(30, rng) {
                    0 => world.snapshot_into(&mut image),
                    1 => world.restore(&image),
                    2 => world = reloaded(&world),
                    choice => {
                        _ = world.with(level, |Level { tiles, .. }, heap| match choice {
                            3..6 => tiles.resize_with(at + 40, heap, |_| Tile::default()),
                            6..14 => _ = tiles.with(at, heap, |tile, _| tile.height = value),
                            14..22 => {
                                _ = tiles.with(at, heap, |tile, heap| tile.items.push(value, heap))
                            }
                            _ => _ = tiles.with(at, heap, |tile, heap| tile.items.pop(heap)),
                        })
                    }
                }
            }
            watcher.look(&world);
            let tiles = &world[level].tiles;
            let content = |tile: &Tile| Some((tile.height, tile.items.as_slice(&world).to_vec()));
            drawn.resize(tiles.len(&world), None);
            for at in watcher.changed_elements(tiles) {
                drawn[at] = content(&tiles.as_slice(&world)[at]);
            }
            assert_eq!(drawn, Vec::from_iter(tiles.iter(&world).map(content)));
        }
    });
}

#[test]
fn only_what_differs_is_named_unless_containers_trade_places() {
    let mut world = World::new();
    let tiles = List::from_items((0..999).map(|_| Tile::default()), &mut world);
    let heat = [0, 1].map(|value| Grid::filled(30, 30, value, &mut world));
    let prices = Map::from_items((0..50).zip(0..), &mut world);
    let level = world.spawn(Level { tiles, heat, prices });
    world.with(level, |it, heap| it.tiles.with(500, heap, |tile, heap| tile.items.push(1, heap)));
    let mut watcher = watching(&world);
    world.with(level, |it, heap| {
        it.tiles.as_mut_slice(heap)[7].height = 1;
        it.tiles.with(500, heap, |tile, heap| tile.items.set(0, 2, heap));
        it.heat[1].set((4, 5), 9, heap);
        it.prices.set(33, 0, heap);
    });
    assert_eq!(watcher.look(&world).changed, [level.upcast()]);
    let Level { tiles, heat, prices } = &world[level];
    assert!(watcher.changed_elements(tiles).eq([7, 500]));
    assert!(watcher.changed_cells(&heat[0]).chain(watcher.changed_cells(&heat[1])).eq([(4, 5)]));
    assert!(watcher.changed_entries(prices).eq([33]));

    world[level].heat.reverse();
    watcher.look(&world);
    assert_eq!(watcher.changed_cells(&world[level].heat[0]).count(), 900);
    assert_eq!(watcher.changed_elements(&world[level].tiles).count(), 0);
}

#[test]
fn a_look_after_one_write_reads_few_elements() {
    thread_local!(static PACKED: Cell<usize> = const { Cell::new(0) });
    struct Counting;
    impl Adapter<u32> for Counting {
        type Stored = u32;

        fn store(value: &u32) -> u32 {
            PACKED.set(PACKED.get() + 1);
            *value
        }

        fn load(stored: u32) -> Option<u32> {
            Some(stored)
        }
    }
    #[derive(Snapshot)]
    struct Number(#[snapshot(with = Counting)] u32);

    let mut world = World::new();
    let mut list = List::from_items((0..100_000).map(Number), &mut world);
    let mut watcher = watching(&world);
    list.set(77_777, Number(0), &mut world);
    PACKED.set(0);
    watcher.look(&world);
    assert!(PACKED.get() <= 64, "{}", PACKED.get());
    assert!(watcher.changed_elements(&list).eq([77_777]));
}
