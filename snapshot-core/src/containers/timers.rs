//! A queue of things to do later.

use super::{List, Map};
use crate::store::{Heap, HeapMut};
use crate::{Key, Snapshot};

/// Names a timer in the [`Timers`] that scheduled it. It is never reused.
#[derive(Snapshot, Key, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[snapshot(name = "snapshot::TimerId")]
pub struct TimerId(u64);

/// Events that are due at a time of the game's own clock, usually a tick. It follows the
/// conventions of [`List`]. Events that are due together come in order of scheduling.
///
/// ```
/// # use snapshot_core::{Timers, World};
/// # snapshot_core::register!(Timers<char>);
/// # let mut world = World::new();
/// let mut timers = Timers::new();
/// let fuse = timers.schedule(10, 'a', &mut world);
/// timers.schedule(12, 'b', &mut world);
/// assert_eq!(timers.cancel(fuse, &mut world), Some('a'));
/// assert_eq!(timers.pop_due(11, &mut world), None);
/// assert_eq!(timers.pop_due(12, &mut world), Some('b'));
/// ```
#[derive(Snapshot, Debug)]
#[snapshot(name = "snapshot::Timers")]
pub struct Timers<T> {
    pending: Map<TimerId, (u64, T)>,
    /// A binary heap, earliest first. Cancelled timers leave it when they reach the top, or when
    /// they are most of it.
    queue: List<(u64, TimerId)>,
    scheduled: u64,
}

impl<T: Snapshot> Timers<T> {
    /// No timers.
    pub const fn new() -> Self {
        Self { pending: Map::new(), queue: List::new(), scheduled: 0 }
    }

    /// The number of pending timers.
    pub fn len(&self, heap: &impl AsRef<Heap>) -> usize {
        self.pending.len(heap)
    }

    /// Whether no timer is pending.
    pub fn is_empty(&self, heap: &impl AsRef<Heap>) -> bool {
        self.pending.is_empty(heap)
    }

    /// When a timer is due and its event, if it is still pending.
    pub fn get<'h>(&self, timer: TimerId, heap: &'h impl AsRef<Heap>) -> Option<(u64, &'h T)> {
        self.pending.get(&timer, heap).map(|(due, event)| (*due, event))
    }

    /// A timer's event, if it is still pending.
    pub fn get_mut<'h>(&mut self, timer: TimerId, heap: &'h mut impl HeapMut) -> Option<&'h mut T> {
        self.pending.get_mut(&timer, heap).map(|(_, event)| event)
    }

    /// Each pending timer with its time and its event, in the order in which they come due. This
    /// sorts them.
    pub fn iter<'h, H: AsRef<Heap>>(
        &self,
        heap: &'h H,
    ) -> impl ExactSizeIterator<Item = (TimerId, u64, &'h T)> + use<'h, T, H> {
        let mut all =
            Vec::from_iter(self.pending.iter(heap).map(|(id, (due, it))| (*id, *due, it)));
        all.sort_by_key(|&(timer, due, _)| (due, timer));
        all.into_iter()
    }

    /// When the earliest timer is due.
    pub fn next_due(&self, heap: &impl AsRef<Heap>) -> Option<u64> {
        let &(due, timer) = self.queue.first(heap)?;
        match self.pending.contains_key(&timer, heap) {
            true => Some(due),
            // A migration has removed the event, because it owned an object that was dropped.
            false => self.pending.iter(heap).map(|(_, (due, _))| *due).min(),
        }
    }

    /// Schedules `event` for the time `due`.
    #[track_caller]
    pub fn schedule(&mut self, due: u64, event: T, heap: &mut impl HeapMut) -> TimerId {
        crate::SizeLimitError::or_panic(self.try_schedule(due, event, heap))
    }

    /// As [`schedule`](Self::schedule), unless the world is at its size limit.
    #[track_caller]
    pub fn try_schedule(
        &mut self,
        due: u64,
        event: T,
        heap: &mut impl HeapMut,
    ) -> Result<TimerId, crate::SizeLimitError> {
        let (heap, timer) = (heap.heap_mut(), TimerId(self.scheduled));
        let blocks = usize::from(self.is_empty(heap)) + usize::from(self.queue.is_empty(heap));
        let entries = <(TimerId, u64, T)>::WIDTH + <(u64, TimerId)>::WIDTH;
        heap.check_room(heap.room_for(blocks)? + entries as u64)?;
        self.pending.set(timer, (due, event), heap);
        self.queue.push((due, timer), heap);
        self.scheduled = self.scheduled.wrapping_add(1);
        let mut child = self.queue.len(heap) - 1;
        while child > 0 && self.queue.get(child, heap) < self.queue.get((child - 1) / 2, heap) {
            self.queue.swap(child, (child - 1) / 2, heap);
            child = (child - 1) / 2;
        }
        Ok(timer)
    }

    /// Cancels a timer and returns its event, if it was still pending.
    #[must_use = "what it owns stays for a while if it is dropped; see `HeapMut::discard`"]
    pub fn cancel(&mut self, timer: TimerId, heap: &mut impl HeapMut) -> Option<T> {
        let (_, event) = self.pending.remove(&timer, heap)?;
        self.drop_cancelled(heap);
        Some(event)
    }

    /// Cancels the timers that `keep` does not accept, and frees what their events owned. It gets
    /// each one's time and event, in no particular order.
    pub fn retain<H: HeapMut>(&mut self, heap: &mut H, mut keep: impl FnMut(u64, &T, &H) -> bool) {
        self.pending.retain(heap, |_, (due, event), heap| keep(*due, event, heap));
        self.drop_cancelled(heap);
    }

    /// Cancels all timers, and frees what their events owned.
    pub fn clear(&mut self, heap: &mut impl HeapMut) {
        self.pending.clear(heap);
        self.queue.clear(heap);
    }

    /// Removes the earliest event, if it is due by `now`. Call it in a loop.
    #[must_use = "what it owns stays for a while if it is dropped; see `HeapMut::discard`"]
    pub fn pop_due(&mut self, now: u64, heap: &mut impl HeapMut) -> Option<T> {
        let &(_, timer) = self.queue.first(heap).filter(|(due, _)| *due <= now)?;
        self.cancel(timer, heap).or_else(|| {
            // A migration has removed the event, because it owned an object that was dropped.
            self.drop_cancelled(heap);
            self.pop_due(now, heap)
        })
    }

    fn drop_cancelled(&mut self, heap: &mut impl HeapMut) {
        if self.queue.len(heap) > 2 * self.pending.len(heap) {
            self.queue.retain(heap, |(_, timer), heap| self.pending.contains_key(timer, heap));
            // A sorted list is already a valid binary heap.
            self.queue.as_mut_slice(heap).sort_unstable();
        }
        while self.queue.first(heap).is_some_and(|it| !self.pending.contains_key(&it.1, heap)) {
            _ = self.queue.swap_remove(0, heap);
            let mut parent = 0;
            loop {
                let queue = self.queue.as_slice(heap);
                let children = 2 * parent + 1..queue.len().min(2 * parent + 3);
                match children.min_by_key(|&child| queue[child]) {
                    Some(child) if queue[child] < queue[parent] => {
                        self.queue.swap(parent, child, heap);
                        parent = child;
                    }
                    _ => break,
                }
            }
        }
    }
}

impl<T: Snapshot> Default for Timers<T> {
    fn default() -> Self {
        Self::new()
    }
}
