//! What `step` has decided for its room so far. A server and [`Offline`](crate::Offline) both keep
//! it, and it is part of a stored room and of a saved match.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::value::{decode_accepted, encode_event};
use crate::base::{Account, Cause, Reason, Speed, WireError};
use crate::game::{Control, Game};
use crate::limits::MAX_BANS;

/// The sum of a room's [`Control`]s, and its result. Its encoding is part of two formats.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchState {
    /// From [`Step::set_paused`](crate::Step::set_paused).
    pub paused: bool,
    /// From [`Step::set_speed`](crate::Step::set_speed).
    pub speed: Speed,
    locked: bool,
    /// Oldest first.
    banned: VecDeque<Account>,
    /// The game's version and the encoded result, once the match is over.
    result: Option<(String, Vec<u8>)>,
}

impl MatchState {
    /// Notes what outlasts the tick. Removing players is up to the caller.
    pub fn apply(&mut self, control: &Control) {
        match control {
            Control::Ban(account) if !self.banned.contains(account) => {
                self.banned.drain(..(self.banned.len() + 1).saturating_sub(MAX_BANS));
                self.banned.push_back(account.clone());
            }
            Control::Unban(account) => self.banned.retain(|banned| banned != account),
            &Control::SetLocked(locked) => self.locked = locked,
            &Control::SetPaused(paused) => self.paused = paused,
            &Control::SetSpeed(speed) => self.speed = speed,
            Control::Ban(_) | Control::Kick(..) => {}
        }
    }

    /// Ends the match, unless it is over already.
    pub fn finish<G: Game>(&mut self, result: &G::Event) -> Result<(), WireError> {
        if self.result.is_none() {
            self.result = Some((G::VERSION.to_owned(), encode_event(result)?.into()));
        }
        Ok(())
    }

    /// Whether the match is over.
    pub fn is_finished(&self) -> bool {
        self.result.is_some()
    }

    /// The encoded result, unless another version of the game wrote it: the bytes may mean
    /// something else in this one.
    pub fn encoded_result<G: Game>(&self) -> Option<&[u8]> {
        let (_, bytes) = self.result.as_ref().filter(|(version, _)| version == G::VERSION)?;
        Some(bytes)
    }

    /// That result, decoded.
    pub fn result<G: Game>(&self) -> Option<G::Event> {
        decode_accepted(self.encoded_result::<G>()?).ok()
    }

    /// Refuses a banned account, and everybody once the match is over.
    pub fn check_visitor(&self, account: Option<&Account>) -> Result<(), Reason> {
        match account {
            Some(account) if self.banned.contains(account) => Err(Cause::Banned.into()),
            _ if self.is_finished() => Err(Cause::Finished.into()),
            _ => Ok(()),
        }
    }

    /// Refuses a new player while the room is locked.
    pub fn check_open(&self) -> Result<(), Reason> {
        if self.locked { Err(Cause::Locked.into()) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_the_oldest_ban_is_lifted() {
        let account = |number: usize| number.to_string().parse::<Account>().unwrap();
        let mut state = MatchState::default();
        (0..=MAX_BANS).chain([1]).for_each(|number| state.apply(&Control::Ban(account(number))));
        let is_banned = |number| state.check_visitor(Some(&account(number))).is_err();
        assert_eq!([0, 1, MAX_BANS].map(is_banned), [false, true, true]);
    }
}
