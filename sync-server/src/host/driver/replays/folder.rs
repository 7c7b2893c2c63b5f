//! The folder of replays: which files are deleted, and how much of its disk is left.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use sync_protocol::Name;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::host::driver::lock;
use crate::host::settings::Retention;
use crate::limits::{DISK_RESERVE_BYTES, DISK_WARNING_BYTES, MAX_OPEN_REPLAYS};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// The wait between two listings of the folder is at least this many times what one takes.
const LISTING_COST: u32 = 200;

/// With limits, a recording goes on in a new file once it has used this part of either, so that
/// the start of a room that runs for months can be deleted too.
const PARTS: u32 = 8;

pub(in crate::host::driver) struct ReplayFolder {
    path: PathBuf,
    retention: Retention,
    /// A file is open only while it is written to, under one of these permits.
    pub(super) open_files: Semaphore,
    /// The files that are being recorded, and whether each has been asked to end.
    recording: Mutex<HashMap<PathBuf, bool>>,
    is_paused: AtomicBool,
}

/// A file that is being recorded, and so is not deleted.
pub(super) struct Recording {
    folder: Arc<ReplayFolder>,
    pub(super) path: PathBuf,
    started: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Space {
    Ample,
    Low,
    /// What is left is kept for the store, which is usually on the same disk.
    Reserved,
}

impl Space {
    fn of(available: u64, total: u64) -> Self {
        if available < DISK_RESERVE_BYTES.min(total / 10) {
            Self::Reserved
        } else if available < DISK_WARNING_BYTES.min(total / 4) {
            Self::Low
        } else {
            Self::Ample
        }
    }
}

impl ReplayFolder {
    pub(in crate::host::driver) fn new(path: &Path, retention: Retention) -> Arc<Self> {
        let (recording, is_paused) = Default::default();
        let (path, open_files) = (path.to_owned(), Semaphore::new(MAX_OPEN_REPLAYS));
        Arc::new(Self { path, retention, open_files, recording, is_paused })
    }

    /// Deletes what is beyond the limits and watches the disk, for as long as it is polled.
    pub(in crate::host::driver) async fn maintain(self: Arc<Self>) {
        let (mut space, mut next_listing, mut failure) = (Space::Ample, Instant::now(), None);
        loop {
            let (folder, started) = (self.clone(), Instant::now());
            if next_listing <= started {
                let Ok(pruned) = spawn_blocking(move || folder.prune()).await else { return };
                next_listing = started + started.elapsed().min(CHECK_INTERVAL) * LISTING_COST;
                let problem = pruned.err().map(|error| error.to_string());
                if let Some(problem) = problem.as_ref().filter(|_| failure != problem) {
                    tracing::warn!("cannot delete old replays in {:?}: {problem}", self.path);
                }
                failure = problem;
            }
            let folder = self.clone();
            if let Ok(Some(disk)) = spawn_blocking(move || folder.disk()).await {
                space = self.note_space(space, disk.available_space(), disk.total_space());
            }
            tokio::time::sleep(CHECK_INTERVAL).await;
        }
    }

    /// Whether the disk is too full to record.
    pub(super) fn is_paused(&self) -> bool {
        self.is_paused.load(Ordering::Relaxed)
    }

    /// Creates an empty file, named after the room and the time.
    pub(super) fn create(self: &Arc<Self>, room: &Name) -> io::Result<Recording> {
        let mut millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let path = |millis| self.path.join(format!("{}-{millis}.replay", room.file_stem()));
        while path(millis).exists() {
            millis += 1;
        }
        let recording =
            Recording { folder: self.clone(), path: path(millis), started: Instant::now() };
        lock(&self.recording).insert(recording.path.clone(), false);
        let created =
            fs::create_dir_all(&self.path).and_then(|()| fs::File::create_new(&recording.path));
        created.map_err(|error| recording.name_in(error))?;
        Ok(recording)
    }

    fn disk(&self) -> Option<fs4::FsStats> {
        std::path::absolute(&self.path).ok()?.ancestors().find_map(|it| fs4::statvfs(it).ok())
    }

    fn note_space(&self, before: Space, available: u64, total: u64) -> Space {
        let (space, left, path) = (Space::of(available, total), available >> 20, &self.path);
        match space {
            _ if space == before => {}
            Space::Reserved => tracing::error!(
                "the disk of {path:?} has {left} MiB left, so no replay is recorded until it has more"
            ),
            Space::Low => tracing::warn!(
                "the disk of {path:?} has {left} MiB left; delete replays, or set max_replay_bytes"
            ),
            Space::Ample => tracing::info!("the disk of {path:?} has space again"),
        }
        self.is_paused.store(space == Space::Reserved, Ordering::Relaxed);
        space
    }

