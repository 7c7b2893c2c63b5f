//! Why a command failed.

use std::fmt;
use std::io;
use std::path::PathBuf;

use sync_protocol::Mode;

use crate::{CertificateError, StartError, StoreError};

/// Why a command failed, in words for its user.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum CliError {
    /// This file cannot be read or written, or what it says is wrong.
    #[error("{0:?}: {1}")]
    File(PathBuf, String),
    /// Neither the flags nor the file name the data folder.
    #[error("name the data folder with --data, or with `data` in the file of --config")]
    NoData,
    /// `--mode` names another mode than this, which the game requires.
    #[error("this game runs only with --mode {0}")]
    Mode(Mode),
    /// There is no usable certificate.
    #[error(transparent)]
    Certificate(#[from] CertificateError),
    /// The text that names the store is wrong.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The server did not start.
    #[error(transparent)]
    Start(#[from] StartError),
    /// No server answers for this data folder.
    #[error("cannot reach a server on {0:?}: {1}")]
    Unreachable(PathBuf, io::Error),
    /// The server answered with this error.
    #[error("{0}")]
    Refused(String),
    /// The answer cannot be printed.
    #[error("cannot print the answer: {0}")]
    Print(io::Error),
}

/// The message, since that is what `main` and `unwrap` show.
impl fmt::Debug for CliError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
