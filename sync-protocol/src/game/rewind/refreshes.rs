//! When a budget has refreshed each object of one client, and so where that client drew it.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};

use snapshot_core::Handle;

use super::{Claim, Leg, Trail};
use crate::base::Tick;

type Object = Handle<dyn Any>;

/// A wait for a refresh: the tick of the older value, and that of the state which ended the wait.
type Wait = [Tick; 2];

/// The last states that were sent to one client.
#[derive(Clone, Debug, Default)]
pub struct RefreshLog {
    /// Each state's tick, and the objects whose wait it ended, with the ticks of their older values.
    states: VecDeque<(Tick, Vec<(Object, u64)>)>,
    /// Those that the newest state defers, in order of handle.
    waiting: Vec<(Object, u64)>,
}

impl RefreshLog {
    /// Notes a state and the objects that it defers, and forgets the states before `oldest`.
    pub fn note(&mut self, tick: Tick, deferred: &[(Object, u64)], oldest: Tick) {
        let mut refreshed = std::mem::replace(&mut self.waiting, deferred.to_vec());
        refreshed.retain(|waited| deferred.binary_search(waited).is_err());
        refreshed.shrink_to_fit();
        while self.states.pop_front_if(|state| state.0 < oldest).is_some() {}
        self.states.push_back((tick, refreshed));
    }

    /// The objects that were not drawn at the moment of the view, with their own moments, in order.
    /// It assumes that every state arrived.
    pub(super) fn drawn_at(&self, view: Claim) -> Vec<(Object, Claim)> {
        let mut waits = BTreeMap::<Object, Vec<Wait>>::new();
        let ended = self.states.iter().map(|(tick, refreshed)| (*tick, refreshed));
        for (until, objects) in ended.chain([(Tick::MAX, &self.waiting)]) {
            for &(object, since) in objects {
                waits.entry(object).or_default().push([Tick::new(since), until]);
            }
        }
        let shown = self.states.iter().map(|state| state.0).take_while(|&tick| tick <= view.to);
        let shown = Vec::from_iter(shown);
        let own = |(object, waits): (_, Vec<_>)| Some((object, follow(&waits, &shown, view)?));
        waits.into_iter().filter_map(own).collect()
    }
}

/// Moves one object through the states that have been shown, as the client has.
fn follow(mut waits: &[Wait], shown: &[Tick], view: Claim) -> Option<Claim> {
    let (mut trail, mut waiting_since) = (Trail::default(), None);
    for &[from, to] in shown.array_windows() {
        while let [[_, until], later @ ..] = waits
            && *until < to
        {
            waits = later;
        }
        let wait = waits.first().copied().filter(|&[since, _]| since < to);
        waiting_since = wait.filter(|&[_, until]| until > to).map(|[since, _]| since);
        if waiting_since.is_none() && (wait.is_some() || !trail.legs().is_empty()) {
            trail.push(Leg::new([from, to], wait), ());
        }
        let reached = view.ticks_past_from() + view.from.since(from) as f64;
        let reached = reached - from.since(view.from) as f64;
        trail.advance(reached.clamp(0.0, to.since(from) as f64));
    }
    let moving = trail.legs().front().map(|(leg, ())| Claim::new(leg.ticks, trail.blend()));
    moving.or(waiting_since.map(Claim::at))
}
