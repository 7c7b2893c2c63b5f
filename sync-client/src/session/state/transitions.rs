//! Tells objects that entered or left the sight from those that were spawned or destroyed.

use std::any::Any;
use std::collections::BTreeSet;

use snapshot_core::{Changes, Handle};
use sync_protocol::wire::StateNotes;

use crate::limits::MAX_UNTAKEN_TRANSITIONS;

/// What the server has said about the states that were shown since the game last took its changes.
#[derive(Default)]
pub(super) struct Transitions {
    /// Whether objects may have entered or left.
    is_partial: bool,
    spawned: BTreeSet<Handle<dyn Any>>,
    destroyed: BTreeSet<Handle<dyn Any>>,
}

impl Transitions {
    /// Nothing is known of how a snapshot's objects came or went, so none counts as spawned or
    /// destroyed.
    pub(super) fn after_snapshot() -> Self {
        Self { is_partial: true, ..Self::default() }
    }

    pub(super) fn note(&mut self, all: &[StateNotes]) {
        self.is_partial = true;
        for notes in all {
            for (known, new) in
                [(&mut self.spawned, &notes.spawned), (&mut self.destroyed, &notes.destroyed)]
            {
                known.extend(new.iter().take(MAX_UNTAKEN_TRANSITIONS - known.len()));
            }
        }
    }

    pub(super) fn explain(&mut self, changes: &mut Changes) {
        let Self { is_partial: true, spawned, destroyed } = std::mem::take(self) else { return };
        changes.entered.extend(changes.spawned.iter().filter(|it| !spawned.contains(it)));
        changes.left.extend(changes.despawned.iter().filter(|it| !destroyed.contains(it)));
    }
}
