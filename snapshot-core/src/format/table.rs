//! Compresses a table: tiles of rows, each stored as byte planes, in pieces.

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::CParameter;

use super::narrow::Narrowing;
use super::planes;
use super::reader::Reader;
use crate::limits::MAX_VALUE_SIZE;
use crate::packed::Damage;
use crate::slices::Meter;

/// A tile has as many rows as fit in this many bytes, so always at least one.
const TILE: usize = MAX_VALUE_SIZE;
/// With this many rows, each plane repays a piece and a code table of its own.
const MIN_PLANE: usize = 1024;
/// Below this, a zstd frame costs more than it saves.
const MIN_FRAME: usize = 32;
const LEVEL: i32 = 1;
/// In a plane, shorter matches are chance: they take time and save nothing.
const MIN_MATCH: u32 = 7;

const RAW: u8 = 0;
const REPEAT: u8 = 1;
const ZSTD: u8 = 2;
/// The least byte and the bits for each, then the narrowed bytes as a piece by another method.
const NARROW: u8 = 3;

pub(super) struct TableWriter {
    frames: FrameWriter,
    planes: Vec<u8>,
    narrowed: Vec<u8>,
}

impl TableWriter {
    pub(super) fn new() -> Self {
        let mut zstd = Compressor::new(LEVEL).expect("the level exists");
        zstd.set_parameter(CParameter::MinMatch(MIN_MATCH)).expect("zstd allows this length");
        let frames = FrameWriter { zstd, frame: Vec::new() };
        Self { frames, planes: Vec::new(), narrowed: Vec::new() }
    }

    pub(super) fn write(&mut self, rows: &[u8], width: usize, out: &mut Vec<u8>) {
        if rows.is_empty() {
            return;
        }
        for tile in rows.chunks(TILE / width * width) {
            let planes = scratch(&mut self.planes, tile.len());
            planes::split(tile, width, planes);
            let count = tile.len() / width;
            for piece in planes.chunks(if count >= MIN_PLANE { count } else { tile.len() }) {
                write_piece(piece, &mut self.frames, &mut self.narrowed, out);
            }
        }
    }
}

fn start_piece(method: u8, piece: &[u8], out: &mut Vec<u8>) {
    out.push(method);
    out.extend((piece.len() as u32).to_le_bytes());
}

fn write_piece(piece: &[u8], frames: &mut FrameWriter, narrowed: &mut Vec<u8>, out: &mut Vec<u8>) {
    let bounds = |(least, most): (u8, u8), byte: &u8| (least.min(*byte), most.max(*byte));
    let (least, most) = piece.iter().fold((u8::MAX, 0), bounds);
    match Narrowing::holding(least, most) {
        _ if least == most => {
            start_piece(REPEAT, piece, out);
            out.push(least);
        }
        Some(narrowing) if piece.len() >= MIN_PLANE => {
            let narrowed = scratch(narrowed, narrowing.narrowed_len(piece.len()));
            narrowing.narrow(piece, narrowed);
            start_piece(NARROW, piece, out);
            out.extend([narrowing.least, narrowing.bits()]);
            frames.write(narrowed, out);
        }
        _ => frames.write(piece, out),
    }
}

struct FrameWriter {
    zstd: Compressor<'static>,
    frame: Vec<u8>,
}

impl FrameWriter {
    /// Writes a piece as a zstd frame, or raw if that is no larger.
    fn write(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        let Self { zstd, frame } = self;
        if piece.len() >= MIN_FRAME {
            frame.clear();
            frame.reserve(zstd::compress_bound(piece.len()));
            zstd.compress_to_buffer(piece, frame).expect("the buffer has room for any frame");
            if frame.len() + 4 < piece.len() {
                start_piece(ZSTD, piece, out);
                out.extend((frame.len() as u32).to_le_bytes());
                return out.extend_from_slice(frame);
            }
        }
        start_piece(RAW, piece, out);
        out.extend_from_slice(piece);
    }
}

#[derive(Default)]
pub(super) struct TableReader {
    zstd: Decompressor<'static>,
    planes: Vec<u8>,
    narrowed: Vec<u8>,
}

impl TableReader {
    /// Makes room for the largest tile of these tables at once.
    pub(super) fn reserve(&mut self, shapes: &[(usize, usize)]) {
        let sizes = shapes.iter().map(|(count, width)| count.saturating_mul(*width).min(TILE));
        self.planes.reserve(sizes.max().unwrap_or(0));
    }