    /// Deletes the oldest replays until the rest are within the limits.
    fn prune(&self) -> io::Result<()> {
        let Retention { max_age, max_bytes } = self.retention;
        if max_age.is_none() && max_bytes.is_none() || !self.path.exists() {
            return Ok(());
        }
        let replay = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok().filter(|it| it.file_name().to_str().is_some_and(is_recorded))?;
            let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some((file.modified().ok()?, file.len(), entry.path()))
        };
        let mut replays = Vec::from_iter(fs::read_dir(&self.path)?.filter_map(replay));
        replays.sort();
        let (mut total, mut outcome) = (replays.iter().map(|it| it.1).sum::<u64>(), Ok(()));
        for (modified, bytes, path) in replays {
            let age = modified.elapsed().unwrap_or_default();
            if max_age.is_none_or(|most| age <= most) && max_bytes.is_none_or(|most| total <= most)
            {
                break;
            }
            total -= bytes;
            let is_recording =
                lock(&self.recording).get_mut(&path).map(|ends| *ends = true).is_some();
            if !is_recording {
                outcome = outcome.and(fs::remove_file(path));
            }
        }
        outcome
    }
}

/// Whether a file has a name that [`ReplayFolder::create`] gives. One that was renamed is kept.
fn is_recorded(name: &str) -> bool {
    let parts = name.strip_suffix(".replay").map(|stem| Vec::from_iter(stem.split('-')));
    matches!(parts.as_deref(), Some([_, hash, millis])
        if hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok() && millis.parse::<u64>().is_ok())
}

impl Recording {
    /// Whether the room should go on in a new file, now that this one has so many bytes.
    pub(super) fn should_end(&self, bytes: u64) -> bool {
        let Retention { max_age, max_bytes } = self.folder.retention;
        let is_large =
            |most: u64| bytes >= most.min(crate::limits::MAX_REPLAY_BYTES) / u64::from(PARTS);
        max_age.is_some_and(|most| self.started.elapsed() >= most / PARTS)
            || max_bytes.is_some_and(is_large)
            || lock(&self.folder.recording).get(&self.path) == Some(&true)
    }

    pub(super) fn name_in(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{:?}: {error}", self.path))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        lock(&self.folder.recording).remove(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn the_oldest_replays_go_but_none_that_is_being_recorded_or_was_renamed() {
        for (max_age, max_bytes, kept) in [
            (None, None, [true; 4]),
            (Some(HOUR * 5 / 2), None, [true, false, true, true]),
            (None, Some(150), [true, false, false, true]),
        ] {
            let place = tempfile::tempdir().unwrap();
            let folder = ReplayFolder::new(place.path(), Retention { max_age, max_bytes });
            let [running, ended @ ..] = [4, 3, 2, 1].map(|hours| {
                let recording = folder.create(&"a-b".parse().unwrap()).unwrap();
                let file = fs::File::options().write(true).open(&recording.path).unwrap();
                file.set_len(100).and(file.set_modified(SystemTime::now() - HOUR * hours)).unwrap();
                recording
            });
            let [second, third, fourth] = ended.map(|recording| recording.path.clone());
            let renamed = fs::File::create(place.path().join("bug-report-7.replay")).unwrap();
            renamed.set_modified(SystemTime::UNIX_EPOCH).unwrap();

            folder.prune().unwrap();
            assert_eq!([&running.path, &second, &third, &fourth].map(|it| it.exists()), kept);
            assert!(place.path().join("bug-report-7.replay").exists());
            assert_eq!(running.should_end(0), kept != [true; 4]);
        }
    }

    #[test]
    fn a_filling_disk_is_warned_of_before_recording_pauses() {
        let folder = ReplayFolder::new(Path::new("unused"), Retention::default());
        for (total, ample, low, reserved) in
            [(1 << 40, 9 << 30, 1 << 30, 1 << 27), (100, 50, 20, 5)]
        {
            assert_eq!(folder.note_space(Space::Ample, low, total), Space::Low);
            assert!(!folder.is_paused());
            assert_eq!(folder.note_space(Space::Low, reserved, total), Space::Reserved);
            assert!(folder.is_paused());
            assert_eq!(folder.note_space(Space::Reserved, ample, total), Space::Ample);
            assert!(!folder.is_paused());
        }
    }
}
