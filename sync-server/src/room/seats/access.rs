//! Whose seat is whose: by account, or else by resume token.

use sync_protocol::wire::Role;
use sync_protocol::{Account, Cause, PlayerId, Reason, ResumeToken};

use super::{Holder, Presence, Seat, Seats};

/// In place of the hash of a token, for a seat that has none.
pub(super) const NO_TOKEN: [u8; 32] = [0; 32];

impl Seats {
    /// An account's seat, or else one without an account that the token opens. So a token never
    /// opens the seat of another account. Only hashes are compared, so timing tells nothing.
    pub(in crate::room) fn find(
        &self,
        token: &ResumeToken,
        account: Option<&Account>,
    ) -> Option<(PlayerId, &Seat)> {
        let digest = token.digest();
        let seats = || self.seats.iter().filter(|(_, seat)| seat.holder != Holder::Leaving);
        let own = seats().find(|(_, seat)| account.is_some() && seat.account.as_ref() == account);
        own.or_else(|| seats().find(|(_, it)| it.account.is_none() && it.token_digest == digest))
            .map(|(&player, seat)| (player, seat))
    }

    /// Makes a seat that was found or added this client's.
    ///
    /// # Errors
    ///
    /// If the client resumes with a token that a later login of its account has replaced.
    pub(in crate::room) fn claim(
        &mut self,
        player: PlayerId,
        role: Role,
        account: Option<&Account>,
    ) -> Result<(), Reason> {
        let (Role::Join(token) | Role::Resume(token)) = role else { return Ok(()) };
        let Some(seat) = self.seats.get_mut(&player) else { return Ok(()) };
        let digest = token.digest();
        if matches!(role, Role::Resume(_)) && ![digest, NO_TOKEN].contains(&seat.token_digest) {
            return Err(Cause::Replaced.into());
        }
        if seat.token_digest != digest || seat.account.as_ref() != account {
            (seat.token_digest, seat.account) = (digest, account.cloned());
            self.claims += 1;
        }
        Ok(())
    }

    /// How often a seat has been given, or has got another token or account.
    pub(in crate::room) fn claims(&self) -> u64 {
        self.claims
    }

    /// The players who have a seat that `step` has not heard of.
    pub(in crate::room) fn unannounced(&self) -> Vec<PlayerId> {
        let seats = self.seats.iter().filter(|(_, seat)| seat.presence == Presence::Unannounced);
        seats.map(|(&player, _)| player).collect()
    }

    pub(super) fn accounts(&self) -> Vec<(PlayerId, Account)> {
        let account = |(&player, seat): (_, &Seat)| Some((player, seat.account.clone()?));
        self.seats.iter().filter_map(account).collect()
    }
}
