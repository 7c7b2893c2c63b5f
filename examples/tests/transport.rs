//! Runs the transport example.

use std::process::Command;

#[test]
fn the_room_and_its_clients_outlast_a_restart() {
    let output = Command::new(env!("CARGO_BIN_EXE_transport")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let report = String::from_utf8(output.stdout).unwrap();
    let after_restart: Vec<_> = report.lines().skip(2).collect();
    assert_eq!(after_restart.len(), 2, "{report}");
    assert!(
        after_restart.iter().all(|it| it.contains("210 coins") && !it.contains("after 0")),
        "{report}"
    );
}
