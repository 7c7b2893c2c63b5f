//! Runs the bare-room example, which fails if a client's checksum differs from the server's.

use std::process::Command;

#[test]
fn both_clients_agree_to_the_end_and_one_reconnects() {
    let output = Command::new(env!("CARGO_BIN_EXE_bare-room")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let report = String::from_utf8(output.stdout).unwrap();
    assert_eq!(report.lines().count(), 2, "{report}");
    for (line, expected) in report.lines().zip([0, 1]) {
        let counts: Vec<u64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        let [tick, coins, reconnects] = counts[..] else { panic!("{report}") };
        assert!(tick > 1150 && coins > 4000 && reconnects == expected, "{report}");
    }
}
