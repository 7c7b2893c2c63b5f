//! Lockstep's jitter buffer: confirmed frames, from arrival in any order until they have been simulated.

use std::collections::BTreeMap;

use bytes::Bytes;
use sync_protocol::{Cause, Reason, Tick};

use crate::limits::MAX_BUFFERED_FRAME_BYTES;

/// What a frame costs beyond its bytes, so that tiny ones are bounded too.
const FRAME_OVERHEAD: usize = 96;

pub(super) struct FrameBuffer {
    frames: BTreeMap<Tick, Bytes>,
    bytes: usize,
    received: Tick,
    newest: Tick,
}

impl FrameBuffer {
    pub(super) fn after(tick: Tick) -> Self {
        Self { frames: BTreeMap::new(), bytes: 0, received: tick, newest: tick }
    }

    /// Every frame up to this tick has arrived.
    pub(super) fn received(&self) -> Tick {
        self.received
    }

    /// The newest tick that the server is known to have confirmed.
    pub(super) fn newest(&self) -> Tick {
        self.newest
    }

    /// An empty frame only tells that its tick is confirmed.
    pub(super) fn insert(&mut self, tick: Tick, frame: &[u8]) -> Result<(), Reason> {
        self.newest = self.newest.max(tick);
        if frame.is_empty() || tick <= self.received || self.frames.contains_key(&tick) {
            return Ok(());
        }
        if self.bytes + cost(frame) > MAX_BUFFERED_FRAME_BYTES {
            let detail = format!("{} ticks of {} bytes are waiting", self.frames.len(), self.bytes);
            return Err(Reason::new(Cause::TooSlow, detail));
        }
        self.bytes += cost(frame);
        // A slice would keep its whole packet or message alive, uncounted.
        self.frames.insert(tick, Bytes::copy_from_slice(frame));
        while self.received < Tick::MAX && self.frames.contains_key(&(self.received + 1)) {
            self.received = self.received + 1;
        }
        Ok(())
    }

    /// The frames that follow `tick` without a gap.
    pub(super) fn following(&self, tick: Tick) -> impl Iterator<Item = &Bytes> {
        (1..=self.received.since(tick)).map_while(move |ahead| self.frames.get(&(tick + ahead)))
    }

    pub(super) fn forget_through(&mut self, tick: Tick) {
        let tick = tick.min(self.received);
        while let Some(entry) = self.frames.first_entry().filter(|entry| *entry.key() <= tick) {
            self.bytes -= cost(&entry.remove());
        }
    }
}

fn cost(frame: &[u8]) -> usize {
    frame.len() + FRAME_OVERHEAD
}
