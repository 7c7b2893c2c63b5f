//! One player's inputs, from their arrival until a tick uses them.

use std::collections::BTreeMap;

use bytes::Bytes;
use sync_protocol::wire::{Claim, ClientDatagram, decode_accepted, decode_untrusted, encode_input};
use sync_protocol::{Game, Reason, Tick, WireError};

#[derive(Default)]
pub(in crate::room) struct Inputs {
    /// Inputs after `newest_used`. The limit on an input's lead bounds them.
    waiting: BTreeMap<Tick, Input>,
    newest_used: Tick,
    /// What was on screen for that one.
    newest_claim: Option<Claim>,
    last_taken: Option<Taken>,
}

struct Input {
    bytes: Bytes,
    claim: Option<Claim>,
}

/// What one tick has used.
#[derive(Clone, Copy)]
struct Taken {
    tick: Tick,
    /// The tick that the first of the merged inputs was made for.
    first: Tick,
    claim: Option<Claim>,
}

impl Inputs {
    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.waiting.clear();
    }

    /// Keeps the inputs that it has not seen before. An empty one stands for a tick that the client
    /// skipped.
    pub(in crate::room) fn offer<G: Game>(
        &mut self,
        datagram: ClientDatagram,
    ) -> Result<(), Reason> {
        for (age, input) in datagram.inputs.into_iter().enumerate() {
            let (tick, claim) =
                (datagram.newest_input.back(age as u64), datagram.claims.get(age).copied());
            if tick > self.newest_used && !self.waiting.contains_key(&tick) {
                match decode_untrusted::<G::Input>(&input) {
                    Ok(_) => {
                        // A slice would keep the packet's whole receive buffer alive.
                        let bytes = Bytes::copy_from_slice(&input);
                        self.waiting.insert(tick, Input { bytes, claim });
                    }
                    Err(_) if input.is_empty() => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(())
    }

    /// Has the next tick use the default input, as a late one, unless the player's own is there.
    pub(super) fn offer_default<G: Game>(&mut self) {
        let default = encode_input(&G::Input::default());
        self.waiting
            .extend(default.ok().map(|bytes| (self.newest_used, Input { bytes, claim: None })));
    }

    /// All unused inputs up to `tick`, merged, and whether the one for `tick` itself is missing.
    pub(super) fn take<G: Game>(&mut self, game: &G, tick: Tick) -> Option<(Bytes, bool)> {
        let (first, mut merged) = (*self.waiting.first_key_value()?.0, None::<Input>);
        while let Some(entry) = self.waiting.first_entry().filter(|entry| *entry.key() <= tick) {
            self.newest_used = *entry.key();
            let later = entry.remove();
            self.newest_claim = later.claim;
            let both = merged.and_then(|earlier| {
                let bytes = merge(game, &earlier.bytes, &later.bytes).ok()?;
                // If the earlier one has left a press in it, that was aimed at the earlier screen.
                (bytes != later.bytes).then_some(Input { bytes, claim: earlier.claim })
            });
            merged = Some(both.unwrap_or(later));
        }
        let Input { bytes, claim } = merged?;
        self.last_taken = Some(Taken { tick, first, claim });
        Some((bytes, self.newest_used < tick))
    }

    /// For the tick that has just been settled: the first and the newest tick that its input was
    /// made for, and what was on screen. A guess goes on from the last claim.
    pub(in crate::room) fn used_in(&self, tick: Tick) -> ([Tick; 2], Option<Claim>) {
        match self.last_taken.filter(|taken| taken.tick == tick) {
            Some(Taken { first, claim, .. }) => ([first, self.newest_used], claim),
            None => {
                let claim = self.newest_claim.map(|it| it.later_by(tick.since(self.newest_used)));
                ([tick, self.newest_used], claim)
            }
        }
    }
}

fn merge<G: Game>(game: &G, earlier: &Bytes, later: &Bytes) -> Result<Bytes, WireError> {
    encode_input(&game.merge_input(&decode_accepted(earlier)?, &decode_accepted(later)?))
}
