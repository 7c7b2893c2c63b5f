//! Values of every legal size load, migrate and travel in deltas on a small stack.

use snapshot_core::{Adapter, DeltaCodec, InlineList, List, Loader, Projection, Snapshot, World};

/// Just under the limit of 1 MiB.
type Tiles = [[u32; 256]; 1020];

fn tiles() -> Tiles {
    [[7; 256]; 1020]
}

#[derive(Snapshot)]
struct Layer<T>(T);

#[derive(Snapshot)]
#[expect(clippy::large_enum_variant, reason = "its size is what is tested")]
enum Terrain {
    Void,
    Sea(u8),
    Ice { depth: u8 },
    Land(Layer<Layer<(Option<InlineList<Tiles, 1>>, u8)>>),
}

struct Same;

impl Adapter<Tiles> for Same {
    type Stored = Tiles;

    fn store(value: &Tiles) -> Tiles {
        *value
    }

    fn load(stored: Tiles) -> Option<Tiles> {
        Some(stored)
    }
}

#[derive(Snapshot)]
struct Atlas {
    #[snapshot(with = Same, server_only, default = tiles)]
    secret: Tiles,
    pages: List<Terrain>,
}

fn on_stack<R: Send>(bytes: usize, work: impl FnOnce() -> R + Send) -> R {
    let thread = std::thread::Builder::new().stack_size(bytes);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

#[test]
fn the_largest_values_need_no_large_stack() {
    let mut world = on_stack(256 << 20, || {
        let land = || Terrain::Land(Layer(Layer((Some([tiles()].into_iter().collect()), 1))));
        let mut world = World::new();
        let pages = [land(), Terrain::Void, Terrain::Sea(1), Terrain::Ice { depth: 2 }];
        let pages = List::from_items(pages, &mut world);
        world.spawn(Atlas { secret: tiles(), pages });
        world.spawn(land());
        world
    });
    on_stack(512 << 10, || {
        let (bytes, checksum) = (world.to_bytes(), world.checksum());
        assert_eq!(World::from_bytes(&bytes).unwrap().checksum(), checksum);

        let loader = Loader::new().migrate(|migration| {
            migration.value::<Terrain>(|old, converter| converter.convert(old));
        });
        let migrated = loader.load_bytes(&bytes).unwrap().world;
        assert!(matches!(migrated.single::<Terrain>(), Some(Terrain::Land(_))));

        let (mut codec, mut peer, mut projection) =
            (DeltaCodec::new(), World::new(), Projection::new());
        for tile in [1, 2] {
            world.single_mut::<Atlas>().unwrap().secret[5][5] = tile;
            let delta = codec.encode(&mut peer, &mut world);
            codec.apply(&mut peer, &delta).unwrap();
            assert_eq!(peer.single::<Atlas>().unwrap().secret[5][5], tile);
            assert_eq!(projection.update(&world).single::<Atlas>().unwrap().secret[5][5], 7);
        }
        assert!(world.spawn_copy(world.single_handle::<Atlas>().unwrap()).is_some());
    });
}
