//! The latest encoded frames.

use std::collections::VecDeque;

use bytes::Bytes;
use sync_protocol::Tick;

use crate::limits::MAX_HISTORY_BYTES;

pub(super) struct History {
    /// The tick before the first frame.
    base: Tick,
    frames: VecDeque<Bytes>,
    bytes: usize,
}

impl History {
    pub(super) fn new(base: Tick) -> Self {
        Self { base, frames: VecDeque::new(), bytes: 0 }
    }

    pub(super) fn newest(&self) -> Tick {
        self.base + self.frames.len() as u64
    }

    /// Whether a world at `tick` can be brought up to date.
    pub(super) fn reaches(&self, tick: Tick) -> bool {
        (self.base..=self.newest()).contains(&tick)
    }

    /// The frames after a tick that the history reaches, oldest first.
    pub(super) fn after(
        &self,
        tick: Tick,
    ) -> impl DoubleEndedIterator<Item = &Bytes> + ExactSizeIterator {
        self.frames.range(tick.since(self.base) as usize..)
    }

    pub(super) fn push(&mut self, frame: Bytes) {
        self.bytes += frame.len();
        self.frames.push_back(frame);
    }

    /// The base that would leave at most `ticks` frames and [`MAX_HISTORY_BYTES`].
    pub(super) fn base_within(&self, ticks: u64) -> Tick {
        let mut bytes = self.bytes;
        let excess = self.frames.iter().take_while(|frame| {
            let over = bytes > MAX_HISTORY_BYTES;
            bytes -= frame.len();
            over
        });
        (self.base + excess.count() as u64).max(self.newest().back(ticks))
    }

    pub(super) fn forget_through(&mut self, base: Tick) {
        let count = base.since(self.base);
        self.bytes -= self.frames.drain(..count as usize).map(|frame| frame.len()).sum::<usize>();
        self.base = self.base + count;
    }
}
