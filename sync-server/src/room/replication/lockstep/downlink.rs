//! Which frames go to one client, and whether in datagrams or as messages.
//!
//! Repeating every unacknowledged frame in every datagram costs a round trip's worth of frames per
//! tick, nearly all wasted. So a frame is carried by a few datagrams, which covers ordinary loss without
//! delay, and is repeated again for as long as the client reports that it is missing.

use std::time::Instant;

use bytes::Bytes;
use sync_protocol::Tick;
use sync_protocol::limits::MAX_FRAME_BYTES;
use sync_protocol::wire::{ClientDatagram, ServerDatagram, ServerMessage};

use super::history::History;
use crate::room::replication::echo::Echo;

/// How many datagrams carry each frame. At 5% loss, one frame in 8,000 needs more.
const COPIES: usize = 3;

/// Further copies are added while the frames are this small, since the packet costs as much.
const CHEAP_BYTES: usize = 40;

/// What a frame's length takes in a datagram, at most.
const LENGTH_BYTES: usize = 2;

/// Whether a frame travels in datagrams. Others are sent once, as a message.
pub(super) fn fits_datagram(frame: &Bytes) -> bool {
    frame.len() + LENGTH_BYTES <= ServerDatagram::FRAME_SPACE
}

pub(super) struct Downlink {
    /// Frames up to here were acknowledged or sent reliably. The history always reaches it.
    settled: Tick,
    acknowledged: Tick,
    gap: bool,
    echo: Echo,
}

impl Downlink {
    pub(super) fn new(start: Tick) -> Self {
        Self { settled: start, acknowledged: start, gap: false, echo: Echo::default() }
    }

    pub(super) fn acknowledged(&self) -> Tick {
        self.acknowledged
    }

    pub(super) fn acknowledge(&mut self, now: Instant, datagram: &ClientDatagram) {
        self.echo.note(datagram.stamp, now);
        if datagram.received >= self.acknowledged {
            (self.acknowledged, self.gap) = (datagram.received, datagram.gap);
            self.settled = self.settled.max(datagram.received);
        }
    }

    /// Whether datagrams will not do: too much is missing, or the history is about to forget it.
    pub(super) fn needs_backlog(&self, history: &History, next_base: Tick) -> bool {
        let size = |frame| carried(frame).len() + LENGTH_BYTES;
        self.settled < next_base
            || self.gap
                && history.after(self.settled).map(size).sum::<usize>()
                    > ServerDatagram::FRAME_SPACE
    }

    /// Messages with every frame that the client may lack.
    pub(super) fn backlog(&mut self, history: &History) -> Vec<Bytes> {
        let mut messages = Vec::new();
        let mut frames = history.after(self.settled).peekable();
        while frames.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(frame) = frames.next_if(|_| bytes < MAX_FRAME_BYTES / 2) {
                bytes += frame.len();
                batch.push(frame.clone());
            }
            let first = self.settled + 1;
            self.settled = self.settled + batch.len() as u64;
            messages.push(ServerMessage::Frames(first, batch).encode());
        }
        messages
    }

    /// The datagram for the newest tick, which was due at `deadline`. A heartbeat has no deadline,
    /// since a client must not set its clock by a tick that is long past.
    pub(super) fn datagram(&self, history: &History, deadline: Option<Instant>) -> Bytes {
        let (mut frames, mut bytes) = (Vec::new(), 0);
        for frame in history.after(self.settled).rev().map(carried) {
            bytes += frame.len() + LENGTH_BYTES;
            let wanted = self.gap || frames.len() < COPIES || bytes <= CHEAP_BYTES;
            if !wanted || bytes > ServerDatagram::FRAME_SPACE {
                break;
            }
            frames.push(frame);
        }
        let echo = deadline.and_then(|deadline| self.echo.at(deadline));
        ServerDatagram { tick: history.newest(), echo, frames }.encode()
    }
}

fn carried(frame: &Bytes) -> Bytes {
    if fits_datagram(frame) { frame.clone() } else { Bytes::new() }
}
