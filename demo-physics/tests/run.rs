//! `demo-physics run`, as separate processes.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

fn run(folder: &Path, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_demo-physics"));
    command.current_dir(folder).arg("run").args(arguments.split(' ')).output().unwrap()
}

fn last_line(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().lines().last().unwrap().to_owned()
}

#[test]
fn a_save_carries_on_in_another_process_as_if_never_interrupted() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments| last_line(run(folder.path(), arguments));
    run("--bodies 1000 --seed 7 --ticks 600 --save a.snap");
    let resumed = run("--load a.snap --ticks 600 --json");
    assert!(resumed.starts_with(r#"{"tick":1200,"checksum":""#), "{resumed}");
    assert_eq!(resumed, run("--bodies 1000 --seed 7 --ticks 1200 --json"));
    assert_ne!(run("--seed 7 --ticks 5 --json"), run("--seed 8 --ticks 5 --json"));
}

#[test]
fn a_bad_save_is_an_error_that_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    last_line(run(folder.path(), "--bodies 20 --ticks 5 --save good.snap"));
    let good = fs::read(folder.path().join("good.snap")).unwrap();
    fs::write(folder.path().join("short.snap"), &good[..good.len() / 2]).unwrap();
    fs::write(folder.path().join("foreign.snap"), "a shopping list, not a save").unwrap();
    for name in ["short.snap", "foreign.snap", "missing.snap"] {
        let output = run(folder.path(), &format!("--load {name}"));
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.starts_with("error: ") && message.contains(name), "{message}");
    }
}
