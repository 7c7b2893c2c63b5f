//! The schedule of a chore that is never under way twice at once.

use std::time::Instant;

/// By default the chore is not due until somebody [asks](Self::ask) for it.
#[derive(Default)]
pub(super) struct Timer {
    due: Option<Instant>,
    under_way: bool,
}

impl Timer {
    /// Makes the chore due at this time or before. One that is under way is then done again.
    pub(super) fn ask(&mut self, at: Instant) {
        self.due = Some(self.due.map_or(at, |due| due.min(at)));
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.due.filter(|_| !self.under_way)
    }

    /// Returns whether the chore is to start now.
    pub(super) fn start(&mut self, now: Instant) -> bool {
        let is_due = self.due().is_some_and(|due| due <= now);
        if is_due {
            *self = Self { due: None, under_way: true };
        }
        is_due
    }

    pub(super) fn finish(&mut self, next: Instant) {
        self.under_way = false;
        self.ask(next);
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.under_way
    }
}
