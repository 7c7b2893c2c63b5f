//! Playing a replay back.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use bytes::Bytes;
use snapshot_core::limits::DEFAULT_SIZE_LIMIT;
use snapshot_core::{Checksum, World};

use super::file::{Head, Kind, Records};
use super::{ReplayError, ReplayHeader};
use crate::base::Tick;
use crate::game::Game;
use crate::limits::MAX_RECORDED_FRAME_BYTES;
use crate::playhead::Playhead;
use crate::wire::{
    Emitted, Frame, History, Keyframe, Outcome, Request, decode_accepted, decode_untrusted,
    encode_event,
};

/// A recorded room, positioned at one tick. Every step is checked against the recorded checksum.
///
/// A file that a crash cut off, or that is still being written, reads up to its last whole tick.
/// After an error, [`seek`](Self::seek) before going on. To watch it by the clock, drive it through
/// `sync_client::Playable`.
pub struct Replay<G: Game> {
    game: G,
    header: ReplayHeader,
    records: Records,
    size_limit: u64,
    /// The tick and offset of each keyframe, of which there is at least one.
    keyframes: Vec<(Tick, u64)>,
    last_tick: Tick,
    cut: bool,
    current: Keyframe,
    /// The worlds before the current one, for a game that rewinds.
    history: History,
    /// Whether `records` stands right after the current tick.
    in_place: bool,
    /// What the last step that was played finished the match with.
    result: Option<Bytes>,
    playhead: Playhead,
}

impl<G: Game> Replay<G> {
    /// Opens a file at its first tick.
    pub fn open(game: G, path: impl AsRef<Path>) -> Result<Self, ReplayError> {
        Self::from_reader(game, File::open(path)?, DEFAULT_SIZE_LIMIT)
    }

    /// Opens a replay whose worlds have at most `size_limit` packed bytes.
    pub fn from_reader(
        game: G,
        source: impl Read + Seek + Send + 'static,
        size_limit: u64,
    ) -> Result<Self, ReplayError> {
        let mut records = Records::open(Box::new(source))?;
        let header = read_header(&game, &mut records)?;
        let first = records.head()?.ok_or(ReplayError::Empty)?;
        let (current, history) = read_keyframe::<G>(&mut records, &first, size_limit)?;
        let mut last_tick = current.frame.tick;
        let mut keyframes = vec![(last_tick, first.offset)];
        while let Some(head) = records.head()? {
            match head.kind {
                Kind::Frame => last_tick = last_tick + 1,
                Kind::Keyframe => keyframes.push((last_tick, head.offset)),
                Kind::Header => return Err(ReplayError::Damaged(head.offset)),
            }
            records.skip(&head)?;
        }
        let cut = records.is_cut();
        records.seek(first.offset)?;
        records.head()?;
        records.skip(&first)?;
        let (in_place, result, playhead) = (true, None, Playhead::default());
        Ok(Self {
            game,
            header,
            records,
            size_limit,
            keyframes,
            last_tick,
            cut,
            current,
            history,
            in_place,
            result,
            playhead,
        })
    }

    /// What was recorded.
    pub fn header(&self) -> &ReplayHeader {
        &self.header
    }

    /// The tick at which the recording began.
    pub fn first_tick(&self) -> Tick {
        self.keyframes[0].0
    }

    /// The last whole tick.
    pub fn last_tick(&self) -> Tick {
        self.last_tick
    }

    /// How many snapshots there are to seek to.
    pub fn keyframe_count(&self) -> usize {
        self.keyframes.len()
    }

    /// Whether the file ends in the middle of a record.
    pub fn is_cut_off(&self) -> bool {
        self.cut
    }

    /// The current tick.
    pub fn tick(&self) -> Tick {
        self.current.frame.tick
    }

    /// The world at the current tick.
    pub fn world(&self) -> &World {
        &self.current.world
    }

    /// The checksum of that world.
    pub fn checksum(&mut self) -> Checksum {
        self.current.world.checksum()
    }

    /// Plays one tick and returns its events, or `None` at the end.
    pub fn step(&mut self) -> Result<Option<Vec<G::Event>>, ReplayError> {
        if self.tick() == self.last_tick {
            return Ok(None);
        }
        let tick = self.tick() + 1;
        self.in_place = false;
        let head = loop {
            match self.records.head()?.ok_or(ReplayError::OutOfRange(tick))? {
                head if head.kind == Kind::Frame => break head,
                head => self.records.skip(&head)?,
            }
        };
        let (recorded, bytes) =
            self.records.read_numbered(&head, MAX_RECORDED_FRAME_BYTES as u64)?;
        let unreadable = |error| ReplayError::Frame(tick, error);
        let (mut frame, _) = self.current.frame.decode_next(bytes).map_err(unreadable)?;
        let Outcome { events, requests, .. } = frame
            .run_on_server(&self.game, &mut self.current.world, &mut self.history, &[])
            .map_err(unreadable)?;
        self.result = requests.into_iter().find_map(|request| match request {
            Request::Finish(result) => encode_event(&result).ok(),
            _ => None,
        });
        self.current.frame = frame;
        self.expect(Checksum::from_bits(recorded))?;
        self.in_place = true;
        Ok(Some(Emitted::events(events)))
    }

