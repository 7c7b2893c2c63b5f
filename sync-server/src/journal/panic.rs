//! What reproduces a panic, and which commands caused it.

use std::io;

use snapshot_core::{Checksum, World};
use sync_protocol::wire::{Frame, History, Keyframe};
use sync_protocol::{Game, ReplayHeader, ReplayWriter, Tick};

use super::entry::Stored;
use super::migrations::Migrations;
use crate::{RoomEvent, panics};

type Frames = Vec<(Vec<u8>, Checksum)>;

/// The frames that were not stored when a game panicked, and the one that it panicked in.
pub(crate) struct PanicLog {
    pub(super) after: Tick,
    pub(super) frames: Frames,
    pub(super) fatal: Option<bytes::Bytes>,
    /// How many of that frame's first commands are posts, which must never be dropped.
    pub(super) posts: usize,
    /// The frames have posted, so only the very world that they led to may be stored with them.
    pub(super) must_match: bool,
}

/// A way to run the tick that panicked after all.
pub(crate) struct Repair {
    /// The world before that tick.
    pub(super) world: World,
    /// The tick's frame, without the commands that make it panic.
    pub(super) frame: Frame,
    /// One for each of those commands.
    pub(crate) dropped: Vec<RoomEvent>,
}

impl PanicLog {
    /// A replay from the room's checkpoint into the panic. It runs none of the game's steps.
    pub(crate) fn replay(
        &self,
        header: &ReplayHeader,
        migrations: &Migrations,
        stored: &Stored,
    ) -> io::Result<Vec<u8>> {
        let (mut world, frame, frames) = self.history(migrations, stored)?;
        let (mut bytes, checksum) = (Vec::new(), world.checksum());
        let mut writer = ReplayWriter::new(&mut bytes, header)?;
        writer.keyframe(frame.tick, &Keyframe::encode(&frame, checksum, &world))?;
        frames.iter().try_for_each(|(frame, checksum)| writer.frame(frame, *checksum))?;
        // No checksum followed it. A build that survives the frame reports a mismatch there.
        self.fatal.iter().try_for_each(|frame| writer.frame(frame, Checksum::from_bits(0)))?;
        Ok(bytes)
    }

    /// Steps from the checkpoint to the panic again, and then tries the tick with one more of its
    /// commands at a time. Returns nothing if no command is to blame.
    pub(crate) fn repair<G: Game>(
        &self,
        game: &G,
        migrations: &Migrations,
        stored: &Stored,
    ) -> Option<Repair> {
        let fatal = self.fatal.clone()?;
        let (mut world, mut frame, frames) = self.history(migrations, stored).ok()?;
        let mut history = History::new::<G>();
        let mut runs = |frame: &Frame, world: &mut World| {
            let step = || {
                frame
                    .clone()
                    .run_on_server(game, world, &mut history, &[])
                    .map(|_| world.checksum())
            };
            panics::catch_quietly(step).ok()?.ok()
        };
        for (bytes, checksum) in frames {
            frame = frame.decode_next(bytes.into()).ok()?.0;
            runs(&frame, &mut world).filter(|&found| found == checksum || !self.must_match)?;
        }
        let (mut frame, before) = (frame.decode_next(fatal).ok()?.0, world.snapshot());
        let mut passes = |frame: &Frame| {
            let passes = runs(frame, &mut world).is_some();
            world.restore(&before);
            passes
        };
        let mut dropped = Vec::new();
        if !passes(&frame) {
            let suspects = frame.commands.split_off(self.posts);
            passes(&frame).then_some(())?;
            for command in suspects {
                let (tick, player) = (frame.tick, command.player);
                frame.commands.push(command);
                if !passes(&frame) {
                    frame.commands.pop();
                    dropped.push(RoomEvent::CommandDropped { tick, player });
                }
            }
        }
        Some(Repair { world, frame, dropped })
    }

    /// The checkpoint's world and frame, and all the frames from there up to the one that panicked.
    fn history(
        &self,
        migrations: &Migrations,
        stored: &Stored,
    ) -> io::Result<(World, Frame, Frames)> {
        let (state, log) = stored.decode().map_err(io::Error::other)?;
        let world = migrations.loader.load_bytes(&stored.world).map_err(io::Error::other)?.world;
        let mut frames: Frames = log.into_iter().flat_map(|record| record.frames).collect();
        let stored_tick = state.tick + frames.len() as u64;
        if stored_tick < self.after {
            return Err(io::Error::other("the ticks before the panic were not stored"));
        }
        frames.extend(self.frames.iter().skip(stored_tick.since(self.after) as usize).cloned());
        Ok((world, state.frame(), frames))
    }
}
