//! The records of a replay file, which is only ever appended to.
//!
//! A record's head has its own hash, so that a damaged length is not taken for a cut-off file.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use snapshot_core::Checksum;
use twox_hash::XxHash3_64;

use super::{ReplayError, ReplayHeader};
use crate::base::Tick;
use crate::wire::encode;

const MAGIC: &[u8; 8] = b"\x89REPLAY\n";
/// Format 2 only adds kinds of content to frames and keyframes, so one reader serves both.
pub(super) const FORMAT: u16 = 2;

/// The kind, the payload's length, the payload's hash, and the hash of those.
const HEAD_BYTES: usize = 1 + 4 + 4 + 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Header = 1,
    Keyframe = 2,
    Frame = 3,
}

/// Writes a replay: a keyframe first, then every frame in order, and keyframes in between.
///
/// Each record is one write, so whatever stops the program leaves a readable file.
#[derive(Debug)]
pub struct ReplayWriter<W> {
    out: W,
}

impl<W: Write> ReplayWriter<W> {
    /// Starts a replay.
    pub fn new(mut out: W, header: &ReplayHeader) -> io::Result<Self> {
        out.write_all(&[&MAGIC[..], &FORMAT.to_le_bytes()].concat())?;
        let mut writer = Self { out };
        writer.record(Kind::Header, &[], &encode(header).map_err(io::Error::other)?)?;
        Ok(writer)
    }

    /// Adds a room's encoded snapshot of the last tick written.
    pub fn keyframe(&mut self, tick: Tick, keyframe: &[u8]) -> io::Result<()> {
        self.record(Kind::Keyframe, &tick.get().to_le_bytes(), keyframe)
    }

    /// Adds the frame and the checksum of a room's next `Output::Confirmed`.
    pub fn frame(&mut self, frame: &[u8], checksum: Checksum) -> io::Result<()> {
        self.record(Kind::Frame, &checksum.to_bits().to_le_bytes(), frame)
    }

    /// What is being written to.
    pub fn get_ref(&self) -> &W {
        &self.out
    }

    /// Ends the replay, and returns what it was written to.
    pub fn into_inner(self) -> W {
        self.out
    }

    fn record(&mut self, kind: Kind, prefix: &[u8], body: &[u8]) -> io::Result<()> {
        let mut record = [&[0; HEAD_BYTES], prefix, body].concat();
        let (head, payload) = record.split_at_mut(HEAD_BYTES);
        let len = u32::try_from(payload.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        head[0] = kind as u8;
        head[1..5].copy_from_slice(&len.to_le_bytes());
        head[5..9].copy_from_slice(&hash(payload)[..4]);
        let head_hash = hash(&head[..9]);
        head[9..].copy_from_slice(&head_hash[..2]);
        self.out.write_all(&record)
    }
}

fn hash(bytes: &[u8]) -> [u8; 8] {
    XxHash3_64::oneshot(bytes).to_le_bytes()
}

pub(super) trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

/// The mutex is never locked. It keeps a replay `Sync` with a source that is only `Send`.
struct SyncSource(Mutex<Box<dyn Source>>);

impl Read for SyncSource {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).read(buffer)
    }
}

impl Seek for SyncSource {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).seek(to)
    }
}

pub(super) struct Head {
    pub(super) kind: Kind,
    pub(super) offset: u64,
    len: u32,
    hash: [u8; 4],
}

pub(super) struct Records {
    source: BufReader<SyncSource>,
    offset: u64,
    len: u64,
}

impl Records {
    pub(super) fn open(mut source: Box<dyn Source>) -> Result<Self, ReplayError> {
        let len = source.seek(SeekFrom::End(0))?;
        source.rewind()?;
        let mut start = Vec::new();
        source.by_ref().take(MAGIC.len() as u64 + 2).read_to_end(&mut start)?;
        match start.strip_prefix(MAGIC) {
            Some(&[low, high]) => match u16::from_le_bytes([low, high]) {
                1..=FORMAT => {
                    let source = BufReader::new(SyncSource(Mutex::new(source)));
                    Ok(Self { source, offset: start.len() as u64, len })
                }
                other => Err(ReplayError::Format(other)),
            },
            _ => Err(ReplayError::NotAReplay),
        }
    }

    pub(super) fn seek(&mut self, offset: u64) -> io::Result<()> {
        self.offset = self.source.seek(SeekFrom::Start(offset))?;
        Ok(())
    }

    /// Whether bytes follow the last whole record. Meaningful once `head` has returned `None`.
    pub(super) fn is_cut(&self) -> bool {
        self.offset < self.len
    }

    /// The next whole record, which the caller must `read` or `skip`.
    pub(super) fn head(&mut self) -> Result<Option<Head>, ReplayError> {
        let Some(left) = self.len.checked_sub(self.offset + HEAD_BYTES as u64) else {
            return Ok(None);
        };
        let mut head = [0; HEAD_BYTES];
        self.source.read_exact(&mut head)?;
        let kind = match head[0] {
            // After a power cut, a file can end in space that was never written.
            0 if head == [0; HEAD_BYTES] && self.only_zeros_follow()? => return Ok(None),
            _ if hash(&head[..9])[..2] != head[9..] => None,
            1 => Some(Kind::Header),
            2 => Some(Kind::Keyframe),
            3 => Some(Kind::Frame),
            _ => None,
        };
        let kind = kind.ok_or(ReplayError::Damaged(self.offset))?;
        let len = u32::from_le_bytes([head[1], head[2], head[3], head[4]]);
        let hash = [head[5], head[6], head[7], head[8]];
        Ok((u64::from(len) <= left).then_some(Head { kind, offset: self.offset, len, hash }))
    }

    fn only_zeros_follow(&mut self) -> io::Result<bool> {
        loop {
            match self.source.fill_buf()? {
                [] => return Ok(true),
                bytes if bytes.iter().any(|&byte| byte != 0) => return Ok(false),
                bytes => {
                    let len = bytes.len();
                    self.source.consume(len);
                }
            }
        }
    }

    pub(super) fn skip(&mut self, head: &Head) -> io::Result<()> {
        self.offset += HEAD_BYTES as u64 + u64::from(head.len);
        self.source.seek_relative(head.len.into())
    }

    pub(super) fn read(&mut self, head: &Head, limit: u64) -> Result<Bytes, ReplayError> {
        if u64::from(head.len) > limit {
            let problem = format!("a record of {} bytes is over the limit of {limit}", head.len);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem).into());
        }
        let mut payload = vec![0; head.len as usize];
        self.source.read_exact(&mut payload)?;
        self.offset += (HEAD_BYTES + payload.len()) as u64;
        if hash(&payload)[..4] == head.hash {
            Ok(payload.into())
        } else {
            Err(ReplayError::Damaged(head.offset))
        }
    }

    /// Reads a record that starts with a number: a keyframe's tick, or a frame's checksum.
    pub(super) fn read_numbered(
        &mut self,
        head: &Head,
        limit: u64,
    ) -> Result<(u64, Bytes), ReplayError> {
        let mut payload = self.read(head, limit.saturating_add(8))?;
        let number = bytes::Buf::try_get_u64_le(&mut payload);
        Ok((number.map_err(|_| ReplayError::Damaged(head.offset))?, payload))
    }
}
