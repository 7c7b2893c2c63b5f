//! The calls with which `step` makes up for latency under state sync.

use std::any::Any;
use std::collections::BTreeMap;

use snapshot_core::{Handle, Object, World};

use super::{Game, Seen, Step};
use crate::base::PlayerId;

/// An object that a player's input has spawned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spawn {
    /// Whose input it was.
    pub player: PlayerId,
    /// How many of its type that player had spawned before it in the same tick.
    pub order: u32,
    /// The object.
    pub object: Handle<dyn Any>,
}

/// Prediction and lag compensation.
impl<G: Game> Step<G> {
    /// The world as a player had it on screen when they made this tick's input. Test their shots
    /// against it, and apply the hits to the present world.
    ///
    /// The client's word is clamped to [`Game::REWIND`] and to what its connection makes possible.
    /// An offline game gets the world of the last tick. It is `None` in lockstep, in
    /// [`Game::predict`], without a `REWIND`, and for a player who has no input in this tick.
    #[doc(alias = "lag compensation", alias = "rewind", alias = "hit registration")]
    pub fn seen_by(&self, player: PlayerId) -> Option<Seen> {
        self.screens.seen_by(player)
    }

    /// Says that a player's input has just spawned this object. Call it in the code that
    /// [`Game::step`] and [`Game::predict`] share, and the player's client knows the object that it
    /// predicted and the server's for one and the same. In lockstep, it does that across rollbacks.
    ///
    /// It changes nothing in the world.
    #[doc(alias = "predicted spawn", alias = "prespawn")]
    pub fn spawned_by<T: Object + ?Sized>(&mut self, player: PlayerId, object: Handle<T>) {
        self.spawned.extend(Handle::from_bits(object.to_bits()).map(|object| (player, object)));
    }

    /// Those of these objects that outlast the step.
    pub(crate) fn spawns(&self, world: &World) -> Vec<Spawn> {
        let mut counts = BTreeMap::new();
        let spawn = |&(player, object): &(PlayerId, Handle<dyn Any>)| {
            let count: &mut u32 = counts.entry((player, world.type_name(object)?)).or_default();
            Some(Spawn { player, order: std::mem::replace(count, *count + 1), object })
        };
        self.spawned.iter().filter_map(spawn).collect()
    }
}
