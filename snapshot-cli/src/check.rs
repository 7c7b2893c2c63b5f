//! The commands that answer yes or no.

use std::io::Write;
use std::ops::ControlFlow;

use snapshot_core::{ProblemKind, Save};

use crate::failure::{Answer, Failure};

pub fn diff(a: &Save, b: &Save, out: &mut dyn Write) -> Result<Answer, Failure> {
    let (mut answer, mut written) = (Answer::Yes, Ok(()));
    a.diff_with(b, |difference| {
        (answer, written) = (Answer::No, writeln!(out, "{difference}"));
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    answer.despite_a_closed_pipe(written)
}

pub fn verify(
    save: Result<Save, Failure>,
    strict: bool,
    out: &mut dyn Write,
    warnings: &mut dyn Write,
) -> Result<Answer, Failure> {
    let save = match save {
        Err(bad @ Failure::Bad(..)) => {
            return Answer::No.despite_a_closed_pipe(writeln!(warnings, "snapshot: {bad}"));
        }
        save => save?,
    };
    let mut problems = save.verify();
    problems.retain(|problem| problem.kind != ProblemKind::StaleHandle);
    let (fails, objects) = (strict && !problems.is_empty(), save.objects().count());
    let level = if strict { "error" } else { "warning" };
    let written = problems.iter().try_for_each(|problem| writeln!(warnings, "{level}: {problem}"));
    Answer::yes_if(!fails).despite_a_closed_pipe(written.and_then(|()| match fails {
        true => Ok(()),
        false => writeln!(out, "ok: the save is whole; objects: {objects}"),
    }))
}

pub fn compat(old: &Save, new: &Save, out: &mut dyn Write) -> Result<Answer, Failure> {
    let mismatches = old.mismatches(new);
    let verdict = match mismatches.is_empty() {
        true => "ok: saves like the old one open in the new build",
        false => "saves like the old one may not open in the new build without a migration hook:",
    };
    let written = writeln!(out, "{verdict}")
        .and_then(|()| mismatches.iter().try_for_each(|mismatch| writeln!(out, "  {mismatch}")));
    Answer::yes_if(mismatches.is_empty()).despite_a_closed_pipe(written)
}
