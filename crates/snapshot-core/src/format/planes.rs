//! Byte planes: the first byte of every row, then the second, and so on.
//!
//! Bytes of one field resemble each other far more than neighbouring fields do.

/// Rows are handled this many at a time, so that they stay in the first-level cache.
const BAND: usize = 256;

/// Calls `$function::<WIDTH>` for a narrow table, where a constant width lets loops vectorise.
macro_rules! narrow {
    ($width:expr, $function:ident($from:expr, $to:expr): $($each:literal)*) => {
        match $width {
            1 => return $to.copy_from_slice($from),
            $($each => return $function::<$each>($from, $to),)*
            _ => {}
        }
    };
}

pub(crate) fn split(rows: &[u8], width: usize, planes: &mut [u8]) {
    narrow!(width, split_narrow(rows, planes): 2 3 4 5 6 7);
    let count = rows.len() / width;
    let rest = each_square(count, width, |row, column| {
        let square = load(&rows[row * width + column..], width);
        store(transpose(square), &mut planes[column * count + row..], count);
    });
    for row in rest..count {
        (0..width).for_each(|column| planes[column * count + row] = rows[row * width + column]);
    }
}

pub(crate) fn join(planes: &[u8], width: usize, rows: &mut [u8]) {
    narrow!(width, join_narrow(planes, rows): 2 3 4 5 6 7);
    let count = rows.len() / width;
    let rest = each_square(count, width, |row, column| {
        let square = load(&planes[column * count + row..], count);
        store(transpose(square), &mut rows[row * width + column..], width);
    });
    for row in rest..count {
        (0..width).for_each(|column| rows[row * width + column] = planes[column * count + row]);
    }
}

fn split_narrow<const WIDTH: usize>(rows: &[u8], planes: &mut [u8]) {
    let rows = rows.as_chunks::<WIDTH>().0;
    for (column, plane) in (0..WIDTH).zip(planes.chunks_exact_mut(rows.len())) {
        plane.iter_mut().zip(rows).for_each(|(byte, row)| *byte = row[column]);
    }
}

fn join_narrow<const WIDTH: usize>(planes: &[u8], rows: &mut [u8]) {
    let rows = rows.as_chunks_mut::<WIDTH>().0;
    let count = rows.len();
    let planes: [&[u8]; WIDTH] = std::array::from_fn(|column| &planes[column * count..][..count]);
    for (index, row) in rows.iter_mut().enumerate() {
        *row = std::array::from_fn(|column| planes[column][index]);
    }
}

/// Visits squares of 8 by 8 bytes that cover all but the last few rows, and returns the first of
/// those. The last square of a row may overlap its neighbour.
#[inline]
fn each_square(count: usize, width: usize, mut visit: impl FnMut(usize, usize)) -> usize {
    let end = count / 8 * 8;
    for band in (0..end).step_by(BAND) {
        for column in (0..width).step_by(8).map(|column| column.min(width - 8)) {
            (band..end.min(band + BAND)).step_by(8).for_each(|row| visit(row, column));
        }
    }
    end
}

#[inline(always)]
fn load(bytes: &[u8], stride: usize) -> [u64; 8] {
    std::array::from_fn(|line| u64::from_le_bytes(crate::schema::first(&bytes[line * stride..])))
}

#[inline(always)]
fn store(square: [u64; 8], bytes: &mut [u8], stride: usize) {
    for (line, word) in square.into_iter().enumerate() {
        bytes[line * stride..][..8].copy_from_slice(&word.to_le_bytes());
    }
}

/// Swaps ever larger corners across the diagonal.
#[inline(always)]
fn transpose(mut square: [u64; 8]) -> [u64; 8] {
    for (step, mask) in [(1, 0x00ff_00ff_00ff_00ff), (2, 0x0000_ffff_0000_ffff), (4, 0xffff_ffff)] {
        for line in 0..8 {
            if line & step == 0 {
                let swap = (square[line] >> (8 * step) ^ square[line + step]) & mask;
                square[line] ^= swap << (8 * step);
                square[line + step] ^= swap;
            }
        }
    }
    square
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn planes_hold_the_columns_and_join_again() {
        for (width, count) in (1..20).flat_map(|width| [1, 7, 8, 9, 300].map(|n| (width, n))) {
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
