//! What a server sends under state sync. None of it holds another client's input or command.

use bytes::Bytes;

use super::Stamp;
use super::codec::{Reader, put_number};
use crate::base::{Tick, WireError};
use crate::limits::{
    MAX_DATAGRAM_BYTES, MAX_DATAGRAMS_PER_DELTA, MAX_DELTA_BYTES, MAX_FRAME_BYTES,
};

/// In the top bits of the first byte, which tell the kinds of datagram apart.
const KIND: u8 = 0x20;
const HAS_ECHO: u8 = 1;
const SEATED: u8 = 2;
const HAS_PART: u8 = 4;

/// A delta between two states of a client's view, or a piece of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeltaPart {
    /// The tick of the state that the delta starts from, which is before that of its result.
    pub base: Tick,
    /// Which piece this is, from zero.
    pub index: u8,
    /// How many pieces there are.
    pub count: u8,
    /// The piece.
    pub bytes: Bytes,
}

impl DeltaPart {
    /// The most bytes of a piece in a datagram.
    pub const DATAGRAM_SPACE: usize = MAX_DATAGRAM_BYTES - 22;

    /// The most bytes of a piece in a message.
    pub const MESSAGE_SPACE: usize = MAX_FRAME_BYTES / 2;

    /// Cuts a delta of at most 255 times `space` bytes into pieces.
    pub fn split(base: Tick, delta: &Bytes, space: usize) -> impl Iterator<Item = Self> {
        let count = u8::try_from(delta.len().div_ceil(space)).expect("the delta is within bounds");
        let pieces = (0..count).zip(delta.chunks(space));
        pieces.map(move |(index, piece)| Self { base, index, count, bytes: delta.slice_ref(piece) })
    }

    pub(super) fn put(&self, tick: Tick, out: &mut Vec<u8>) {
        put_number(out, tick.since(self.base));
        out.extend([self.index, self.count]);
        out.extend_from_slice(&self.bytes);
    }

    pub(super) fn read_from_message(tick: Tick, reader: Reader) -> Result<Self, WireError> {
        Self::read(tick, reader, MAX_DELTA_BYTES / Self::MESSAGE_SPACE, Self::MESSAGE_SPACE)
    }

    fn read(tick: Tick, mut reader: Reader, most: usize, space: usize) -> Result<Self, WireError> {
        let (age, index, count) = (reader.number()?, reader.byte()?, reader.byte()?);
        if age == 0 || age > tick.get() {
            return Err(WireError::Invalid("base of a delta"));
        }
        if index >= count || usize::from(count) > most || reader.is_empty() {
            return Err(WireError::Invalid("piece of a delta"));
        }
        WireError::check_size("a piece of a delta", reader.0.len() as u64, space)?;
        Ok(Self { base: tick.back(age), index, count, bytes: reader.0 })
    }
}

/// The room's clock, and perhaps a piece of the state at that tick. It also acknowledges the inputs
/// up to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateDatagram {
    /// The tick that was just confirmed.
    pub tick: Tick,
    /// When, by the client's clock, an input had to leave to arrive just in time for `tick`.
    pub echo: Option<Stamp>,
    /// Whether the client's player took part in that tick.
    pub seated: bool,
    /// How many of its inputs were late on this connection. It wraps around.
    pub late_inputs: u8,
    /// A piece of the delta that leads to `tick`.
    pub part: Option<DeltaPart>,
}

impl StateDatagram {
    /// The bytes to send.
    pub fn encode(&self) -> Bytes {
        let flag = |set: bool, flag: u8| if set { flag } else { 0 };
        let flags = flag(self.echo.is_some(), HAS_ECHO)
            | flag(self.seated, SEATED)
            | flag(self.part.is_some(), HAS_PART);
        let mut out = Vec::with_capacity(32 + self.part.as_ref().map_or(0, |it| it.bytes.len()));
        out.push(KIND | flags);
        put_number(&mut out, self.tick.get());
        out.extend(self.echo.iter().flat_map(|stamp| stamp.0.to_le_bytes()));
        out.push(self.late_inputs);
        if let Some(part) = &self.part {
            part.put(self.tick, &mut out);
        }
        out.into()
    }

    /// Reads what a server sent.
    pub fn decode(bytes: Bytes) -> Result<Self, WireError> {
        let mut reader = Reader(bytes);
        let flags = reader.flags(KIND | HAS_ECHO | SEATED | HAS_PART)?;
        if flags & KIND == 0 {
            return Err(WireError::Invalid("kind of datagram"));
        }
        let tick = reader.tick()?;
        let echo = (flags & HAS_ECHO != 0).then(|| reader.u16().map(Stamp)).transpose()?;
        let late_inputs = reader.byte()?;
        let (most, space) = (MAX_DATAGRAMS_PER_DELTA, DeltaPart::DATAGRAM_SPACE);
        let part = match flags & HAS_PART {
            0 => reader.finish().map(|()| None)?,
            _ => Some(DeltaPart::read(tick, reader, most, space)?),
        };
        Ok(Self { tick, echo, seated: flags & SEATED != 0, late_inputs, part })
    }
}
