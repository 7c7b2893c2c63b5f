//! Makes each event of `step` known once, however often its tick runs.

use std::collections::BTreeMap;

use sync_protocol::Tick;
use sync_protocol::wire::Emitted;

use crate::{EventId, Fate, GameEvent, Notice};

/// A predicted event stays here until its tick is confirmed. Cancelling it when a later prediction
/// lacks it would start its sound twice if the one after brings it back.
pub(super) struct Events<E> {
    predicted: BTreeMap<Tick, Vec<GameEvent<E>>>,
    next_id: u64,
}

impl<E: Clone + PartialEq> Events<E> {
    pub(super) fn new() -> Self {
        Self { predicted: BTreeMap::new(), next_id: 0 }
    }

    pub(super) fn predict(
        &mut self,
        tick: Tick,
        events: Vec<Emitted<E>>,
        out: &mut Vec<Notice<E>>,
    ) {
        let mut unmatched = self.predicted.remove(&tick).unwrap_or_default();
        let mut known = Vec::new();
        for Emitted { event, .. } in events.into_iter().filter(|emitted| !emitted.reliable) {
            known.push(take(&mut unmatched, &event).unwrap_or_else(|| {
                let new = self.create(tick, Fate::Predicted, event);
                out.push(Notice::Event(new.clone()));
                new
            }));
        }
        known.append(&mut unmatched);
        if !known.is_empty() {
            self.predicted.insert(tick, known);
        }
    }

    pub(super) fn confirm(
        &mut self,
        tick: Tick,
        events: Vec<Emitted<E>>,
        out: &mut Vec<Notice<E>>,
    ) {
        events.into_iter().for_each(|emitted| self.settle(tick, emitted, out));
        out.extend(self.predicted.remove(&tick).into_iter().flatten().map(cancel));
    }

    /// Reports one event of a true tick, which confirms an equal prediction if there is one.
    pub(super) fn settle(&mut self, tick: Tick, emitted: Emitted<E>, out: &mut Vec<Notice<E>>) {
        let predicted = self.predicted.get_mut(&tick).filter(|_| !emitted.reliable);
        match predicted.and_then(|predicted| take(predicted, &emitted.event)) {
            Some(known) => out.push(Notice::Event(GameEvent { fate: Fate::Confirmed, ..known })),
            None => self.happen(tick, emitted.event, out),
        }
    }

    /// Reports an event of a true tick that was not predicted.
    pub(super) fn happen(&mut self, tick: Tick, event: E, out: &mut Vec<Notice<E>>) {
        out.push(Notice::Event(self.create(tick, Fate::Happened, event)));
    }

    /// Gives up on the predictions for ticks whose true events will not be reported.
    pub(super) fn cancel_through(&mut self, tick: Tick, out: &mut Vec<Notice<E>>) {
        while let Some(entry) = self.predicted.first_entry().filter(|entry| *entry.key() <= tick) {
            out.extend(entry.remove().into_iter().map(cancel));
        }
    }

    fn create(&mut self, tick: Tick, fate: Fate, event: E) -> GameEvent<E> {
        self.next_id += 1;
        GameEvent { id: EventId(self.next_id), tick, fate, event }
    }
}

fn take<E: PartialEq>(known: &mut Vec<GameEvent<E>>, event: &E) -> Option<GameEvent<E>> {
    let index = known.iter().position(|known| known.event == *event)?;
    Some(known.remove(index))
}

fn cancel<E>(known: GameEvent<E>) -> Notice<E> {
    Notice::Event(GameEvent { fate: Fate::Cancelled, ..known })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_events_are_counted_and_one_that_comes_back_is_not_new() {
        let (mut events, mut out, tick) = (Events::new(), Vec::new(), Tick::new(7));
        let emit =
            |all: &str| all.chars().map(|event| Emitted { event, reliable: false }).collect();
        events.predict(tick, emit("aab"), &mut out);
        events.predict(tick, emit("a"), &mut out);
        events.predict(tick, emit("ba"), &mut out);
        events.confirm(tick, emit("cba"), &mut out);
        let reports = out.iter().map(|notice| match notice {
            Notice::Event(report) => (report.event, report.fate),
            other => panic!("{other:?}"),
        });
        use Fate::*;
        let predicted = [('a', Predicted), ('a', Predicted), ('b', Predicted)];
        let settled = [('c', Happened), ('b', Confirmed), ('a', Confirmed), ('a', Cancelled)];
        assert_eq!(Vec::from_iter(reports), [&predicted[..], &settled].concat());
    }
}
