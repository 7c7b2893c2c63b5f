//! A node's lease on a shared store.

use std::time::{Duration, Instant};

use super::io::{Done, Finished, Renewal};
use super::timer::Timer;
use crate::host::task::Task;
use crate::limits::RENEWALS_PER_LEASE;
use crate::store::{Lane, Tables};

pub(super) struct Lease {
    address: String,
    length: Duration,
    expires: Instant,
    /// When it ran out, until it is renewed. Other nodes may be taking the rooms.
    lapsed: Option<Instant>,
    pub(super) timer: Timer,
}

impl Lease {
    pub(super) fn new(address: String, length: Duration, asked: Instant) -> Self {
        let mut timer = Timer::default();
        timer.ask(asked + length / RENEWALS_PER_LEASE);
        Self { address, length, expires: asked + length, lapsed: None, timer }
    }

    pub(super) fn has_lapsed(&self) -> bool {
        self.lapsed.is_some()
    }

    /// Returns whether it has run out just now.
    pub(super) fn lapse_if_due(&mut self, now: Instant) -> bool {
        let lapses = self.lapsed.is_none() && self.expires <= now;
        if lapses {
            tracing::error!("the lease has run out, so the rooms stop until the store answers");
            self.lapsed = Some(now);
        }
        lapses
    }

    pub(super) fn due(&self, is_empty: bool) -> Option<Instant> {
        let expiry = self.lapsed.is_none().then_some(self.expires);
        self.next_renewal(is_empty).into_iter().chain(expiry).min()
    }

    /// The next renewal, if it is due. `is_empty` says that the node has no rooms.
    pub(super) fn poll(
        &mut self,
        now: Instant,
        accepting: bool,
        is_empty: bool,
    ) -> Option<Task<Done>> {
        if self.next_renewal(is_empty)? > now || !self.timer.start(now) {
            return None;
        }
        // After a lapse, the node must show that it can store rooms before it holds any again.
        let lane = if self.has_lapsed() { Lane::Rooms } else { Lane::Leases };
        let (address, length) = (self.address.clone(), self.length);
        let renew = move |tables: &mut dyn Tables| tables.renew(&address, length, accepting);
        let renewal = Renewal { asked: now, accepting };
        Some(Task::query(lane, renew, move |outcome| Done(Finished::Renewed(renewal, outcome))))
    }

    pub(super) fn handle_renewed(&mut self, now: Instant, renewal: Renewal, succeeded: bool) {
        self.timer.finish(renewal.asked + self.length / RENEWALS_PER_LEASE);
        let expires = renewal.asked + self.length;
        if succeeded && expires > now && self.lapsed.is_none_or(|lapse| lapse <= renewal.asked) {
            self.expires = expires;
            if self.lapsed.take().is_some() {
                tracing::info!("the lease is renewed");
            }
        }
    }

    /// A renewal would keep other nodes from taking over the rooms that a lapse has stopped and that
    /// are not stored yet. So they get the length of a lease to do that.
    fn next_renewal(&self, is_empty: bool) -> Option<Instant> {
        let withheld = self.lapsed.filter(|_| !is_empty).map(|lapse| lapse + self.length);
        self.timer.due().map(|due| withheld.map_or(due, |until| until.max(due)))
    }
}
