//! The peers' interest management: a dense grid that is told which units moved.

use crate::zone::{MARGIN, RADIUS, Zone};

const CELL: f32 = (RADIUS + MARGIN) / 2.0;

pub struct Grid {
    columns: usize,
    cells: Vec<Vec<([f32; 2], u32)>>,
    /// By unit, its cell and its place there.
    places: Vec<(u32, u32)>,
    /// A unit's number, and in the lowest bit whether it is only within the margin.
    found: Vec<u32>,
}

impl Grid {
    pub fn new(zone: &Zone) -> Self {
        let columns = (zone.side / CELL) as usize + 1;
        let cells = vec![Vec::new(); columns * columns];
        let mut grid = Self { columns, cells, places: Vec::new(), found: Vec::new() };
        for (number, unit) in (0..).zip(&zone.units) {
            let place = grid.push(number, unit.position);
            grid.places.push(place);
        }
        grid
    }

    fn column(&self, coordinate: f32) -> usize {
        ((coordinate * (1.0 / CELL)) as usize).min(self.columns - 1)
    }

    fn cell(&self, [x, y]: [f32; 2]) -> usize {
        self.column(y) * self.columns + self.column(x)
    }

    fn push(&mut self, number: u32, position: [f32; 2]) -> (u32, u32) {
        let cell = self.cell(position);
        self.cells[cell].push((position, number));
        (cell as u32, self.cells[cell].len() as u32 - 1)
    }

    pub fn update(&mut self, zone: &Zone) {
        for &number in &zone.changed {
            let (position, (cell, at)) = (zone.units[number].position, self.places[number]);
            let (stays, items) =
                (self.cell(position) == cell as usize, &mut self.cells[cell as usize]);
            if stays {
                items[at as usize].0 = position;
                continue;
            }
            items.swap_remove(at as usize);
            if let Some(&(_, moved)) = items.get(at as usize) {
                self.places[moved as usize].1 = at;
            }
            self.places[number] = self.push(number as u32, position);
        }
    }

    /// The units in sight from `centre`, in order. `before` is what was in sight, in order.
    pub fn visible(
        &mut self,
        centre: [f32; 2],
        before: impl Iterator<Item = u32>,
    ) -> impl Iterator<Item = u32> {
        const REACH: f32 = RADIUS + MARGIN;
        let [xs, ys] = centre.map(|it| self.column(it - REACH)..=self.column(it + REACH));
        self.found.clear();
        for items in ys.flat_map(|y| &self.cells[y * self.columns..][xs.clone()]) {
            let mut len = self.found.len();
            self.found.resize(len + items.len(), 0);
            for &([x, y], number) in items {
                let squared = (x - centre[0]) * (x - centre[0]) + (y - centre[1]) * (y - centre[1]);
                self.found[len] = number << 1 | u32::from(squared > RADIUS * RADIUS);
                len += usize::from(squared <= REACH * REACH);
            }
            self.found.truncate(len);
        }
        self.found.sort_unstable();
        let mut before = before.peekable();
        self.found.iter().filter_map(move |&found| {
            let number = found >> 1;
            let was_visible = || {
                while before.next_if(|&it| it < number).is_some() {}
                before.peek() == Some(&number)
            };
            (found & 1 == 0 || { was_visible }()).then_some(number)
        })
    }
}
