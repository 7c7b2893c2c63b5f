//! Deltas, from the arrival of their pieces in any order until they have been applied.

use std::collections::BTreeMap;

use sync_protocol::wire::DeltaPart;
use sync_protocol::{Cause, Reason, Tick};
use web_time::Instant;

use crate::limits::{MAX_WAITING_DELTA_BYTES, MAX_WAITING_DELTAS};

pub(super) struct Delta {
    pub(super) baseline: Tick,
    /// It came as messages, so the server counts on it as a baseline.
    pub(super) reliable: bool,
    /// When its last piece came.
    pub(super) arrived: Instant,
    /// An empty piece has not come yet.
    pieces: Vec<Vec<u8>>,
}

impl Delta {
    pub(super) fn bytes(&self) -> Vec<u8> {
        self.pieces.concat()
    }

    fn len(&self) -> usize {
        self.pieces.iter().map(Vec::len).sum()
    }

    fn is_whole(&self) -> bool {
        self.pieces.iter().all(|piece| !piece.is_empty())
    }
}

/// By the tick of their result.
#[derive(Default)]
pub(super) struct Deltas {
    waiting: BTreeMap<Tick, Delta>,
    bytes: usize,
}

impl Deltas {
    pub(super) fn insert(
        &mut self,
        tick: Tick,
        part: &DeltaPart,
        reliable: bool,
        arrived: Instant,
    ) -> Result<(), Reason> {
        let (baseline, count) = (part.base, usize::from(part.count));
        let new = || Delta { baseline, reliable, arrived, pieces: vec![Vec::new(); count] };
        let delta = self.waiting.entry(tick).or_insert_with(new);
        // When no tick may follow, the server repeats a delta from datagrams as messages.
        if delta.reliable && !reliable {
            return Ok(());
        } else if reliable && !delta.reliable {
            self.bytes -= std::mem::replace(delta, new()).len();
        }
        if (delta.baseline, delta.pieces.len()) != (baseline, count) {
            return Err(Reason::new(Cause::Violation, format!("two deltas for tick {tick}")));
        }
        let piece = &mut delta.pieces[usize::from(part.index)];
        if piece.is_empty() {
            (*piece, delta.arrived) = (part.bytes.to_vec(), arrived);
            self.bytes += part.bytes.len();
        }
        while self.waiting.len() > MAX_WAITING_DELTAS || self.bytes > MAX_WAITING_DELTA_BYTES {
            let Some((&stale, _)) = self.waiting.iter().find(|(_, delta)| !delta.reliable) else {
                return Err(Reason::new(Cause::Flood, "too many deltas are waiting"));
            };
            self.take(stale);
        }
        Ok(())
    }

    /// The tick, the baseline and the reliability of each that has all its pieces, oldest first.
    pub(super) fn whole(&self) -> Vec<(Tick, Tick, bool)> {
        let whole = self.waiting.iter().filter(|(_, delta)| delta.is_whole());
        whole.map(|(&tick, delta)| (tick, delta.baseline, delta.reliable)).collect()
    }

    pub(super) fn take(&mut self, tick: Tick) -> Option<Delta> {
        self.waiting.remove(&tick).inspect(|delta| self.bytes -= delta.len())
    }

    pub(super) fn forget_through(&mut self, tick: Tick) {
        while let Some(entry) = self.waiting.first_entry().filter(|entry| *entry.key() <= tick) {
            self.bytes -= entry.remove().len();
        }
    }
}
