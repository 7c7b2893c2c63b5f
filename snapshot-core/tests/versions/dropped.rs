//! An owned object that a migration drops leaves whatever held it.

use snapshot_core::{
    Deque, Grid, InlineList, List, Loaded, Map, Owned, Snapshot, SortedMap, Text, Timers, World,
};

use crate::{assert_noted, load};

#[snapshot_core::interface]
trait Building {}

#[derive(Snapshot)]
#[snapshot(implements(Building))]
struct Mill(List<u8>);
impl Building for Mill {}

#[derive(Snapshot)]
#[snapshot(implements(Building))]
struct Farm;
impl Building for Farm {}

type Any = Owned<dyn Building>;

#[derive(Snapshot)]
struct Plot {
    sign: Text,
    building: Any,
}

#[derive(Snapshot, Default)]
struct Town {
    list: List<Any>,
    only_mills: List<List<Any>>,
    deque: Deque<Any>,
    inline: InlineList<Any, 4>,
    options: [Option<Any>; 2],
    plots: Map<u8, Plot>,
    sorted: SortedMap<u8, Any>,
    timers: Timers<Any>,
    grid: Grid<Option<Any>>,
}

/// Mills have the even numbers.
fn building(number: u8, world: &mut World) -> Any {
    match number % 2 {
        0 => Owned::new(Mill(List::from_items([1], world)), world).upcast(),
        _ => Owned::new(Farm, world).upcast(),
    }
}

fn old_world() -> World {
    let (mut owner, mut town) = (World::new(), Town::default());
    let world = &mut owner;
    for number in 0..100 {
        town.list.push(building(number, world), world);
        town.deque.push_front(building(number, world), world);
        let (sign, plot) = (Text::new("a sign that needs a block", world), building(number, world));
        town.plots.set(number, Plot { sign, building: plot }, world);
        town.sorted.set(number, building(number, world), world);
        town.timers.schedule(number.into(), building(number, world), world);
    }
    let mills = List::from_items([building(0, world)], world);
    town.only_mills.push(mills, world);
    town.inline.extend((0..4).map(|number| building(number, world)));
    town.options = [0, 1].map(|number| Some(building(number, world)));
    town.grid = Grid::from_fn(2, 1, world, |(x, _), world| Some(building(x as u8, world)));
    world.spawn(town);
    owner
}

fn assert_only_farms(mut loaded: Loaded) {
    assert_noted(&loaded, "Town.list: removed where its object was dropped");
    let world = &mut loaded.world;
    assert_eq!((world.verify(), world.count::<Mill>(), world.count::<Farm>()), (vec![], 0, 254));
    let mut town = world.take(world.single_handle::<Town>().unwrap()).unwrap();
    assert_eq!((town.list.len(world), town.deque.len(world), town.inline.len()), (50, 50, 2));
    assert!(town.list.iter(world).all(|it| world.contains(it.handle())));
    assert!(town.only_mills.as_slice(world)[0].is_empty(world));
    assert_eq!(town.options.map(|it| it.is_some()), [false, true]);
    assert!(town.grid.iter(world).map(|(_, cell)| cell.is_some()).eq([false, true]));
    assert!((0..100).all(|key| town.plots.contains_key(&key, world) == (key % 2 == 1)));
    assert!(town.sorted.keys(world).copied().eq((1..100).step_by(2)));
    assert_eq!(std::iter::from_fn(|| town.timers.pop_due(100, world)).count(), 50);
}

#[test]
fn a_rule_takes_it_out_of_every_kind_of_holder() {
    assert_only_farms(load(&old_world(), |it| it.drop_type("Mill")).unwrap());
}

#[test]
fn a_step_does_the_same_also_in_holders_that_it_has_changed() {
    assert_only_farms(
        load(&old_world(), |it| {
            it.step(9, |save| {
                save.drop_type("Mill");
                Ok(())
            })
        })
        .unwrap(),
    );
    let loaded = load(&old_world(), |it| {
        it.step(9, |save| {
            save.drop_type("Mill");
            save.each("Owned", |_, _| Ok(()))
        });
    });
    assert_only_farms(loaded.unwrap());
}

#[test]
fn one_that_nothing_can_let_go_of_must_be_replaced() {
    #[derive(Snapshot)]
    struct Square {
        hall: Any,
        cells: Grid<Any>,
    }
    let mut world = World::new();
    let hall = building(0, &mut world);
    let cells = Grid::from_fn(2, 1, &mut world, |(x, _), world| building(x as u8, world));
    world.spawn(Square { hall, cells });
    let error = load(&world, |it| it.drop_type("Mill")).unwrap_err().to_string();
    assert!(error.contains("Square.hall: finds nothing where its object was dropped"), "{error}");

    let replace = |cell_too: bool| {
        load(&world, move |it| {
            it.drop_type("Mill");
            it.after(move |_, world| {
                let (square, hall) = (world.single_handle::<Square>().unwrap(), building(1, world));
                world[square].hall = hall;
                if cell_too {
                    let cell = building(1, world);
                    world.with(square, |it, heap| it.cells.set((0, 0), cell, heap));
                }
                Ok(())
            });
        })
    };
    assert!(replace(false).is_err());
    let loaded = replace(true).unwrap();
    assert!(
        loaded.world.verify().is_empty() && !loaded.migrations.iter().any(|it| it.is_warning())
    );
}

#[test]
fn the_next_timer_is_one_that_is_left() {
    #[derive(Snapshot)]
    struct Plans(Timers<Any>);
    for (count, next) in [(1, None), (4, Some(1))] {
        let (mut world, mut timers) = (World::new(), Timers::new());
        for number in 0..count {
            timers.schedule(number.into(), building(number, &mut world), &mut world);
        }
        world.spawn(Plans(timers));
        let world = &mut load(&world, |it| it.drop_type("Mill")).unwrap().world;
        let Plans(mut timers) = world.take(world.single_handle::<Plans>().unwrap()).unwrap();
        assert_eq!(timers.next_due(world), next);
        while let Some(due) = timers.next_due(world) {
            assert!(timers.pop_due(due, world).is_some());
        }
    }
}
