//! Replaces a file whole or not at all.

use std::io;
use std::path::Path;

/// Who may read a file that [`replace_file`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Whoever could read the old file. A new one gets the system's defaults.
    AsBefore,
    /// Its owner alone. On Windows that is left to the folder's access list, which files inherit.
    OwnerOnly,
}

/// Writes `bytes` to `path`, and returns once they are on the disk. Until then the old file stays
/// whole. A symbolic link stays, and its target is replaced.
///
/// A write that fails leaves no temporary file. One that is killed does, until the next write in
/// the same folder.
pub fn replace_file(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    system::replace(path, bytes, access)
}

#[cfg(any(unix, windows))]
mod system {
    use std::fs::{self, File, Metadata};
    use std::io::{self, ErrorKind, Write};
    use std::path::{Path, PathBuf};

    use tempfile::{Builder, NamedTempFile};

    use super::Access;

    /// Temporary files are named so that nobody else's can be taken for one.
    const PREFIX: &str = ".snapshot-";
    const RANDOM_LETTERS: usize = 12;
    const SUFFIX: &str = ".partial";
    /// As many links as Linux follows.
    const MAX_LINKS: usize = 40;

    pub(super) fn replace(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
        let old = match fs::metadata(path) {
            Ok(old) if old.is_file() => Some(old),
            Ok(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(_) => {
                return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let target = follow_links(std::path::absolute(path)?);
        let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
        // This comes first, since the abandoned files may be what fills the disk.
        remove_abandoned(folder);
        let mut file = create_locked(folder, old.as_ref(), access)?;
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        if cfg!(unix) {
            File::open(folder)?.sync_all()?;
        }
        Ok(())
    }

    /// Unlike `canonicalize`, this also finds a target that does not exist yet.
    fn follow_links(mut path: PathBuf) -> PathBuf {
        for _ in 0..MAX_LINKS {
            let Ok(target) = fs::read_link(&path) else { break };
            path.pop();
            path.push(target);
        }
        path
    }

    /// The lock shows other writers that the file is in use, and ends with its process.
    fn create_locked(
        folder: &Path,
        old: Option<&Metadata>,
        access: Access,
    ) -> io::Result<NamedTempFile> {
        loop {
            let mut builder = Builder::new();
            builder.prefix(PREFIX).rand_bytes(RANDOM_LETTERS).suffix(SUFFIX);
            let file = builder.make_in(folder, |path| {
                create(path, old.is_some() || access == Access::OwnerOnly)
            })?;
            // Where the file system has no locks, no other writer can take this one either.
            let _ = file.as_file().lock();
            // Another writer may have removed the file just before it was locked.
            if file.path().try_exists()? {
                old.map(|old| inherit(file.as_file(), old, access)).transpose()?;
                return Ok(file);
            }
        }
    }

    #[cfg(unix)]
    fn create(path: &Path, is_private: bool) -> io::Result<File> {
        use std::os::unix::fs::OpenOptionsExt;
        File::options()
            .write(true)
            .create_new(true)
            .mode(if is_private { 0o600 } else { 0o666 })
            .open(path)
    }

    #[cfg(windows)]
    fn create(path: &Path, _: bool) -> io::Result<File> {
        File::create_new(path)
    }

    #[cfg(unix)]
    fn inherit(file: &File, old: &Metadata, access: Access) -> io::Result<()> {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away. For others the new file is their own.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()));
        match access {
            Access::AsBefore => file.set_permissions(old.permissions()),
            Access::OwnerOnly => Ok(()),
        }
    }

    #[cfg(windows)]
    fn inherit(_: &File, _: &Metadata, _: Access) -> io::Result<()> {
        Ok(())
    }

    /// Removes the temporary files whose writers have died. A failure here must not stop the write.
    fn remove_abandoned(folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let random = name.to_str().and_then(|it| it.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
            if random.is_some_and(|it| it.len() == RANDOM_LETTERS)
                && entry.file_type().is_ok_and(|it| it.is_file())
                && let Ok(file) = File::open(entry.path())
                && file.try_lock().is_ok()
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

#[cfg(not(any(unix, windows)))]
mod system {
    use super::{Access, Path, io};

    pub(super) fn replace(_: &Path, _: &[u8], _: Access) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "on this platform, save with `to_bytes`"))
    }
}
