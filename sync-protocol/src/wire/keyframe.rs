//! A whole world with the frame that produced it: where a joiner or a replay starts.

use bytes::Bytes;
use snapshot_core::{Checksum, LoadError, Loader, World};

use super::Frame;
use super::codec::Reader;
use crate::base::WireError;
use crate::limits::MAX_RECORDED_FRAME_BYTES;

/// A decoded snapshot whose checksum has been verified.
#[derive(Debug)]
pub struct Keyframe {
    /// The tick and its inputs, against which the next frame is decoded.
    pub frame: Frame,
    /// The world at that tick.
    pub world: World,
}

/// Why a snapshot cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyframeError {
    /// What precedes the world is damaged.
    #[error(transparent)]
    Wire(#[from] WireError),
    /// The world is damaged, too large, or has types that this build lacks.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The world loads, but not as the one that was sent.
    #[error("the world has checksum {found}, not the announced {announced}")]
    #[non_exhaustive]
    Checksum {
        /// The sender's checksum.
        announced: Checksum,
        /// The checksum after loading.
        found: Checksum,
    },
}

impl Keyframe {
    /// Packs and compresses a world. This takes time in proportion to the world's size.
    pub fn encode(frame: &Frame, checksum: Checksum, world: &World) -> Bytes {
        let mut out = Vec::new();
        frame.put_base(&mut out);
        out.extend(checksum.to_bits().to_le_bytes());
        out.extend(world.to_bytes());
        out.into()
    }

    /// The most bytes that encode a world of at most `size_limit` packed bytes, even one that
    /// does not compress.
    pub fn max_encoded_bytes(size_limit: u64) -> u64 {
        let around = snapshot_core::limits::MAX_SCHEMA_BYTES + MAX_RECORDED_FRAME_BYTES;
        size_limit.saturating_add(size_limit / 64).saturating_add(around as u64)
    }

    /// Loads a world of at most `size_limit` packed bytes.
    pub fn decode(bytes: Bytes, size_limit: u64) -> Result<Self, KeyframeError> {
        let mut reader = Reader(bytes);
        let frame = Frame::read_base(&mut reader)?;
        let announced = Checksum::from_bits(reader.u64()?);
        let mut world = Loader::new().size_limit(size_limit).load_bytes(&reader.0)?.world;
        match world.checksum() {
            found if found == announced => Ok(Self { frame, world }),
            found => Err(KeyframeError::Checksum { announced, found }),
        }
    }
}
