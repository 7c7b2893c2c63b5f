//! Windows' part in replacing a file. A writer claims its temporary file by sharing it with no
//! other writer. A lock would not do: here it also stops readers, even once the file is in place.

use std::fs::{File, Metadata};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{self, Component, Path, Prefix};

use super::Access;

const FILE_SHARE_READ: u32 = 1;
const FILE_SHARE_DELETE: u32 = 4;

/// Whether the path is a name such as `NUL` or `CON`, which Windows turns into `\\.\NUL`.
pub(super) fn is_device(path: &Path) -> bool {
    let Ok(path) = path::absolute(path) else { return false };
    let is_device =
        |first| matches!(first, Component::Prefix(it) if matches!(it.kind(), Prefix::DeviceNS(_)));
    path.file_name().is_none() && path.components().next().is_some_and(is_device)
}

/// The claim shows other writers that the file is in use, and ends with its process.
pub(super) fn create_claimed(path: &Path, _: bool) -> io::Result<File> {
    let shared = FILE_SHARE_READ | FILE_SHARE_DELETE;
    File::options().write(true).create_new(true).share_mode(shared).open(path)
}

/// Nothing if another writer has the file.
pub(super) fn claim(path: &Path) -> Option<File> {
    File::options().write(true).open(path).ok()
}

/// A new file has the access list of its folder.
pub(super) fn inherit(_: &File, _: &Metadata, _: Access) -> io::Result<()> {
    Ok(())
}

/// Waits until the file's new name is on the disk. NTFS writes its journal along with the file.
pub(super) fn sync_name(file: &File, _: &Path) -> io::Result<()> {
    file.sync_all()
}
