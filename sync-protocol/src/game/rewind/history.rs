//! The worlds of the last ticks.

use std::collections::VecDeque;
use std::sync::Arc;

use snapshot_core::World;

use super::Claim;
use crate::base::Tick;
use crate::game::Game;
use crate::game::blended::Span;
use crate::limits::MAX_REWIND;

/// A ring of copies of a world, one for each tick. Clones share them. The default one keeps none.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Oldest first. Overwriting the oldest costs what has changed since its tick.
    worlds: Arc<VecDeque<Arc<World>>>,
    newest: Tick,
    capacity: usize,
}

impl History {
    /// An empty one with room for the game's [`REWIND`](Game::REWIND).
    pub fn new<G: Game>() -> Self {
        let ticks = G::TICK_RATE.ticks(G::REWIND.min(MAX_REWIND)) as usize;
        Self { capacity: ticks + usize::from(ticks > 0), ..Self::default() }
    }

    /// An empty one with room for the last tick, if the game rewinds at all.
    pub(crate) fn of_last_tick<G: Game>() -> Self {
        Self { capacity: Self::new::<G>().capacity.min(1), ..Self::default() }
    }

    /// How many worlds it keeps.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// This one with other worlds, which are oldest first and end at this tick.
    pub(crate) fn with(self, worlds: impl Iterator<Item = World>, newest: Tick) -> Self {
        Self { worlds: Arc::new(worlds.map(Arc::new).collect()), newest, ..self }
    }

    /// Its worlds, oldest first.
    pub(crate) fn worlds(&self) -> impl DoubleEndedIterator<Item = &World> + ExactSizeIterator {
        self.worlds.iter().map(|world| &**world)
    }

    /// Adds the world of a tick. After a gap it starts anew.
    pub fn record(&mut self, tick: Tick, world: &World) {
        if self.capacity == 0 {
            return;
        }
        let worlds = Arc::make_mut(&mut self.worlds);
        if tick == self.newest {
            worlds.pop_back();
        } else if tick != self.newest + 1 {
            worlds.clear();
        }
        let oldest = if worlds.len() >= self.capacity { worlds.pop_front() } else { None };
        // One that another thread still reads cannot be overwritten.
        let mut copy = oldest.and_then(Arc::into_inner).unwrap_or_default();
        copy.clone_from(world);
        worlds.push_back(Arc::new(copy));
        self.newest = tick;
    }

    /// The nearest moment that it has, if it has any.
    pub(super) fn clamp(&self, claim: Claim) -> Option<Claim> {
        let oldest = self.newest.back(self.worlds.len().checked_sub(1)? as u64);
        Some(claim.within(oldest, self.newest))
    }

    /// The worlds around that moment.
    pub(super) fn span(&self, claim: Claim) -> Option<Span<'_>> {
        let claim = self.clamp(claim)?;
        let world = |tick| &*self.worlds[self.worlds.len() - 1 - self.newest.since(tick) as usize];
        let ticks = [claim.from, claim.to];
        Some(Span { ticks, worlds: ticks.map(world), blend: claim.share() })
    }
}
