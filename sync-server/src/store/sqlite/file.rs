//! Keeps a store's file to one server, and notices when it is no longer at its path.
//!
//! SQLite goes on writing to a file that has been deleted, and reports success.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use crate::store_error::StoreError;

/// Offsets in SQLite's header: a byte that is 2 in WAL mode, and the four of `user_version`.
const WRITE_FORMAT: usize = 18;
const USER_VERSION: usize = 60;

/// The files beside a database: its write-ahead log, and that log's index.
const SIDE_FILES: [&str; 2] = ["-wal", "-shm"];

pub(super) struct StoreFile {
    /// Absolute, since SQLite would take a relative path that starts with `file:` for a URI.
    pub(super) path: PathBuf,
    /// Without links. SQLite puts its side files here.
    target: PathBuf,
    /// Closing any handle of a file ends the process's locks on it, so this outlives SQLite's.
    handle: File,
    _locks: Vec<File>,
    identities: Vec<(PathBuf, Identity)>,
    /// The number of the latest commit, which is stored with it as `user_version`.
    commits: i32,
    /// That number in the file itself, which trails the write-ahead log.
    commits_in_file: i32,
}

/// What has become of a store's files.
pub(super) enum Loss {
    /// This path no longer leads to its file, which is still open and whole.
    Unlinked(PathBuf),
    /// Other bytes were copied into the file.
    Overwritten,
}

type Identity = Option<(u64, u64)>;

#[cfg(unix)]
fn identity(file: io::Result<Metadata>) -> Identity {
    use std::os::unix::fs::MetadataExt;
    file.ok().map(|file| (file.dev(), file.ino()))
}

/// Windows does not let a file be deleted or replaced while SQLite has it open.
#[cfg(not(unix))]
fn identity(file: io::Result<Metadata>) -> Identity {
    file.ok().map(|_| (0, 0))
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |error| StoreError::Database(format!("cannot write {path:?}: {error}"))
}

fn open_for_writing(path: &Path) -> Result<File, StoreError> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o644);
    options.read(true).write(true).create(true).truncate(false).open(path).map_err(unwritable(path))
}

impl StoreFile {
    /// Fails on a file that cannot be written. SQLite would open it, and leave read-only side files.
    pub(super) fn lock(given: &Path) -> Result<Self, StoreError> {
        let path = std::path::absolute(given).map_err(unwritable(given))?;
        path.parent().map(fs::create_dir_all).transpose().map_err(unwritable(given))?;
        if !path.exists() {
            open_for_writing(&path)?;
        }
        let target = fs::canonicalize(&path).map_err(unwritable(given))?;
        let lock = |file: &File| match file.try_lock() {
            Ok(()) => Ok(()),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked(given.to_owned())),
            Err(TryLockError::Error(error)) => Err(unwritable(given)(error)),
        };
        // The first release locks beside the path that it is given, even if that is a link.
        let places = [&target].into_iter().chain(path.is_symlink().then_some(&path));
        let locks = places.map(|place| {
            let place = with_suffix(place, ".lock");
            let file =
                open_for_writing(&place).or_else(|error| File::open(&place).or(Err(error)))?;
            lock(&file).map(|()| file)
        });
        let (_locks, handle) = (locks.collect::<Result<_, _>>()?, open_for_writing(&path)?);
        // Only this stops a server on a hard link. On other systems it would stop SQLite too.
        if cfg!(target_os = "linux") {
            lock(&handle)?;
        }
        let file = Self {
            path,
            target,
            handle,
            _locks,
            identities: Vec::new(),
            commits: 0,
            commits_in_file: 0,
        };
        file.side_files().try_for_each(|side| file.make_writable(&side))?;
        Ok(file)
    }

    /// Gives up the lock on the file itself, which on NFS is of the kind that SQLite takes.
    pub(super) fn unlock_for_sqlite(&self) {
        let _ = self.handle.unlock();
    }

    /// SQLite gives a side file the permissions that the database had when it was created.
    fn make_writable(&self, side: &Path) -> Result<(), StoreError> {
        let Ok(found) = side.metadata() else { return Ok(()) };
        if found.permissions().readonly() {
            let _ =
                self.handle.metadata().and_then(|it| fs::set_permissions(side, it.permissions()));
        }
        open_for_writing(side).map(drop)
    }

    fn side_files(&self) -> impl Iterator<Item = PathBuf> {
        SIDE_FILES.iter().map(|suffix| with_suffix(&self.target, suffix))
    }

    /// Notes what the files are, once SQLite has them open and has read `user_version`.
    pub(super) fn remember(&mut self, commits: i32) {
        let sides = self.side_files().map(|side| (side.clone(), identity(side.metadata())));
        let own = (self.path.clone(), identity(self.handle.metadata()));
        self.identities = [own].into_iter().chain(sides).collect();
        (self.commits, self.commits_in_file) = (commits, self.read_commits().unwrap_or(commits));
    }

    /// The number to store with the next commit.
    pub(super) fn next_commit(&mut self) -> i32 {
        self.commits = self.commits.wrapping_add(1);
        self.commits
    }

    pub(super) fn check(&mut self) -> Result<(), Loss> {
        // In this server's file the number only grows, and never passes the latest commit.
        let since = |commits: i32| commits.wrapping_sub(self.commits_in_file).cast_unsigned();
        let found = self.read_commits().filter(|&found| since(found) <= since(self.commits));
        self.commits_in_file = found.ok_or(Loss::Overwritten)?;
        let gone = self.identities.iter().find(|(path, was)| identity(path.metadata()) != *was);
        gone.map_or(Ok(()), |(path, _)| Err(Loss::Unlinked(path.clone())))
    }

    fn read_commits(&self) -> Option<i32> {
        let (mut file, mut header) = (&self.handle, [0; USER_VERSION + 4]);
        file.rewind().and_then(|()| file.read_exact(&mut header)).ok()?;
        let commits = i32::from_be_bytes(*header.last_chunk()?);
        (header[WRITE_FORMAT] == 2).then_some(commits)
    }

    /// Removes this server's side files, which would corrupt another database at the same path.
    pub(super) fn remove_side_files(&self) {
        for (path, was) in self.identities.iter().skip(1) {
            if identity(path.metadata()) == *was {
                let _ = fs::remove_file(path);
            }
        }
    }
}
