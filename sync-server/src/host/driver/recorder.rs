//! Writes a room's replay, off the tick thread.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use snapshot_core::Checksum;
use sync_protocol::{ReplayHeader, ReplayWriter};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::limits::{MAX_REPLAY_BYTES, MAX_UNRECORDED_TICKS};
use crate::room::WorldImage;

pub(super) enum Record {
    Frame(Bytes, Checksum),
    Keyframe(WorldImage),
}

pub(super) struct Recorder {
    queue: mpsc::Sender<Record>,
    task: JoinHandle<io::Result<()>>,
}

impl Recorder {
    /// Starts a new file in `folder`, named after the room and the time.
    pub(super) fn start(folder: &Path, header: ReplayHeader) -> Self {
        let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let path = folder.join(format!("{}-{millis}.replay", header.room.file_stem()));
        let (queue, records) = mpsc::channel(MAX_UNRECORDED_TICKS);
        let task = tokio::spawn(async move {
            let written = write(path.clone(), header, records).await;
            written.map_err(|error| io::Error::new(error.kind(), format!("{path:?}: {error}")))
        });
        Self { queue, task }
    }

    /// Returns whether the recording goes on. If not, [`finish`](Self::finish) says why.
    pub(super) fn push(&self, record: Record) -> bool {
        self.queue.try_send(record).is_ok()
    }

    /// Waits until all that was taken is on the disk.
    pub(super) async fn finish(self) -> io::Result<()> {
        drop(self.queue);
        self.task.await?
    }
}

async fn write(
    path: PathBuf,
    header: ReplayHeader,
    mut records: mpsc::Receiver<Record>,
) -> io::Result<()> {
    let mut writer = spawn_blocking(move || {
        path.parent().map(fs::create_dir_all).transpose()?;
        ReplayWriter::new(File::create_new(path)?, &header)
    })
    .await??;
    let mut batch = Vec::new();
    while records.recv_many(&mut batch, MAX_UNRECORDED_TICKS).await > 0 {
        let batch = std::mem::take(&mut batch);
        writer = spawn_blocking(move || {
            if writer.get_ref().metadata()?.len() >= MAX_REPLAY_BYTES {
                let problem = format!("it has reached the limit of {MAX_REPLAY_BYTES} bytes");
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
            }
            let written = batch.into_iter().try_for_each(|record| match record {
                Record::Frame(frame, checksum) => writer.frame(&frame, checksum),
                Record::Keyframe(image) => writer.keyframe(image.tick(), &image.encode()),
            });
            written.map(|()| writer)
        })
        .await??;
    }
    spawn_blocking(move || writer.get_ref().sync_all()).await?
}
