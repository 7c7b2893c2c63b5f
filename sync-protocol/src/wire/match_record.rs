//! All of a saved match but its world.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::match_state::MatchState;
use crate::base::{Account, Name, PlayerId, Tick};
use crate::game::Game;
use crate::limits::MAX_STATE_SYNC_PLAYERS;

/// A player's seat in a [`SavedMatch`](crate::SavedMatch).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedSeat {
    /// Its number.
    pub player: PlayerId,
    /// The name that its player joined with.
    pub name: Name,
    /// Whose it is.
    pub account: Option<Account>,
    /// Whether the player took part in the last tick. Otherwise they had dropped.
    pub playing: bool,
    /// Whether the player was kicked or has quit, and `step` has yet to see their `Left`.
    pub leaving: bool,
    /// The hash of the resume token that opens a seat without an account.
    #[doc(hidden)]
    pub token_digest: Option<[u8; 32]>,
}

impl SavedSeat {
    /// The seat of a player who is playing and has no token.
    #[doc(hidden)]
    pub fn new(player: PlayerId, name: Name, account: Option<Account>) -> Self {
        Self { player, name, account, playing: true, leaving: false, token_digest: None }
    }
}

/// The game that wrote a saved match.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are those of `Game`")]
pub struct Writer {
    pub name: String,
    pub version: String,
    pub data_hash: u64,
}

impl Writer {
    /// Describes this game.
    pub fn of<G: Game>(game: &G) -> Self {
        let (name, version) = (G::NAME.to_owned(), G::VERSION.to_owned());
        Self { name, version, data_hash: game.data_hash() }
    }
}

/// The contents of a saved match's attachment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MatchRecord {
    /// Nothing for a match that has not begun.
    pub writer: Option<Writer>,
    /// The tick of the world.
    pub tick: Tick,
    /// The number of the next new seat, unless all are used.
    pub next_player: Option<PlayerId>,
    /// Those that `step` knows, ordered by player.
    pub seats: Vec<SavedSeat>,
    /// What `step` has decided.
    pub state: MatchState,
}

impl Default for MatchRecord {
    fn default() -> Self {
        let (writer, tick, seats, state) = Default::default();
        Self { writer, tick, next_player: Some(PlayerId::new(0)), seats, state }
    }
}

impl MatchRecord {
    /// Whether a room could have these seats.
    pub(crate) fn has_valid_seats(&self) -> bool {
        let players = self.seats.iter().map(|seat| seat.player);
        let staying = self.seats.iter().filter(|seat| !seat.leaving);
        let mut accounts = BTreeSet::new();
        self.seats.len() <= MAX_STATE_SYNC_PLAYERS
            && players.chain(self.next_player).is_sorted_by(|a, b| a < b)
            && staying.flat_map(|seat| &seat.account).all(|it| accounts.insert(it))
    }
}
