//! Writing a file whole or not at all.

use std::io;
use std::path::Path;

use snapshot_core::__private::{Access, replace_file};

/// Creates the folder too.
pub(crate) fn write(path: &Path, bytes: &[u8], secret: bool) -> io::Result<()> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    replace_file(path, bytes, if secret { Access::OwnerOnly } else { Access::AsBefore })
}
