//! What reproduces a panic.

use std::io;

use snapshot_core::Checksum;
use sync_protocol::wire::{Frame, Keyframe};
use sync_protocol::{ReplayHeader, ReplayWriter, Tick};

use super::entry::Stored;
use super::migrations::Migrations;

/// The frames that were not stored when a game panicked, and the one that it panicked in.
pub(crate) struct Wreck {
    pub(super) after: Tick,
    pub(super) frames: Vec<(Vec<u8>, Checksum)>,
    pub(super) fatal: Option<bytes::Bytes>,
}

impl Wreck {
    /// A replay from the room's checkpoint into the panic. It runs none of the game's steps.
    pub(crate) fn replay(
        &self,
        header: &ReplayHeader,
        migrations: &Migrations,
        stored: &Stored,
    ) -> io::Result<Vec<u8>> {
        let (state, log) = stored.decode().map_err(io::Error::other)?;
        let mut world =
            migrations.loader.load_bytes(&stored.world).map_err(io::Error::other)?.world;
        let (frame, checksum): (Frame, _) = (state.frame(), world.checksum());
        let mut bytes = Vec::new();
        let mut writer = ReplayWriter::new(&mut bytes, header)?;
        writer.keyframe(frame.tick, &Keyframe::encode(&frame, checksum, &world))?;

        let logged: Vec<_> = log.iter().flat_map(|record| &record.frames).collect();
        let stored_tick = state.tick + logged.len() as u64;
        if stored_tick < self.after {
            return Err(io::Error::other("the ticks before the panic were not stored"));
        }
        let unstored = self.frames.iter().skip(stored_tick.since(self.after) as usize);
        for (frame, checksum) in logged.into_iter().chain(unstored) {
            writer.frame(frame, *checksum)?;
        }
        // No checksum followed it. A build that survives the frame reports a mismatch there.
        self.fatal.iter().try_for_each(|frame| writer.frame(frame, Checksum::from_bits(0)))?;
        Ok(bytes)
    }
}
