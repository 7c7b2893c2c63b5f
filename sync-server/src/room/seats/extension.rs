//! What format 2 of the store adds to a [`Roster`](super::Roster), and where it puts it.
//!
//! A node of the first release must be able to decode a stored room, if only to see from its game
//! version that it belongs to a later build. So the additions take the place of a last waiting
//! command of the host. That node can never run it, and so never runs a room without its bans.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sync_protocol::wire::MatchState;
use sync_protocol::{Account, PlayerId};

/// Comes before the JSON. No length or variant in bincode starts with the first byte.
const MARKER: &[u8] = b"\xffsync::Match\n";

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Extension {
    pub(super) accounts: BTreeMap<PlayerId, Account>,
    /// The seats of a saved match that still wait for their players.
    pub(super) reserved: BTreeSet<PlayerId>,
    pub(crate) state: MatchState,
    /// Whether the match is over, and the host has yet to take its result.
    pub(crate) owes_result: bool,
}

impl Extension {
    /// Adds nothing for a room that uses none of this, which so stays in format 1.
    pub(super) fn append_to(&self, commands: &mut Vec<Vec<u8>>) {
        let is_ambiguous = commands.last().is_some_and(|last| last.starts_with(MARKER));
        if *self != Self::default() || is_ambiguous {
            let json = serde_json::to_vec(self).expect("numbers and texts are JSON");
            commands.push([MARKER, &json].concat());
        }
    }

    pub(super) fn take_from(commands: &mut Vec<Vec<u8>>) -> serde_json::Result<Self> {
        match commands.pop_if(|last| last.starts_with(MARKER)) {
            Some(last) => serde_json::from_slice(&last[MARKER.len()..]),
            None => Ok(Self::default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_come_back_whatever_they_hold_and_an_empty_extension_adds_no_byte() {
        let used = Extension { owes_result: true, ..Extension::default() };
        for (extension, command, added) in [
            (Extension::default(), &b"buy"[..], 0),
            (Extension::default(), MARKER, 1),
            (used, b"", 1),
        ] {
            let mut commands = vec![command.to_vec()];
            extension.append_to(&mut commands);
            assert_eq!(commands.len(), 1 + added);
            assert!(Extension::take_from(&mut commands).unwrap() == extension);
            assert_eq!(commands, [command]);
        }
    }
}
