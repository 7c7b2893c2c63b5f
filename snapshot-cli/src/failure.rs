//! How a command ends.

use std::io;
use std::path::{Path, PathBuf};

use snapshot_core::LoadError;

/// The answer to a command's question, which becomes the exit code.
#[derive(Clone, Copy)]
pub enum Answer {
    Yes,
    No,
}

impl Answer {
    pub fn yes_if(condition: bool) -> Self {
        if condition { Self::Yes } else { Self::No }
    }

    /// A reader that has seen enough, such as `head`, does not change the answer.
    pub fn despite_a_closed_pipe(self, written: io::Result<()>) -> Result<Self, Failure> {
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(self),
        }
    }
}

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Unreadable(LoadError),
    #[error("{0:?}: {1}; raise it with --limit")]
    TooLarge(PathBuf, LoadError),
    #[error("{0:?}: {1}")]
    Bad(PathBuf, LoadError),
    #[error("{0}")]
    NoObject(String),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl Failure {
    pub fn of(path: &Path, error: LoadError) -> Self {
        match error {
            LoadError::Io { .. } => Self::Unreadable(error),
            LoadError::TooLarge { .. } => Self::TooLarge(path.into(), error),
            _ => Self::Bad(path.into(), error),
        }
    }
}
