//! Whole programs: those that must not compile, and the quickstart in two processes.

use std::env::consts::EXE_SUFFIX;
use std::path::Path;
use std::process::Command;

#[test]
fn mistakes_are_compile_errors_that_name_the_remedy() {
    trybuild::TestCases::new().compile_fail("tests/programs/rejected/*.rs");
}

#[test]
fn the_quickstart_carries_on_in_another_process() {
    // Cargo puts tests in `deps` and examples beside it.
    let test = std::env::current_exe().unwrap();
    let program = test.with_file_name(format!("../examples/quickstart{EXE_SUFFIX}"));
    let folder = tempfile::tempdir().unwrap();
    let run = |mode: &str, save: &Path| {
        let output = Command::new(&program).arg(mode).arg(save).output();
        let output = output.expect("`cargo test` without a filter builds the example");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let save = folder.path().join("quickstart.snap");
    run("write", &save);
    let checksum = run("read", &save);
    assert_eq!(checksum.trim().len(), 16);
    assert_eq!(run("read", &save), checksum);
}