    /// The table is written as its tiles are read, so a count that nothing backs uses little memory.
    pub(super) async fn read(
        &mut self,
        reader: &mut Reader<'_>,
        (count, width): (usize, usize),
        meter: &Meter,
    ) -> Result<Vec<u8>, Damage> {
        let mut rows = Vec::new();
        while rows.len() < count * width {
            let start = rows.len();
            let len = (count * width - start).min(TILE / width * width);
            let mut rest = scratch(&mut self.planes, len);
            while !rest.is_empty() {
                read_piece(reader, &mut self.zstd, Some(&mut self.narrowed), &mut rest)?;
            }
            if start == 0 {
                // Growing later could copy most of the table within one slice. If this is refused,
                // the count may still turn out to be false.
                _ = rows.try_reserve_exact(count * width);
            }
            rows.resize(start + len, 0);
            planes::join(&self.planes[..len], width, &mut rows[start..]);
            meter.spend(len).await;
        }
        Ok(rows)
    }
}

/// Fills the start of `rest`, and takes that off it. Only with a buffer may it be narrowed.
fn read_piece(
    reader: &mut Reader<'_>,
    zstd: &mut Decompressor<'_>,
    narrowed: Option<&mut Vec<u8>>,
    rest: &mut &mut [u8],
) -> Result<(), Damage> {
    let (method, len) = (reader.u8()?, reader.u32()? as usize);
    let Some(piece) = rest.split_off_mut(..len).filter(|_| len > 0) else {
        return Damage::of("a piece of a table has an impossible length");
    };
    match method {
        RAW => piece.copy_from_slice(reader.bytes(len)?),
        REPEAT => piece.fill(reader.u8()?),
        ZSTD => {
            let stored = reader.u32()? as usize;
            match zstd.decompress_to_buffer(reader.bytes(stored)?, piece) {
                Ok(written) if written == len => {}
                Ok(_) => return Damage::of("a compressed piece is shorter than it claims"),
                Err(error) => return Damage::of(format!("a piece does not decompress: {error}")),
            }
        }
        NARROW => {
            let narrowing = Narrowing::new(reader.u8()?, reader.u8()?);
            let Some((narrowing, buffer)) = narrowing.zip(narrowed) else {
                return Damage::of("a piece is narrowed twice, or to an impossible width");
            };
            let narrowed = scratch(buffer, narrowing.narrowed_len(len));
            let mut unfilled = &mut *narrowed;
            read_piece(reader, zstd, None, &mut unfilled)?;
            if !unfilled.is_empty() {
                return Damage::of("a narrowed piece is shorter than it claims");
            }
            narrowing.widen(narrowed, piece);
        }
        _ => return Damage::of(format!("a piece is stored by the unknown method {method}")),
    }
    Ok(())
}

fn scratch(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if buffer.len() < len {
        buffer.resize(len, 0);
    }
    &mut buffer[..len]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slices::at_once;

    fn read(bytes: &[u8], shape: (usize, usize)) -> Result<Vec<u8>, Damage> {
        let reader = &mut Reader::new("the table", bytes);
        at_once(async |meter| TableReader::default().read(reader, shape, meter).await)
    }

    /// Its planes are constant, narrow with and without repeats, and wide.
    fn table(count: u32) -> (Vec<u8>, Vec<u8>) {
        let noise = |row: u32| (row.wrapping_mul(row).wrapping_mul(0x9e37_79b9) >> 24) as u8;
        let row = |row| [7, (row / 500 % 2) as u8, 200 + noise(row) % 16, row as u8, noise(row)];
        let (rows, mut bytes) = (Vec::from_iter((0..count).flat_map(row)), Vec::new());
        TableWriter::new().write(&rows, 5, &mut bytes);
        (rows, bytes)
    }

    #[test]
    fn tables_come_back_by_every_method() {
        for count in [1, 30, 1_023, 1_024, 1_029, 300_000] {
            let (rows, bytes) = table(count);
            assert!(read(&bytes, (count as usize, 5)).unwrap() == rows, "{count} rows");
        }
    }

    #[test]
    fn an_altered_table_is_an_error_or_has_its_shape() {
        let (rows, mut bytes) = table(1_029);
        for (at, flip) in (0..bytes.len()).flat_map(|at| [1, 3, 0x80].map(|flip| (at, flip))) {
            bytes[at] ^= flip;
            assert!(read(&bytes, (1_029, 5)).map_or(true, |read| read.len() == rows.len()));
            bytes[at] ^= flip;
        }
    }

    #[test]
    fn a_narrowed_piece_holds_one_whole_plain_piece() {
        let narrowed = |bits, inner: &[u8]| [&[NARROW, 16, 0, 0, 0, 5, bits], inner].concat();
        let cause = |bytes: Vec<u8>| read(&bytes, (16, 1)).unwrap_err().0;
        assert_eq!(read(&narrowed(1, &[REPEAT, 2, 0, 0, 0, 0xff]), (16, 1)).unwrap(), [6; 16]);
        assert!(cause(narrowed(3, &[REPEAT, 6, 0, 0, 0, 0])).contains("impossible width"));
        assert!(cause(narrowed(1, &[REPEAT, 1, 0, 0, 0, 0])).contains("shorter"));
        assert!(cause(narrowed(1, &[NARROW, 2, 0, 0, 0, 0, 1])).contains("twice"));
    }
}
