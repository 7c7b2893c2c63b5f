//! Byte planes: the first byte of every row, then the second, and so on.
//!
//! Bytes of one field resemble each other far more than neighbouring fields do.

/// Bytes are moved in patches of this many rows and columns, which fill eight vector registers.
const ROWS: usize = 16;
const COLUMNS: usize = 8;
/// Rows are handled this many at a time, so that they stay in the first-level cache.
const BAND: usize = 256;

type Patch = [[u8; ROWS]; COLUMNS];

/// A strip is a band's patches for some columns. Turning them apart from moving their rows keeps
/// bounds checks out of the vector code.
const EMPTY_STRIP: [Patch; BAND / ROWS] = [[[0; ROWS]; COLUMNS]; _];

#[inline(always)]
fn lines(strip: &mut [Patch]) -> &mut [[u8; COLUMNS]] {
    strip.as_flattened_mut().as_flattened_mut().as_chunks_mut().0
}

pub(crate) fn split(rows: &[u8], width: usize, planes: &mut [u8]) {
    if width == 1 {
        return planes.copy_from_slice(rows);
    }
    let count = rows.len() / width;
    let mut strip = EMPTY_STRIP;
    let rest = each_strip(count, width, |row, len, column| {
        let strip = &mut strip[..len / ROWS];
        let mut from = &rows[row * width + column..];
        for line in lines(strip) {
            line.copy_from_slice(&from[..COLUMNS]);
            from = from.get(width..).unwrap_or_default();
        }
        strip.iter_mut().for_each(|patch| *patch = riffle(riffle(riffle(riffle(*patch)))));
        for line in 0..COLUMNS.min(width) {
            let plane = planes[(column + line) * count + row..][..len].as_chunks_mut().0;
            plane.iter_mut().zip(&*strip).for_each(|(bytes, patch)| *bytes = patch[line]);
        }
    });
    for row in rest..count {
        (0..width).for_each(|column| planes[column * count + row] = rows[row * width + column]);
    }
}

pub(crate) fn join(planes: &[u8], width: usize, rows: &mut [u8]) {
    match width {
        1 => return rows.copy_from_slice(planes),
        2 => return join_narrow::<2>(planes, rows),
        4 => return join_narrow::<4>(planes, rows),
        _ => {}
    }
    let count = rows.len() / width;
    let mut strip = EMPTY_STRIP;
    let rest = each_strip(count, width, |row, len, column| {
        let strip = &mut strip[..len / ROWS];
        let planes: [&[[u8; ROWS]]; COLUMNS] = std::array::from_fn(|line| {
            let plane = &planes[(column + line.min(width - 1)) * count + row..];
            &plane.as_chunks().0[..strip.len()]
        });
        for (index, patch) in strip.iter_mut().enumerate() {
            *patch = riffle(riffle(riffle(planes.map(|plane| plane[index]))));
        }
        let (to, mut start) = (&mut rows[row * width + column..], 0);
        let last = to.len().checked_sub(COLUMNS).expect("the strip lies within the rows");
        // A narrow row spills into the next ones, which are written after it.
        for line in lines(strip) {
            // One bounds check here replaces the two that slicing would make.
            assert!(start <= last);
            to[start..start + COLUMNS].copy_from_slice(line);
            start += width;
        }
    });
    for row in rest..count {
        (0..width).for_each(|column| rows[row * width + column] = planes[column * count + row]);
    }
}

/// Patches would be mostly empty at these widths, and the compiler vectorises this by itself.
fn join_narrow<const WIDTH: usize>(planes: &[u8], rows: &mut [u8]) {
    let rows = rows.as_chunks_mut::<WIDTH>().0;
    let count = rows.len();
    let planes: [&[u8]; WIDTH] = std::array::from_fn(|column| &planes[column * count..][..count]);
    for (index, row) in rows.iter_mut().enumerate() {
        *row = std::array::from_fn(|column| planes[column][index]);
    }
}

/// Visits strips, by their first row, their number of rows and their first column. They cover all
/// but the last few rows, the first of which is returned. The last strip of a band may overlap its
/// neighbour, and one of narrow rows reaches into later rows.
#[inline(always)]
fn each_strip(count: usize, width: usize, mut visit: impl FnMut(usize, usize, usize)) -> usize {
    let end = count.saturating_sub((COLUMNS - 1) / width) / ROWS * ROWS;
    for band in (0..end).step_by(BAND) {
        for column in (0..width).step_by(COLUMNS) {
            visit(band, BAND.min(end - band), column.min(width.saturating_sub(COLUMNS)));
        }
    }
    end
}

/// Interleaves the two halves of a patch, which rotates the bits of each byte's position by one.
/// Three of these turn columns into rows, and four turn rows into columns.
#[inline(always)]
fn riffle(patch: Patch) -> Patch {
    let mut out = [[0; ROWS]; COLUMNS];
    let (first, second) = patch.as_flattened().split_at(ROWS * COLUMNS / 2);
    let pairs = out.as_flattened_mut().as_chunks_mut::<2>().0;
    for ((pair, a), b) in pairs.iter_mut().zip(first).zip(second) {
        *pair = [*a, *b];
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn planes_hold_the_columns_and_join_again() {
        for (width, count) in (1..20).flat_map(|width| [1, 15, 16, 17, 19, 300].map(|n| (width, n)))
        {
            let rows: Vec<u8> = (0..width * count).map(|at| (at * at / 3 + at) as u8).collect();
            let (mut planes, mut joined) = (vec![0; rows.len()], vec![0; rows.len()]);
            split(&rows, width, &mut planes);
            let columns = (0..width).flat_map(|column| rows[column..].iter().step_by(width));
            assert!(planes.iter().eq(columns), "{count} rows of {width}");
            join(&planes, width, &mut joined);
            assert_eq!(joined, rows);
        }
    }
}
