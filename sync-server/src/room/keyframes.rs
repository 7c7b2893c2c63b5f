//! Recent copies of the world, and their encodings.
//!
//! The tick thread only ever refreshes a copy, which costs what has changed since. Packing and
//! compressing happen elsewhere, so a join costs the room nothing however large its world is.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use snapshot_core::{Checksum, Image, World};
use sync_protocol::wire::{Frame, Keyframe};
use sync_protocol::{Game, Tick};

use super::history::History;
use crate::limits::MAX_CACHED_SNAPSHOTS;

/// The world at one tick, for another thread to read. Clones share it.
#[derive(Clone)]
pub struct Still(Arc<Contents>);

struct Contents {
    frame: Frame,
    checksum: Checksum,
    image: Image,
}

impl Still {
    fn of(frame: &Frame, world: &mut World) -> Self {
        let checksum = world.checksum();
        Self(Arc::new(Contents { frame: frame.clone(), checksum, image: world.snapshot() }))
    }

    /// The tick that it shows.
    pub fn tick(&self) -> Tick {
        self.0.frame.tick
    }

    /// The world at that tick.
    pub fn world(&self) -> &World {
        &self.0.image
    }

    /// Encodes it for a [replay](sync_protocol::ReplayWriter::keyframe), in time that follows the
    /// world's size.
    pub fn encode(&self) -> Bytes {
        Keyframe::encode(&self.0.frame, self.0.checksum, self.world())
    }
}

pub(super) struct KeyframeJob {
    still: Still,
    /// Frames to run first, to reach the very tick at which a client desynced.
    frames: Vec<Bytes>,
}

impl KeyframeJob {
    pub(super) fn tick(&self) -> Tick {
        self.still.tick() + self.frames.len() as u64
    }

    pub(super) fn run<G: Game>(self, game: &G) -> Option<Bytes> {
        if self.frames.is_empty() {
            return Some(self.still.encode());
        }
        let (mut frame, mut world) = (self.still.0.frame.clone(), self.still.world().clone());
        drop(self.still);
        for bytes in self.frames {
            let (next, check) = frame.decode_next(bytes).ok()?;
            next.run(game, &mut world).ok()?;
            if check != world.checksum().into() {
                return None;
            }
            frame = next;
        }
        Some(Keyframe::encode(&frame, world.checksum(), &world))
    }
}

pub(super) struct Keyframes {
    older: Still,
    newer: Still,
    encoding: BTreeSet<Tick>,
    encoded: BTreeMap<Tick, Bytes>,
    jobs: Vec<KeyframeJob>,
}

impl Keyframes {
    /// Makes both copies now, so that no tick pays for a whole one.
    pub(super) fn new(frame: &Frame, world: &mut World) -> Self {
        let (older, newer) = (Still::of(frame, world), Still::of(frame, world));
        let (encoding, encoded, jobs) = Default::default();
        Self { older, newer, encoding, encoded, jobs }
    }

    pub(super) fn newest(&self) -> &Still {
        &self.newer
    }

    pub(super) fn oldest_tick(&self) -> Tick {
        self.older.tick()
    }

    /// Overwrites the older copy, or else whichever is not being read, or else makes a new one.
    pub(super) fn refresh(&mut self, frame: &Frame, world: &mut World) {
        if frame.tick == self.newer.tick() {
            return;
        }
        if Arc::get_mut(&mut self.older.0).is_some() || Arc::get_mut(&mut self.newer.0).is_none() {
            std::mem::swap(&mut self.older, &mut self.newer);
        }
        match Arc::get_mut(&mut self.newer.0) {
            Some(copy) => {
                copy.frame.clone_from(frame);
                copy.checksum = world.checksum();
                world.snapshot_into(&mut copy.image);
            }
            None => self.newer = Still::of(frame, world),
        }
        let oldest = self.oldest_tick();
        self.encoded.retain(|&tick, _| tick >= oldest);
    }

    /// The tick of a recent snapshot, not before `from`, that is encoded or being encoded.
    /// The newest copy must not be older than `from`.
    pub(super) fn request_recent(&mut self, from: Tick, history: &History) -> Tick {
        let newest = self.newer.tick();
        match self.encoding.last() {
            _ if self.encoded.contains_key(&newest) => newest,
            // A rerun for a desync may fail, so only a job that reads a copy is shared.
            Some(&tick) if tick >= from && history.reaches(tick) && self.has_copy(tick) => tick,
            _ => self.start(self.newer.clone(), Vec::new()),
        }
    }

    /// Starts on a snapshot of exactly this tick, if that is still possible and the room is not
    /// busy with another.
    pub(super) fn request_exact(&mut self, tick: Tick, history: &History) -> bool {
        if self.encoded.contains_key(&tick) || self.encoding.contains(&tick) {
            return true;
        }
        let usable = |still: &&Still| still.tick() <= tick && history.reaches(still.tick());
        let still = [&self.newer, &self.older].into_iter().find(usable);
        let Some(still) = still.filter(|_| self.encoding.is_empty()) else { return false };
        let frames = history.after(still.tick()).take(tick.since(still.tick()) as usize);
        self.start(still.clone(), frames.cloned().collect());
        true
    }

    fn has_copy(&self, tick: Tick) -> bool {
        tick == self.newer.tick() || tick == self.older.tick()
    }

    fn start(&mut self, still: Still, frames: Vec<Bytes>) -> Tick {
        let job = KeyframeJob { still, frames };
        let tick = job.tick();
        if self.encoding.insert(tick) {
            self.jobs.push(job);
        }
        tick
    }

    pub(super) fn take_job(&mut self) -> Option<KeyframeJob> {
        self.jobs.pop()
    }

    pub(super) fn encoded(&self, tick: Tick) -> Option<&Bytes> {
        self.encoded.get(&tick)
    }

    pub(super) fn finish(&mut self, tick: Tick, bytes: Option<&Bytes>) {
        self.encoding.remove(&tick);
        if let Some(bytes) = bytes {
            if self.encoded.len() == MAX_CACHED_SNAPSHOTS {
                self.encoded.pop_first();
            }
            self.encoded.insert(tick, bytes.clone());
        }
    }
}
