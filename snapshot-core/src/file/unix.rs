//! Unix's part in replacing a file. A writer claims its temporary file with a lock.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use super::Access;

/// No name is special here. A device shows in its metadata.
pub(super) fn is_device(_: &Path) -> bool {
    false
}

/// The claim shows other writers that the file is in use, and ends with its process.
pub(super) fn create_claimed(path: &Path, is_private: bool) -> io::Result<File> {
    let mode = if is_private { 0o600 } else { 0o666 };
    let file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    // Where the file system has no locks, no other writer can take this one either.
    let _ = file.lock();
    Ok(file)
}

/// Nothing if another writer has the file.
pub(super) fn claim(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|file| file.try_lock().is_ok())
}

pub(super) fn inherit(file: &File, old: &Metadata, access: Access) -> io::Result<()> {
    // Only root may give a file away. For others the new file is their own.
    let _ = fchown(file, Some(old.uid()), Some(old.gid()));
    match access {
        Access::AsBefore => file.set_permissions(old.permissions()),
        Access::OwnerOnly => Ok(()),
    }
}

/// Waits until the file's new name is on the disk.
pub(super) fn sync_name(_: &File, folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
