//! Runs the GGRS example, which fails if `SyncTestSession` finds a mismatch.

use std::process::Command;

#[test]
fn images_pass_the_sync_test() {
    let output = Command::new(env!("CARGO_BIN_EXE_ggrs")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let report = String::from_utf8(output.stdout).unwrap();
    let counts: Vec<u32> = report.split(' ').filter_map(|word| word.parse().ok()).collect();
    let [frames, rollbacks, apples] = counts[..] else { panic!("{report}") };
    assert!(frames == 600 && rollbacks > 500 && apples > 10, "{report}");
}
