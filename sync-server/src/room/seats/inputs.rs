//! One player's inputs, from their arrival until a tick uses them.

use std::collections::BTreeMap;

use bytes::Bytes;
use sync_protocol::wire::{decode_accepted, decode_untrusted, encode_input};
use sync_protocol::{Game, Reason, Tick, WireError};

#[derive(Default)]
pub(in crate::room) struct Inputs {
    /// Inputs after `newest_used`. The limit on an input's lead bounds them.
    waiting: BTreeMap<Tick, Bytes>,
    newest_used: Tick,
}

impl Inputs {
    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.waiting.clear();
    }

    /// Keeps the inputs that it has not seen before. They are for consecutive ticks back from
    /// `newest`, and an empty one stands for a tick that the client skipped.
    pub(in crate::room) fn offer<G: Game>(
        &mut self,
        newest: Tick,
        inputs: Vec<Bytes>,
    ) -> Result<(), Reason> {
        for (age, input) in (0..).zip(inputs) {
            let tick = newest.back(age);
            if tick > self.newest_used && !self.waiting.contains_key(&tick) {
                match decode_untrusted::<G::Input>(&input) {
                    // A slice would keep the packet's whole receive buffer alive.
                    Ok(_) => drop(self.waiting.insert(tick, Bytes::copy_from_slice(&input))),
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
        self.waiting.extend(default.ok().map(|bytes| (self.newest_used, bytes)));
    }

    /// All unused inputs up to `tick`, merged, and whether the one for `tick` itself is missing.
    pub(super) fn take<G: Game>(&mut self, game: &G, tick: Tick) -> Option<(Bytes, bool)> {
        let mut merged = None;
        while let Some(entry) = self.waiting.first_entry().filter(|entry| *entry.key() <= tick) {
            self.newest_used = *entry.key();
            let later = entry.remove();
            merged = Some(match merged {
                Some(earlier) => merge(game, &earlier, &later).unwrap_or(later),
                None => later,
            });
        }
        merged.map(|bytes| (bytes, self.newest_used < tick))
    }
}

fn merge<G: Game>(game: &G, earlier: &Bytes, later: &Bytes) -> Result<Bytes, WireError> {
    encode_input(&game.merge_input(&decode_accepted(earlier)?, &decode_accepted(later)?))
}
