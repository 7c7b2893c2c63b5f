//! What one client, or one team, sees of the world from state to state.

use std::any::Any;
use std::collections::VecDeque;

use snapshot_core::replication::{self, Replica, Transition, ViewEncoder, ViewState};
use snapshot_core::{Handle, Interest, Owner, World};
use sync_protocol::wire::{StateNotes, ViewKey};
use sync_protocol::{Game, PlayerId, Sight, Tick};

use super::budget::{Allowance, commit_own};
use crate::limits::MAX_NOTE_AGE;

/// The room's world at one tick, as any thread may read it.
pub(super) struct Source<'a, G> {
    pub(super) game: &'a G,
    pub(super) world: &'a World,
    /// That world with each object masked and rounded.
    pub(super) replica: &'a Replica,
    pub(super) tick: Tick,
    /// Whether players predict from their own objects, which then must never be deferred.
    pub(super) predicts: bool,
}

/// One view at one tick. Clones share it.
#[derive(Clone)]
pub(super) struct State {
    pub(super) tick: Tick,
    /// Nothing if the view is one client's own.
    pub(super) shared: Option<ViewKey>,
    pub(super) contents: ViewState,
    /// The first tick since which the view has not changed.
    pub(super) steady_since: Tick,
}

pub(super) struct View {
    objects: replication::View,
    shared: Option<ViewKey>,
    latest: Option<State>,
    /// Whether objects may enter and leave it. If not, all that come and go are spawned and destroyed.
    is_partial: bool,
    /// Those of recent states that have any, oldest first.
    notes: VecDeque<StateNotes>,
}

impl View {
    /// Only a view that is not shared has an owner's fields.
    pub(super) fn new(shared: Option<ViewKey>, player: Option<PlayerId>) -> Self {
        let objects = replication::View::new(player.filter(|_| shared.is_none()).owner_id());
        Self { objects, shared, latest: None, is_partial: false, notes: VecDeque::new() }
    }

    pub(super) fn latest(&self) -> Option<&State> {
        self.latest.as_ref()
    }

    /// Whether its latest state has an object.
    pub(super) fn contains(&self, object: Handle<dyn Any>) -> bool {
        self.objects.contains(object)
    }

    /// Its bytes with those of its latest state.
    pub(super) fn memory(&self) -> usize {
        self.objects.memory() + self.notes.iter().map(StateNotes::memory).sum::<usize>()
    }

    /// The state of the source's tick. With a budget, it may leave some objects as they were, so
    /// that the delta from this baseline keeps to the allowance.
    pub(super) fn capture<G: Game>(
        &mut self,
        source: &Source<G>,
        sight: &mut Sight<G>,
        encoder: &mut ViewEncoder,
        budget: Option<(&State, Allowance)>,
    ) -> State {
        let &Source { replica, tick, .. } = source;
        if let Some(state) = self.latest.as_ref().filter(|state| state.tick == tick) {
            return state.clone();
        }
        self.is_partial |= budget.is_some() || !sight.is_everything();
        let list = |interest: &mut Interest<'_>| sight.list(interest);
        // A first state that deferred anything would take objects away from a returning client.
        let contents = match budget.filter(|_| self.latest.is_some()) {
            Some((baseline, mut allowance)) => {
                let notes = self.notes_after(baseline.tick).into_iter().flatten();
                allowance.bytes =
                    allowance.bytes.saturating_sub(StateNotes::encode(tick, notes).len());
                self.objects.update_within(replica, encoder, &baseline.contents, list, |choice| {
                    if source.predicts {
                        commit_own(choice);
                    }
                    allowance.spend(choice, tick, G::TICK_RATE);
                })
            }
            None => self.objects.update(replica, encoder, list),
        };
        if self.is_partial {
            self.take_notes(tick, &contents);
            self.forget_notes_through(tick.back(G::TICK_RATE.ticks(MAX_NOTE_AGE)));
        }
        let same = self.latest.as_ref().filter(|it| it.contents.checksum() == contents.checksum());
        let steady_since = same.map_or(tick, |state| state.steady_since);
        self.latest.insert(State { tick, shared: self.shared, contents, steady_since }).clone()
    }

    /// The notes of the states after `tick`, or nothing if a client needs none for this view.
    pub(super) fn notes_after(&self, tick: Tick) -> Option<impl Iterator<Item = &StateNotes>> {
        let first = self.notes.partition_point(|notes| notes.tick <= tick);
        self.is_partial.then(|| self.notes.range(first..))
    }

    pub(super) fn forget_notes_through(&mut self, tick: Tick) {
        while self.notes.pop_front_if(|notes| notes.tick <= tick).is_some() {}
    }

    fn take_notes(&mut self, tick: Tick, contents: &ViewState) {
        let mut notes = StateNotes::new(tick);
        for &(handle, transition) in contents.transitions() {
            match transition {
                Transition::Spawned => notes.spawned.push(handle),
                Transition::Destroyed => notes.destroyed.push(handle),
                Transition::Entered | Transition::Left => {}
            }
        }
        let mut waiting = contents.deferred().iter().map(|&(handle, _)| handle).peekable();
        for &(handle, valid_until) in self.latest.iter().flat_map(|it| it.contents.deferred()) {
            while waiting.next_if(|other| *other < handle).is_some() {}
            if waiting.peek() != Some(&handle) && self.objects.contains(handle) {
                notes.note_overdue(handle, Tick::new(valid_until));
            }
        }
        self.notes.extend(Some(notes).filter(|notes| !notes.is_empty()));
    }
}
