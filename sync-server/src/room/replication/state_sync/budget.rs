//! Chooses the objects that a state refreshes, when not all that have changed fit in it.

use std::time::Duration;

use snapshot_core::replication::{Choice, Refresh};
use sync_protocol::{Tick, TickRate};

use crate::limits::MAX_DEFERRAL;

/// What it costs to tell a client from which tick an object's older value was.
const NOTE_BITS: usize = 16;

/// An object that is missing from the screen is worse than one that is out of date.
const ENTERING_WEIGHT: f32 = 4.0;

/// The most of a state that goes to objects for having waited. The rest goes by priority.
const MAX_WAITERS_SHARE: f64 = 0.8;

/// What one state may hold.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// In all, with what it repeats because that has not been acknowledged.
    pub(super) bytes: usize,
    /// Of new refreshes. A state that took more would leave the next ones no room.
    pub(super) new_bytes: usize,
    /// The time until the next state.
    pub(super) gap: Duration,
}

impl Allowance {
    /// Defers what does not fit in the state of `tick`. At least one object is always refreshed.
    pub(super) fn spend(self, choice: &mut Choice, tick: Tick, rate: TickRate) {
        let has_note = |it: &Refresh| !it.is_entering && it.waiting_since < tick.get();
        let cost = |it: &Refresh| it.bits as usize + NOTE_BITS * usize::from(has_note(it));
        let free = 8 * self.bytes.saturating_sub(choice.committed_bytes);
        let refreshes = &mut choice.refreshes[..];
        if refreshes.iter().map(cost).sum::<usize>() <= free {
            return;
        }
        let room = free.min(8 * self.new_bytes);

        // Those that have waited longest get just enough for none to pass its deadline.
        refreshes.sort_by_key(|it| it.waiting_since);
        let (mut sum, mut needed) = (0, 0.0_f64);
        for it in &*refreshes {
            let waited = rate.duration(tick.get().saturating_sub(it.waiting_since));
            sum += cost(it);
            let time_left = MAX_DEFERRAL.saturating_sub(waited).max(self.gap);
            needed = needed.max(sum as f64 * self.gap.div_duration_f64(time_left));
        }
        let share = needed.min(room as f64 * MAX_WAITERS_SHARE) as usize;
        let (mut waiters, mut spent) = (0, 0);
        // One that is larger than the share must still get its turn.
        let is_overdue = |it: &Refresh| it.waiting_since + rate.ticks(MAX_DEFERRAL) <= tick.get();
        while let Some(it) = refreshes.get(waiters)
            && (spent < share && spent + cost(it) <= room || waiters == 0 && is_overdue(it))
        {
            (waiters, spent) = (waiters + 1, spent + cost(it));
        }

        let urgency =
            |it: &Refresh| it.priority * if it.is_entering { ENTERING_WEIGHT } else { 1.0 };
        let rest = &mut refreshes[waiters..];
        rest.sort_by(|a, b| urgency(b).total_cmp(&urgency(a)));
        // Filling the last bits with whatever is cheap would favour the objects that were just
        // sent. They add little to this delta, but stay in the following ones for longer.
        for (rank, it) in rest.iter_mut().enumerate() {
            spent += cost(it);
            it.defer = rank > 0 && spent > room;
        }
    }
}

/// Sends the viewer's own objects whatever the allowance, and charges it for them.
pub(super) fn commit_own(choice: &mut Choice) {
    let own = choice.refreshes.extract_if(.., |it| it.is_own);
    choice.committed_bytes += own.map(|it| it.bits as usize).sum::<usize>().div_ceil(8);
}
