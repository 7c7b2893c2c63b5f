//! Replaces a file whole or not at all.

mod busy;
#[cfg(any(unix, windows))]
mod replace;
#[cfg(any(unix, windows))]
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::path::Path;

pub use busy::retry_while_busy;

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
    replace::replace(path, bytes, access)
}

#[cfg(not(any(unix, windows)))]
mod replace {
    use super::{Access, Path, io};

    pub(super) fn replace(_: &Path, _: &[u8], _: Access) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "on this platform, save with `to_bytes`"))
    }
}
