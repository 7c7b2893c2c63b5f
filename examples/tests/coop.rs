//! Runs the co-op example, which plays over real QUIC.

use std::process::Command;

#[test]
fn a_match_goes_from_its_lobby_through_a_save_to_its_result_in_both_modes() {
    for mode in ["lockstep", "state"] {
        let output = Command::new(env!("CARGO_BIN_EXE_coop")).arg(mode).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let report = String::from_utf8(output.stdout).unwrap();
        let after =
            |start: &str| report.lines().find_map(|it| it.strip_prefix(start)).expect(start);
        let gold = after("saved with ").split(' ').next().unwrap();
        let result = after("the host gets ");
        assert!(result.starts_with(r#"VaultOpened { account: "ada", "#), "{report}");
        let expected = format!(
            r#"Ada is player 0, and Bob is player 1
all hear Said(PlayerId(0), "ready?")
all hear Started
Cy is late: closed: the room takes no new players
all hear Said(PlayerId(1), "tomorrow?")
saved with {gold} gold for Ada, and 0 for Bob
Bob is back first, as player 1
all hear TooPoor(PlayerId(1))
Ada is back as player 0, with {gold} gold
Ada gets {result}
Bob gets {result}
the host gets {result}
"#
        );
        assert_eq!(report, expected, "{mode}");
    }
}
