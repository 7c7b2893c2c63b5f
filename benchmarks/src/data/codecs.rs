//! The serializers that the engine is raced against, each keeping its buffers between calls.

use rkyv::rancor::Failure;
use rkyv::ser::allocator::Arena;
use rkyv::util::AlignedVec;

use super::rich::StdUnit;
use crate::race::Clock;

/// The state that the peers encode.
pub type Units = Vec<StdUnit>;

/// A serializer.
pub trait Codec {
    /// The name of its crate.
    fn name(&self) -> &'static str;

    /// Encodes into a buffer of its own.
    fn encode(&mut self, units: &Units) -> &[u8];

    /// Decodes bytes that nobody vouches for. They must be aligned to 16 bytes.
    fn decode(&mut self, bytes: &[u8]) -> Units;

    /// Times replacing `units` with bytes that this process wrote.
    fn restore(&mut self, bytes: &[u8], units: &mut Units, clock: &mut Clock) {
        clock.time(|| *units = self.decode(bytes));
    }
}

/// One of each.
pub fn codecs() -> [Box<dyn Codec>; 3] {
    [Box::<Bitcode>::default(), Box::<Rkyv>::default(), Box::<Bincode>::default()]
}

/// A copy of `bytes` that every codec can decode.
pub fn aligned(bytes: &[u8]) -> AlignedVec {
    let mut copy = AlignedVec::new();
    copy.extend_from_slice(bytes);
    copy
}

const OWN: &str = "a codec reads what it writes";

#[derive(Default)]
struct Bitcode(bitcode::Buffer);

impl Codec for Bitcode {
    fn name(&self) -> &'static str {
        "bitcode"
    }

    fn encode(&mut self, units: &Units) -> &[u8] {
        self.0.encode(units)
    }

    fn decode(&mut self, bytes: &[u8]) -> Units {
        self.0.decode(bytes).expect(OWN)
    }
}

#[derive(Default)]
struct Rkyv {
    bytes: AlignedVec,
    scratch: Arena,
}

impl Codec for Rkyv {
    fn name(&self) -> &'static str {
        "rkyv"
    }

    fn encode(&mut self, units: &Units) -> &[u8] {
        self.bytes.clear();
        let (out, scratch) = (&mut self.bytes, self.scratch.acquire());
        rkyv::api::high::to_bytes_in_with_alloc::<_, _, Failure>(units, out, scratch).expect(OWN)
    }

    fn decode(&mut self, bytes: &[u8]) -> Units {
        rkyv::from_bytes::<Units, Failure>(bytes).expect(OWN)
    }

    /// A game may skip validation for its own bytes, so that is not timed.
    fn restore(&mut self, bytes: &[u8], units: &mut Units, clock: &mut Clock) {
        let archived = rkyv::access::<rkyv::Archived<Units>, Failure>(bytes).expect(OWN);
        clock.time(|| *units = rkyv::deserialize::<Units, Failure>(archived).expect(OWN));
    }
}

/// With its own derive and fixed-width numbers, which is its fastest setting.
#[derive(Default)]
struct Bincode(Vec<u8>);

impl Codec for Bincode {
    fn name(&self) -> &'static str {
        "bincode"
    }

    fn encode(&mut self, units: &Units) -> &[u8] {
        loop {
            match bincode::encode_into_slice(units, &mut self.0, bincode::config::legacy()) {
                Ok(len) => return &self.0[..len],
                Err(_) => self.0.resize(2 * self.0.len() + 1024, 0),
            }
        }
    }

    fn decode(&mut self, bytes: &[u8]) -> Units {
        bincode::decode_from_slice(bytes, bincode::config::legacy()).expect(OWN).0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_codec_reads_what_it_writes() {
        let units = Units::from_iter(crate::data::rich::std_units(100));
        for mut codec in codecs() {
            let (bytes, mut restored) = (aligned(codec.encode(&units)), Units::new());
            assert_eq!(codec.decode(&bytes), units);
            codec.restore(&bytes, &mut restored, &mut Clock::default());
            assert_eq!(restored, units);
        }
    }
}
