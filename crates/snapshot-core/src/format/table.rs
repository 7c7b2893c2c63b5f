//! Compresses a table: tiles of rows, each stored as byte planes, in pieces.

use zstd::bulk::{Compressor, Decompressor};

use super::planes;
use super::reader::Reader;
use crate::limits::MAX_VALUE_SIZE;
use crate::packed::Damage;

/// A tile has as many rows as fit in this many bytes, so always at least one.
const TILE: usize = MAX_VALUE_SIZE;
/// With this many rows, each plane repays a piece and a code table of its own.
const MIN_PLANE: usize = 1024;
/// Below this, a zstd frame costs more than it saves.
const MIN_FRAME: usize = 32;
const LEVEL: i32 = 1;

const RAW: u8 = 0;
const REPEAT: u8 = 1;
const ZSTD: u8 = 2;

pub(super) struct TableWriter {
    zstd: Compressor<'static>,
    planes: Vec<u8>,
    frame: Vec<u8>,
}

impl TableWriter {
    pub(super) fn new() -> Self {
        let zstd = Compressor::new(LEVEL).expect("the level exists");
        Self { zstd, planes: Vec::new(), frame: Vec::new() }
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
                write_piece(piece, &mut self.zstd, &mut self.frame, out);
            }
        }
    }
}

fn write_piece(piece: &[u8], zstd: &mut Compressor<'_>, frame: &mut Vec<u8>, out: &mut Vec<u8>) {
    let mut start = |method: u8| {
        out.push(method);
        out.extend((piece.len() as u32).to_le_bytes());
    };
    if piece[1..] == piece[..piece.len() - 1] {
        start(REPEAT);
        return out.push(piece[0]);
    }
    if piece.len() >= MIN_FRAME {
        frame.clear();
        frame.reserve(zstd::compress_bound(piece.len()));
        zstd.compress_to_buffer(piece, frame).expect("the buffer has room for any frame");
        if frame.len() + 4 < piece.len() {
            start(ZSTD);
            out.extend((frame.len() as u32).to_le_bytes());
            return out.extend_from_slice(frame);
        }
    }
    start(RAW);
    out.extend_from_slice(piece);
}

#[derive(Default)]
pub(super) struct TableReader {
    zstd: Decompressor<'static>,
    planes: Vec<u8>,
}

impl TableReader {
    /// The table grows as its tiles are read, so a count that nothing backs allocates little.
    pub(super) fn read(
        &mut self,
        reader: &mut Reader<'_>,
        (count, width): (usize, usize),
    ) -> Result<Vec<u8>, Damage> {
        let mut rows = Vec::new();
        while rows.len() < count * width {
            let start = rows.len();
            let len = (count * width - start).min(TILE / width * width);
            let mut rest = scratch(&mut self.planes, len);
            while !rest.is_empty() {
                read_piece(reader, &mut self.zstd, &mut rest)?;
            }
            rows.resize(start + len, 0);
            planes::join(&self.planes[..len], width, &mut rows[start..]);
        }
        Ok(rows)
    }
}

/// Fills the start of `rest`, and takes that off it.
fn read_piece(
    reader: &mut Reader<'_>,
    zstd: &mut Decompressor<'_>,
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
        _ => return Damage::of(format!("a piece is stored by the unknown method {method}")),
    }
    Ok(())
}

fn scratch(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if buffer.len() < len {
        *buffer = vec![0; len];
    }
    &mut buffer[..len]
}
