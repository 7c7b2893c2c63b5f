//! The `snapshot` command: reads any save without the game's code.
#![forbid(unsafe_code)]

mod check;
mod failure;
mod inspect;
mod json;
mod terminal;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bytesize::ByteSize;
use clap::{Parser, Subcommand};
use snapshot_core::limits::DEFAULT_SIZE_LIMIT;
use snapshot_core::{Loader, Save};

use crate::failure::{Answer, Failure};
use crate::inspect::ObjectName;
use crate::terminal::Harmless;

/// Reads any save without the game's code.
///
/// The exit code is 0 for yes, 1 for no, and 2 if the question could not be answered.
#[derive(Parser)]
#[command(name = "snapshot", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The largest world to read, before compression, such as 1GiB
    #[arg(long, global = true, value_name = "SIZE", default_value_t = ByteSize(DEFAULT_SIZE_LIMIT))]
    limit: ByteSize,
}

#[derive(Subcommand)]
enum Command {
    /// Show a save's versions and types, one of its objects, or all of it as JSON
    Inspect {
        /// The save
        file: PathBuf,
        /// Show one object with its containers: a handle such as 17v2, or a slot such as 17
        #[arg(long, value_name = "HANDLE")]
        object: Option<ObjectName>,
        /// Print JSON: the whole world, unless --object is given
        #[arg(long)]
        json: bool,
    },
    /// List the objects and fields in which two worlds differ; exit with 1 if there are any
    Diff {
        /// The save on the left of each arrow
        a: PathBuf,
        /// The save on the right
        b: PathBuf,
    },
    /// Check every byte of a save; exit with 1 if it is not whole
    Verify {
        /// The save
        file: PathBuf,
        /// Also fail on what is otherwise a warning: NaNs, and shared or lost containers
        #[arg(long)]
        strict: bool,
    },
    /// Tell whether saves like OLD open in the build that wrote NEW; exit with 1 if not
    ///
    /// Migration hooks are code, so this cannot see them. Write NEW with `Saver::all_types`, or a
    /// type that it happens not to hold counts as removed.
    Compat {
        /// A save from a released build
        old: PathBuf,
        /// A save from the build to check
        new: PathBuf,
    },
}

impl Arguments {
    fn read(&self, path: &Path) -> Result<Save, Failure> {
        Loader::new()
            .size_limit(self.limit.0)
            .inspect(path)
            .map_err(|error| Failure::of(path, error))
    }

    fn run(&self, out: &mut dyn Write, warnings: &mut dyn Write) -> Result<Answer, Failure> {
        match &self.command {
            Command::Inspect { file, object, json } => {
                let save = self.read(file)?;
                match (object.as_ref().map(|name| name.find(&save)).transpose()?, json) {
                    (None, false) => inspect::summary(&save, out)?,
                    (None, true) => json::world(&save, out)?,
                    (Some(object), false) => inspect::object(object, out)?,
                    (Some(object), true) => json::object(object, out)?,
                }
                Ok(Answer::Yes)
            }
            Command::Diff { a, b } => check::diff(&self.read(a)?, &self.read(b)?, out),
            Command::Verify { file, strict } => {
                check::verify(self.read(file), *strict, out, warnings)
            }
            Command::Compat { old, new } => check::compat(&self.read(old)?, &self.read(new)?, out),
        }
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut out = Harmless(BufWriter::new(io::stdout().lock()));
    let mut errors = Harmless(io::stderr().lock());
    let outcome = arguments.run(&mut out, &mut errors);
    match outcome.and_then(|answer| answer.despite_a_closed_pipe(out.flush())) {
        Ok(Answer::Yes) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(failure) => {
            // If stderr is closed too, the exit code is all that is left.
            let _ = writeln!(errors, "snapshot: {failure}");
            ExitCode::from(2)
        }
    }
}
