//! Runs the shooter example, which plays over real QUIC.

use std::process::Command;

#[test]
fn a_match_at_a_long_round_trip_is_won_with_rifles_and_gives_no_inventory_away() {
    let output = Command::new(env!("CARGO_BIN_EXE_shooter")).arg("150").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let report = String::from_utf8(output.stdout).unwrap();
    let players = Vec::from_iter(report.lines().filter(|line| line.contains("rifle shots hit")));
    assert!(players.len() == 3 && players.iter().all(|it| it.ends_with("hidden")), "{report}");
    // How many hit depends on how busy this machine is. The simulation has the exact figures.
    assert!(players.iter().any(|line| !line.contains(": 0 of ")), "{report}");
    assert!(report.ends_with(" wins\n"), "{report}");
}
