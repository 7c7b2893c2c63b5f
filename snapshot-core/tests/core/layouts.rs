//! Types without size, with large alignments, and with every shape that the derive takes.

use std::fmt::Debug;
use std::marker::PhantomData;

use snapshot_core::{List, Snapshot, World};

use crate::support::{assert_reloads, reloaded};

#[derive(Snapshot, Clone, Debug, PartialEq)]
struct Nothing;

#[derive(Snapshot, Clone, Debug, PartialEq)]
#[repr(align(128))]
struct AlignedNothing([u64; 0], PhantomData<u8>);

/// It has no size in memory, but a byte when packed.
#[derive(Snapshot, Clone, Debug, PartialEq)]
enum OnlyOne {
    Only,
}

#[derive(Snapshot, Clone, Debug, PartialEq)]
#[repr(align(128))]
struct Aligned(u8);

#[derive(Snapshot, Clone, Debug, PartialEq)]
struct Wide([u32; 3_000], u128);

#[derive(Snapshot, Clone, Debug, PartialEq)]
enum Mixed<T> {
    Unit,
    Tuple(u8, T),
    Named { r#type: Option<Option<char>>, parts: [(bool, i16); 2] },
}

snapshot_core::register!(Mixed<f64>);

fn exercise<T: Snapshot + Clone + Debug + PartialEq>(value: impl Fn(u8) -> T, count: usize) {
    let model: Vec<T> = (0..count).map(|index| value(index as u8)).collect();
    let (mut world, mut lists) = (World::new(), [List::new(), List::new()]);
    let mut image = world.snapshot();
    for value in &model {
        // Odd sizes in between put the next block off its alignment, unless that is seen to.
        List::from_items([0_u8; 9], &mut world);
        lists.iter_mut().for_each(|list| list.push(value.clone(), &mut world));
        world.spawn(value.clone());
        world.snapshot_into(&mut image);
        world.checksum();
    }
    assert_reloads(&mut world);
    let handles = world.handles::<T>();
    assert!(world.pair_mut(handles[0], handles[1]).is_some() && world.despawn(handles[0]));
    assert_eq!(lists[0].swap_remove(0, &mut world), model[0]);
    assert_reloads(&mut world);
    world.restore(&image);
    for world in [&world, &reloaded(&world)] {
        for values in [lists[0].as_slice(world), lists[1].as_slice(world), world.as_slice()] {
            assert!(values.as_ptr().is_aligned() && values == model);
        }
    }
}

#[test]
fn types_without_size_are_counted() {
    exercise(|_| Nothing, 400);
    exercise(|_| AlignedNothing([], PhantomData), 400);
    exercise(|_| OnlyOne::Only, 400);
}

#[test]
fn large_alignments_hold_in_pools_and_blocks() {
    exercise(Aligned, 400);
    exercise(u128::from, 400);
}

#[test]
fn a_value_may_be_larger_than_a_page() {
    exercise(|number| Wide([number.into(); 3_000], 1), 20);
}

#[test]
fn every_shape_of_variant_comes_back() {
    let variant = |number: u8| match number % 5 {
        0 => Mixed::Unit,
        1 => Mixed::Tuple(number, -0.5),
        other => {
            let r#type = [None, Some(None), Some(Some('🐺'))][usize::from(other) - 2];
            Mixed::Named { r#type, parts: [(true, -1), (false, number.into())] }
        }
    };
    exercise(variant, 400);
}

#[test]
fn a_type_may_have_items_with_the_names_that_the_derive_uses() {
    #[derive(Snapshot, Clone, Debug, PartialEq)]
    struct Board(u8);

    #[allow(dead_code, reason = "they only have to be in the way")]
    impl Board {
        const WIDTH: usize = 10;
        fn pack(&self) {}
        fn unpack() {}
        fn links(&self) {}
        fn type_name() {}
    }

    #[derive(Snapshot, Clone, Debug, PartialEq)]
    #[allow(clippy::upper_case_acronyms)]
    enum Measure {
        WIDTH(Board),
    }

    exercise(|number| Measure::WIDTH(Board(number)), 20);
}

/// A write to an element whose size is a small power of two marks one chunk, so it must lie in one.
#[test]
fn a_write_to_one_element_rolls_back_whole_wherever_its_list_starts() {
    #[derive(Snapshot, Default)]
    struct Rows {
        padding: List<u8>,
        narrow: List<[u8; 16]>,
        uneven: List<[u8; 24]>,
        wide: List<[u8; 64]>,
    }

    fn check<const N: usize>(world: &mut World, list: fn(&mut Rows) -> &mut List<[u8; N]>) {
        let (image, bytes) = (world.snapshot(), world.to_bytes());
        let rows = world.single_handle::<Rows>().unwrap();
        for index in 0..9 {
            world.with(rows, |it, heap| *list(it).get_mut(index, heap).unwrap() = [0xff; N]);
            world.restore(&image);
            assert!(world.to_bytes() == bytes, "element {index} of {N} bytes");
        }
    }

    for padding in [8, 16, 24, 40] {
        let (mut world, mut rows) = (World::new(), Rows::default());
        rows.padding.resize(padding, 0, &mut world);
        for _ in 0..9 {
            rows.narrow.push([1; _], &mut world);
            rows.uneven.push([2; _], &mut world);
            rows.wide.push([3; _], &mut world);
        }
        world.spawn(rows);
        for mut world in [World::from_bytes(&world.to_bytes()).unwrap(), world] {
            check(&mut world, |it| &mut it.narrow);
            check(&mut world, |it| &mut it.uneven);
            check(&mut world, |it| &mut it.wide);
        }
    }
}
