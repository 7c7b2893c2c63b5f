//! A resume token that outlasts the process, or in a browser the page.

#[cfg(not(target_family = "wasm"))]
mod disk;
#[cfg(target_family = "wasm")]
mod tab;

use std::io;
use std::path::{Path, PathBuf};

use sync_protocol::ResumeToken;

#[cfg(not(target_family = "wasm"))]
use self::disk::{read, write};
#[cfg(target_family = "wasm")]
use self::tab::{read, write};

/// A resume token's file that cannot be read or written, or holds something else.
#[derive(Debug, thiserror::Error)]
#[error("cannot keep the resume token in {path:?}: {problem}")]
pub struct TokenFileError {
    path: PathBuf,
    problem: io::Error,
}

/// A file with other contents is an error and stays as it is: the path may be a mistake.
pub(crate) fn load_or_create(path: &Path) -> Result<ResumeToken, TokenFileError> {
    let foreign = |error| io::Error::other(format!("it holds something else, and {error}"));
    let token = read(path).and_then(|text| match text {
        Some(text) => text.parse().map_err(foreign),
        None => {
            let token = ResumeToken::generate();
            write(path, &format!("{token}\n")).map(|()| token)
        }
    });
    token.map_err(|problem| TokenFileError { path: path.to_owned(), problem })
}
