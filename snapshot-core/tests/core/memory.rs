//! Allocations and growth. The worlds are small enough to be allocated and not mapped, so the
//! counter sees all of their memory.

use allocation_counter::measure;
use snapshot_core::{Image, List, World};

use crate::game::{Terrain, step};

#[test]
fn rollback_allocates_nothing_once_warm() {
    let (mut world, mut images) = (World::new(), Vec::new());
    for tick in 0..120 {
        step(&mut world, tick, 2_000);
        images.extend((tick % 10 == 9).then(|| world.snapshot()));
    }
    let mut spare = Image::default();
    let mut round = || {
        for image in &images {
            world.restore(image);
            world.checksum();
            world.snapshot_into(&mut spare);
        }
    };
    assert_ne!(measure(&mut round).count_total, 0);
    (0..5).for_each(|_| round());
    assert_eq!(measure(round).count_total, 0);
}

#[test]
fn steady_churn_stops_growing() {
    let mut game = (World::new(), Image::default());
    let mut run = |ticks: std::ops::Range<u64>| {
        let (world, image) = &mut game;
        let mut largest = 0;
        let memory = measure(|| {
            for tick in ticks {
                step(world, tick, 300);
                world.snapshot_into(image);
                world.checksum();
                largest = largest.max(world.packed_size());
            }
        });
        (largest, memory.bytes_current)
    };
    let (early_size, early_memory) = run(0..4_000);
    let (late_size, added_memory) = run(4_000..24_000);
    // The game is random, so five times as many ticks find a somewhat higher peak.
    assert!(late_size < early_size * 3 / 2, "from {early_size} to {late_size} packed bytes");
    assert!(added_memory < early_memory / 2, "{added_memory} bytes more than {early_memory}");
}

#[test]
fn blocks_of_ever_new_sizes_do_not_strand_memory() {
    let mut world = World::new();
    let survivor = List::from_items(0..1_000_u32, &mut world);
    let kept = world.spawn(Terrain(survivor));
    let mut image = world.snapshot();
    let memory = measure(|| {
        for len in (8..2_000).step_by(8) {
            let mut lists = [(); 40].map(|()| List::from_items(0..len, &mut world));
            lists.iter_mut().for_each(|list: &mut List<u32>| list.clear(&mut world));
            world.collect();
            world.checksum();
        }
    });
    // Mapped memory would escape the count, so it must never have come to that.
    assert!(memory.bytes_max < 2 << 20, "{} bytes", memory.bytes_max);
    world.snapshot_into(&mut image);
    assert!(image[kept].0.iter(&image).copied().eq(0..1_000));
    crate::support::assert_reloads(&mut world);
}
