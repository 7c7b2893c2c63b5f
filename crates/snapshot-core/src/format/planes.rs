//! Byte planes: the first byte of every row, then the second, and so on.
//!
//! Bytes of one field resemble each other far more than neighbouring fields do.

/// Bytes are moved in patches of this many rows and columns, which fill eight vector registers.
const ROWS: usize = 16;
const COLUMNS: usize = 8;
/// Rows are handled this many at a time, so that they stay in the first-level cache.
const BAND: usize = 256;

type Patch = [[u8; ROWS]; COLUMNS];

pub(crate) fn split(rows: &[u8], width: usize, planes: &mut [u8]) {
    if width == 1 {
        return planes.copy_from_slice(rows);
    }
    let count = rows.len() / width;
    let rest = each_patch(count, width, |row, column| {
        let mut patch = [[0; ROWS]; COLUMNS];
        let lines = patch.as_flattened_mut().as_chunks_mut::<COLUMNS>().0;
        for (line, bytes) in lines.iter_mut().enumerate() {
            bytes.copy_from_slice(&rows[(row + line) * width + column..][..COLUMNS]);
        }
        let patch = riffle(riffle(riffle(riffle(patch))));
        for (line, bytes) in patch.iter().enumerate() {
            if line < width {
                planes[(column + line) * count + row..][..ROWS].copy_from_slice(bytes);
            }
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
    let rest = each_patch(count, width, |row, column| {
        let mut patch = [[0; ROWS]; COLUMNS];
        for (line, bytes) in patch.iter_mut().enumerate() {
            bytes.copy_from_slice(&planes[(column + line.min(width - 1)) * count + row..][..ROWS]);
        }
        let patch = riffle(riffle(riffle(patch)));
        // A narrow row spills into the next ones, which are written after it.
        for (line, bytes) in patch.as_flattened().as_chunks::<COLUMNS>().0.iter().enumerate() {
            rows[(row + line) * width + column..][..COLUMNS].copy_from_slice(bytes);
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

/// Visits patches that cover all but the last few rows, and returns the first of those. The last
/// patch of a row may overlap its neighbour, and one of narrow rows reaches into later rows.
#[inline(always)]
fn each_patch(count: usize, width: usize, mut visit: impl FnMut(usize, usize)) -> usize {
    let end = count.saturating_sub((COLUMNS - 1) / width) / ROWS * ROWS;
    for band in (0..end).step_by(BAND) {
        for column in (0..width).step_by(COLUMNS) {
            for row in (band..end.min(band + BAND)).step_by(ROWS) {
                visit(row, column.min(width.saturating_sub(COLUMNS)));
            }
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
