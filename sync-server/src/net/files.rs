//! Writing a file whole or not at all.

use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

/// Creates the folder too. On Windows a secret is protected by the folder's access list, which new
/// files inherit.
pub(crate) fn write(path: &Path, bytes: &[u8], secret: bool) -> io::Result<()> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut options = AtomicWriteFile::options();
    if secret {
        #[cfg(unix)]
        {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            atomic_write_file::unix::OpenOptionsExt::preserve_mode(&mut options, false);
        }
    }
    let mut file = options.read(false).open(path)?;
    file.write_all(bytes)?;
    file.commit()
}
