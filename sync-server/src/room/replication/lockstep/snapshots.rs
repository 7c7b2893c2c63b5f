//! Snapshots of the whole world, each encoded once for all who need it.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use sync_protocol::wire::Keyframe;
use sync_protocol::{Game, Tick};

use super::history::History;
use crate::limits::MAX_CACHED_SNAPSHOTS;
use crate::room::job::EncodedSnapshot;
use crate::room::replication::Context;
use crate::room::simulation::WorldImage;

#[derive(Default)]
pub(super) struct Snapshots {
    encoding: BTreeSet<Tick>,
    encoded: BTreeMap<Tick, Bytes>,
}

impl Snapshots {
    /// The tick of a recent snapshot, not before `from`, that is encoded or being encoded.
    pub(super) fn request_recent<G: Game>(
        &mut self,
        cx: &mut Context<G>,
        from: Tick,
        history: &History,
    ) -> Tick {
        let newest = match cx.simulation.images().newest() {
            image if image.tick() >= from => image.clone(),
            _ => cx.simulation.image(),
        };
        let has_image =
            |tick| [&newest, cx.simulation.images().oldest()].map(WorldImage::tick).contains(&tick);
        match self.encoding.last() {
            _ if self.encoded.contains_key(&newest.tick()) => newest.tick(),
            // A rerun for a desync may fail, so only a job that reads an image is shared.
            Some(&tick) if tick >= from && history.reaches(tick) && has_image(tick) => tick,
            _ => self.start(cx, newest, Vec::new()),
        }
    }

    /// Starts on a snapshot of exactly this tick, if that is still possible and the room is not
    /// busy with another.
    pub(super) fn request_exact<G: Game>(
        &mut self,
        cx: &mut Context<G>,
        tick: Tick,
        history: &History,
    ) -> bool {
        if self.encoded.contains_key(&tick) || self.encoding.contains(&tick) {
            return true;
        }
        let images = cx.simulation.images();
        let usable = |image: &&WorldImage| image.tick() <= tick && history.reaches(image.tick());
        let image = [images.newest(), images.oldest()].into_iter().find(usable).cloned();
        let Some(image) = image.filter(|_| self.encoding.is_empty()) else { return false };
        let frames = history.after(image.tick()).take(tick.since(image.tick()) as usize);
        self.start(cx, image, frames.cloned().collect());
        true
    }

    fn start<G: Game>(
        &mut self,
        cx: &mut Context<G>,
        image: WorldImage,
        frames: Vec<Bytes>,
    ) -> Tick {
        let tick = image.tick() + frames.len() as u64;
        if self.encoding.insert(tick) {
            cx.start_job(move |game| EncodedSnapshot {
                tick,
                bytes: encode_after(game, image, frames),
                extra: None,
            });
        }
        tick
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

    pub(super) fn forget_before(&mut self, oldest: Tick) {
        self.encoded.retain(|&tick, _| tick >= oldest);
    }
}

/// Encodes the world that `frames` lead to, unless it is not the one they led to the first time.
fn encode_after<G: Game>(game: &G, image: WorldImage, frames: Vec<Bytes>) -> Option<Bytes> {
    if frames.is_empty() {
        return Some(image.encode());
    }
    let (mut frame, mut world) = (image.frame().clone(), image.world().clone());
    drop(image);
    for bytes in frames {
        let (next, check) = frame.decode_next(bytes).ok()?;
        next.run(game, &mut world).ok()?;
        if check != world.checksum().into() {
            return None;
        }
        frame = next;
    }
    Some(Keyframe::encode(&frame, world.checksum(), &world))
}
