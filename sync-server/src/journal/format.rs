//! The bytes of a checkpoint's state and of a log record. Only this module knows about bincode.
//!
//! Each is a value followed by its XXH3 hash. The store's schema version covers their layout.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use snapshot_core::Checksum;
use sync_protocol::wire::{Epoch, Frame, FrameInput};
use sync_protocol::{PlayerId, Tick};
use twox_hash::XxHash3_64;

use crate::limits::MAX_RECORD_BYTES;
use crate::room::Roster;

/// All of a checkpoint but its world.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub(super) version: String,
    pub(super) data_hash: u64,
    pub(super) tick: Tick,
    /// Each playing player's input at that tick, and whether it was late.
    pub(super) inputs: Vec<(PlayerId, Vec<u8>, bool)>,
    pub(super) checksum: Checksum,
    pub(super) roster: Roster,
    /// If no tick followed: the room's epoch, and the one fence under which it may go on.
    pub(super) handover: Option<(Epoch, u64)>,
}

/// The frames since the entry before, each with the checksum after it, and the seats after them.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) after: Tick,
    pub(super) frames: Vec<(Vec<u8>, Checksum)>,
    pub(super) roster: Roster,
}

impl State {
    pub(super) fn frame(&self) -> Frame {
        let input = |&(player, ref bytes, late): &(_, Vec<u8>, _)| FrameInput {
            player,
            bytes: bytes.clone().into(),
            late,
        };
        let inputs = self.inputs.iter().map(input).collect();
        Frame { tick: self.tick, inputs, ..Frame::default() }
    }
}

fn settings() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<MAX_RECORD_BYTES>()
}

pub(super) fn encode(value: &impl Serialize) -> Bytes {
    let encoded = bincode::serde::encode_to_vec(value, settings());
    let mut bytes = encoded.expect("the journal's own types always encode");
    bytes.extend(XxHash3_64::oneshot(&bytes).to_le_bytes());
    bytes.into()
}

/// Nothing if the bytes are damaged.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (body, hash) = bytes.split_last_chunk()?;
    if XxHash3_64::oneshot(body).to_le_bytes() != *hash {
        return None;
    }
    let (value, read) = bincode::serde::decode_from_slice(body, settings()).ok()?;
    (read == body.len()).then_some(value)
}
