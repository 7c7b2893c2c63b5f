//! A token in a file that only its owner may read.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use snapshot_core::__private::{Access, replace_file};

use crate::limits::MAX_TOKEN_FILE_BYTES;

/// Nothing if the file is missing or empty.
pub(super) fn read(path: &Path) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file?.take(MAX_TOKEN_FILE_BYTES).read_to_end(&mut bytes)?,
    };
    match String::from_utf8_lossy(&bytes).trim() {
        "" if fs::metadata(path)?.is_file() => Ok(None),
        text => Ok(Some(text.to_owned())),
    }
}

/// On Windows the token is protected by the folder's access list, which new files inherit.
pub(super) fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    replace_file(path, text.as_bytes(), Access::OwnerOnly)
}

#[cfg(test)]
mod tests {
    use super::super::load_or_create;
    use super::*;

    #[test]
    fn a_missing_or_empty_file_gets_a_token_and_keeps_it() {
        let folder = tempfile::tempdir().unwrap();
        let (missing, empty) = (folder.path().join("new/seat"), folder.path().join("empty"));
        fs::write(&empty, "").unwrap();
        let tokens = [&missing, &empty].map(|path| load_or_create(path).unwrap());
        assert_ne!(tokens[0], tokens[1]);
        assert_eq!([&missing, &empty].map(|path| load_or_create(path).unwrap()), tokens);
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&empty.metadata().unwrap()) & 0o077, 0);
    }

    #[test]
    #[cfg(unix)]
    fn a_link_stays_and_its_target_gets_the_token() {
        let folder = tempfile::tempdir().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        std::os::unix::fs::symlink(&target, &link).unwrap();
        let token = load_or_create(&link).unwrap();
        assert!(link.is_symlink());
        assert_eq!(load_or_create(&target).unwrap(), token);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn another_file_is_named_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("notes.txt");
        fs::write(&path, b"milk \xff").unwrap();
        let error = load_or_create(&path).unwrap_err().to_string();
        assert!(error.contains("notes.txt") && error.contains("something else"), "{error}");
        assert_eq!(fs::read(&path).unwrap(), b"milk \xff");
    }
}
