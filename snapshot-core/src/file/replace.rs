//! A temporary file that takes the place of the old one.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use super::{Access, retry_while_busy, system};

/// Temporary files are named so that nobody else's can be taken for one.
const PREFIX: &str = ".snapshot-";
const RANDOM_LETTERS: usize = 12;
const SUFFIX: &str = ".partial";
/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

pub(super) fn replace(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let not_a_file = || io::Error::new(ErrorKind::InvalidInput, "it is not a regular file");
    if system::is_device(path) {
        return Err(not_a_file());
    }
    let old = match retry_while_busy(|| fs::metadata(path)) {
        Ok(old) if old.is_file() => Some(old),
        Ok(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
        Ok(_) => return Err(not_a_file()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = follow_links(std::path::absolute(path)?);
    let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
    // This comes first, since the abandoned files may be what fills the disk.
    remove_abandoned(folder);
    let mut file = create(folder, old.is_some() || access == Access::OwnerOnly)?;
    old.map(|old| system::inherit(file.as_file(), &old, access)).transpose()?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    // On Windows tempfile's own `persist` fails at 260 characters, or if anybody reads the target.
    retry_while_busy(|| fs::rename(file.path(), &target))?;
    file.disable_cleanup(true);
    system::sync_name(file.as_file(), folder)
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

fn create(folder: &Path, is_private: bool) -> io::Result<NamedTempFile<File>> {
    loop {
        let mut builder = Builder::new();
        builder.prefix(PREFIX).rand_bytes(RANDOM_LETTERS).suffix(SUFFIX);
        let file = builder.make_in(folder, |path| system::create_claimed(path, is_private))?;
        // Another writer may have removed the file just before it was claimed.
        if file.path().try_exists()? {
            return Ok(file);
        }
    }
}

/// Removes the temporary files whose writers have died. A failure here must not stop the write.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.to_str().and_then(|it| it.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
        if random.is_some_and(|it| it.len() == RANDOM_LETTERS)
            && entry.file_type().is_ok_and(|it| it.is_file())
            && let Some(_claim) = system::claim(&entry.path())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
