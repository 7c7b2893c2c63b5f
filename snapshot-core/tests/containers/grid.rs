//! `Grid` against a vector of rows.

use rand::RngExt;
use snapshot_core::{Grid, Snapshot, Text, World};

use crate::against_model;
use crate::support::{below, panic_of, words};

#[derive(Snapshot, Default)]
struct Grids([Grid<Text>; 2]);

type Rows = Vec<Vec<String>>;

fn cell(rows: &mut Rows, (x, y): (i32, i32)) -> Option<&mut String> {
    rows.get_mut(usize::try_from(y).ok()?)?.get_mut(usize::try_from(x).ok()?)
}

#[test]
fn a_grid_behaves_as_rows_of_cells() {
    against_model((6, 300), |Grids(grids), models: &mut [Rows; 2], heap, rng| {
        grids.reverse();
        models.reverse();
        let ([grid, other], [rows, other_rows], word) = (grids, models, words(rng));
        let [at, to] = [(); 2].map(|()| (rng.random_range(-1..9), rng.random_range(-1..9)));
        let inside = cell(rows, at).is_some() && cell(rows, to).is_some();
        match below(12, rng) {
            0 => {
                let (width, height) = (below(9, rng), below(9, rng));
                grid.resize_with(width as u32, height as u32, heap, |_, heap| {
                    Text::new(&word, heap)
                });
                rows.resize(height, Vec::new());
                rows.iter_mut().for_each(|row| row.resize(width, word.clone()));
            }
            1 => (grid.copy_from(other, heap), rows.clone_from(other_rows)).0,
            2 => {
                grid.for_each_mut(heap, |(x, _), text, heap| {
                    if x < 4 {
                        text.clear(heap)
                    }
                });
                rows.iter_mut().flat_map(|row| row.iter_mut().take(4)).for_each(String::clear);
            }
            3 | 4 if inside => {
                grid.view_mut(heap).swap(at, to);
                let first = cell(rows, at).unwrap().clone();
                *cell(rows, at).unwrap() = std::mem::replace(cell(rows, to).unwrap(), first);
            }
            5..8 if inside => {
                (grid.set(at, Text::new(&word, heap), heap), *cell(rows, at).unwrap() = word).0
            }
            _ => assert_eq!(
                grid.with(at, heap, |text, heap| text.push_str(&word, heap)),
                cell(rows, at).map(|text| text.push_str(&word))
            ),
        }
        assert_eq!(grid.iter(heap).count(), rows.iter().flatten().count());
        assert!(grid.iter(heap).all(|(at, text)| text.as_str(heap) == cell(rows, at).unwrap()));
        assert_eq!(grid.get(to, heap).is_some(), cell(rows, to).is_some());
        assert_eq!(
            grid.index_of(to).and_then(|it| grid.position_of(it)),
            cell(rows, to).map(|_| to)
        );
    });
}

#[test]
fn views_index_by_position_and_rollback_undoes_their_writes() {
    #[derive(Snapshot)]
    struct Terrain(Grid<[u8; 3]>);

    let mut world = World::new();
    let grid = Grid::from_fn(100, 50, &mut world, |(x, y), _| [x as u8, y as u8, 0]);
    let level = world.spawn(Terrain(grid));
    let (image, before) = (world.snapshot(), world.checksum());
    world.with(level, |Terrain(grid), heap| {
        let mut view = grid.view_mut(heap);
        (0..50).for_each(|y| view[(42, y)][2] = 1);
        view.row_mut(49).unwrap().fill([9; 3]);
        assert!(view.row_mut(50).is_none() && view.get_mut((100, 0)).is_none());
        let around = Vec::from_iter(view.as_view().neighbours((0, 48)));
        assert_eq!(around, [((0, 47), &[0, 47, 0]), ((1, 48), &[1, 48, 0]), ((0, 49), &[9; 3])]);
        assert_eq!(panic_of(|| view[(-1, 0)]), "(-1, 0) is outside a grid of 100 by 50");
    });
    assert_ne!(world.checksum(), before);
    world.restore(&image);
    assert!(world[level].0.iter(&world).all(|((x, y), cell)| *cell == [x as u8, y as u8, 0]));
}

#[test]
fn a_grid_that_is_too_large_is_refused_before_it_is_made() {
    let world = &mut World::new();
    assert!(Grid::<u8>::try_from_fn(u32::MAX, u32::MAX, world, |_, _| unreachable!()).is_err());
    assert_eq!(Grid::filled(0, 1 << 30, 0_u8, world).iter(world).count(), 0);
}

#[test]
fn a_saved_size_is_checked_and_bounds_the_cells() {
    let heap = &mut World::new();
    let mut bytes = [0; Grid::<u8>::WIDTH];
    Grid::filled(2, 3, 7_u8, heap).pack(&mut bytes);
    let mut resized = |width: u32, height: u32| {
        (width, height).pack(&mut bytes);
        Grid::<u8>::unpack(&bytes)
    };
    assert!(resized(1 << 31, 3).is_err() && resized(2, 1 << 31).is_err());
    assert_eq!(resized(u32::MAX >> 1, u32::MAX >> 1).unwrap().iter(heap).count(), 6);
    let mut low = resized(2, 1).unwrap();
    assert_eq!((low.get((1, 0), heap), low.get((0, 1), heap)), (Some(&7), None));
    assert_eq!(low.view(heap).row(1), None);
    assert_eq!(low.get_mut((0, 1), heap), None);
}