    /// Moves to a tick, from the nearest keyframe before it or from here if that is nearer.
    pub fn seek(&mut self, tick: Tick) -> Result<(), ReplayError> {
        if tick < self.first_tick() || tick > self.last_tick {
            return Err(ReplayError::OutOfRange(tick));
        }
        (self.playhead.end, self.playhead.carried) = Default::default();
        let nearest = self.keyframes.partition_point(|&(at, _)| at <= tick) - 1;
        if !self.in_place || !(self.keyframes[nearest].0..=tick).contains(&self.tick()) {
            (self.current, self.history) = self.load(nearest)?;
        }
        self.play_to(tick)
    }

    /// Plays every tick from the first, and holds each keyframe against the world played so far.
    /// Returns the last checksum.
    pub fn verify(&mut self) -> Result<Checksum, ReplayError> {
        (self.current, self.history) = self.load(0)?;
        for index in 1..self.keyframes.len() {
            self.play_to(self.keyframes[index].0)?;
            let recorded = self.load(index)?.0.world.checksum();
            self.expect(recorded)?;
        }
        self.play_to(self.last_tick)?;
        Ok(self.checksum())
    }

    /// The result of the match, if the tick that was just played has finished it.
    pub fn result(&self) -> Option<G::Event> {
        decode_accepted(self.result.as_ref()?).ok()
    }

    #[doc(hidden)]
    pub fn playhead(&self) -> &Playhead {
        &self.playhead
    }

    #[doc(hidden)]
    pub fn playhead_mut(&mut self) -> (&mut World, &mut Playhead) {
        (&mut self.current.world, &mut self.playhead)
    }

    fn play_to(&mut self, tick: Tick) -> Result<(), ReplayError> {
        while self.tick() < tick {
            self.step()?;
        }
        Ok(())
    }

    fn expect(&mut self, recorded: Checksum) -> Result<(), ReplayError> {
        match self.checksum() {
            found if found == recorded => Ok(()),
            found => Err(ReplayError::Diverged { tick: self.tick(), recorded, found }),
        }
    }

    fn load(&mut self, index: usize) -> Result<(Keyframe, History), ReplayError> {
        let (tick, offset) = self.keyframes[index];
        self.result = None;
        self.in_place = false;
        self.records.seek(offset)?;
        let head = self.records.head()?.ok_or(ReplayError::Damaged(offset))?;
        let loaded = read_keyframe::<G>(&mut self.records, &head, self.size_limit)?;
        let Frame { tick: found, .. } = loaded.0.frame;
        self.in_place = found == tick;
        if self.in_place { Ok(loaded) } else { Err(ReplayError::Damaged(offset)) }
    }
}

fn read_header<G: Game>(game: &G, records: &mut Records) -> Result<ReplayHeader, ReplayError> {
    let head = records.head()?.ok_or(ReplayError::Empty)?;
    let bytes = records.read(&head, MAX_RECORDED_FRAME_BYTES as u64)?;
    let header =
        decode_untrusted::<ReplayHeader>(&bytes).ok().filter(|_| head.kind == Kind::Header);
    let header = header.ok_or(ReplayError::Damaged(head.offset))?;
    let recorded = header.describe_build();
    let running = ReplayHeader::new(game, header.room.clone()).describe_build();
    if recorded == running {
        Ok(header)
    } else {
        Err(ReplayError::OtherBuild { recorded, running })
    }
}

fn read_keyframe<G: Game>(
    records: &mut Records,
    head: &Head,
    limit: u64,
) -> Result<(Keyframe, History), ReplayError> {
    if head.kind != Kind::Keyframe {
        return Err(ReplayError::Damaged(head.offset));
    }
    let (tick, bytes) = records.read_numbered(head, Keyframe::max_encoded_bytes(limit))?;
    Keyframe::decode_with_history(bytes, limit, History::new::<G>())
        .map_err(|error| ReplayError::Keyframe(Tick::new(tick), error))
}

impl<G: Game> fmt::Debug for Replay<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("header", &self.header)
            .field("tick", &self.tick())
            .finish_non_exhaustive()
    }
}
