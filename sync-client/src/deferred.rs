//! Blends each object that a budget has deferred between the ticks that it really has.
//!
//! Such an object gets a new value only now and then. When one comes, the object sets out towards
//! it from the old one, and takes about as long as lay between the two. So it trails the rest of
//! the view by about the time between its refreshes, and never jumps.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use snapshot_core::{Handle, Watcher, World};
use sync_protocol::Tick;
use sync_protocol::wire::StateNotes;

use crate::limits::{MAX_KEPT_WORLDS, MAX_WAITING_REFRESHES};

/// An object takes this much longer than the time between its values, and one state more, so that it
/// still moves if its next refresh comes a little later than its last.
const STRETCH: f64 = 1.25;

/// How many times faster than real time an object moves while it catches up.
const MAX_SPEED: f64 = 2.0;

/// A copy of an earlier state, for the old values in it. Many objects share one.
#[derive(Debug, Default)]
struct Kept {
    tick: Tick,
    world: World,
}

/// An object's way from one value to the next.
#[derive(Debug)]
struct Leg {
    from: Tick,
    to: Tick,
    /// It has the value of `from`. That of `to` is where the next leg starts, or in the newest world.
    start: Arc<Kept>,
}

impl Leg {
    fn ticks(&self) -> f64 {
        self.to.since(self.from) as f64
    }
}

#[derive(Debug, Default)]
struct Track {
    legs: VecDeque<Leg>,
    /// How many ticks of the first leg lie behind it.
    done: f64,
    speed: f64,
}

/// The two worlds that hold an object's values, and where between them it is.
pub(crate) struct Span<'a> {
    pub(crate) ticks: [Tick; 2],
    pub(crate) worlds: [&'a World; 2],
    pub(crate) blend: f32,
}

#[derive(Debug, Default)]
pub(crate) struct Deferred {
    /// The objects that trail the view, by the bits of their handles.
    tracks: BTreeMap<u64, Track>,
    kept: Vec<Arc<Kept>>,
    watcher: Watcher,
    /// The moment that the view shows, in ticks.
    shown: f64,
}

impl Deferred {
    /// Where an object is, unless it keeps up with the view, whose later world is `current`.
    pub(crate) fn span<'a>(&'a self, object: u64, current: &'a World) -> Option<Span<'a>> {
        let track = self.tracks.get(&object)?;
        let (leg, next) = (track.legs.front()?, track.legs.get(1));
        let worlds = [&leg.start.world, next.map_or(current, |next| &next.start.world)];
        Some(Span { ticks: [leg.from, leg.to], worlds, blend: (track.done / leg.ticks()) as f32 })
    }

    /// Moves every object on, as the view reaches a moment.
    pub(crate) fn advance(&mut self, moment: f64) {
        let elapsed = (moment - self.shown).max(0.0);
        self.shown += elapsed;
        self.tracks.retain(|_, track| {
            track.done += elapsed * track.speed;
            // An object that ends its way just as the view does must not miss that by a rounding.
            while let Some(leg) = track.legs.pop_front_if(|leg| leg.ticks() < track.done + 1e-3) {
                track.done = (track.done - leg.ticks()).max(0.0);
            }
            !track.legs.is_empty()
        });
    }

    /// The view sets out from one state to the next. `notes` are those of the states after the first.
    pub(crate) fn start(
        &mut self,
        [from, to]: [Tick; 2],
        worlds: [&World; 2],
        notes: &[StateNotes],
    ) {
        self.advance(from.get() as f64);
        if self.tracks.is_empty() && !notes.iter().any(StateNotes::has_overdue) {
            return;
        }
        self.watcher.look(worlds[0]);
        let changes = self.watcher.look(worlds[1]);
        for object in changes.despawned {
            self.tracks.remove(&object.to_bits());
        }
        for object in changes.changed {
            match overdue(object, notes) {
                Some([since, until]) => {
                    let since = since.min(from);
                    let time = STRETCH * until.since(since) as f64 + to.since(from) as f64;
                    self.add_leg(object, [since, until], time, (from, worlds[0]));
                }
                None if self.tracks.contains_key(&object.to_bits()) => {
                    self.add_leg(object, [from, to], to.since(from) as f64, (from, worlds[0]));
                }
                None => {}
            }
        }
    }

    /// The object should be at its end in `time` ticks. Past a limit, the object jumps to where the view is.
    fn add_leg(
        &mut self,
        object: Handle<dyn Any>,
        [from, to]: [Tick; 2],
        time: f64,
        previous: (Tick, &World),
    ) {
        let mut track = self.tracks.remove(&object.to_bits()).unwrap_or_default();
        let start = self.keep(from, previous);
        let Some(start) = start.filter(|_| from < to && track.legs.len() < MAX_WAITING_REFRESHES)
        else {
            return;
        };
        track.legs.push_back(Leg { from, to, start });
        let ahead = track.legs.iter().map(Leg::ticks).sum::<f64>() - track.done;
        track.speed = (ahead / time).min(MAX_SPEED);
        self.tracks.insert(object.to_bits(), track);
    }

    /// A copy of some state from `since` on, all of which have the object's old value.
    fn keep(&mut self, since: Tick, (tick, previous): (Tick, &World)) -> Option<Arc<Kept>> {
        if let Some(kept) = self.kept.last().filter(|kept| kept.tick >= since) {
            return Some(kept.clone());
        }
        let mut copy = match self.kept.iter().position(|kept| Arc::strong_count(kept) == 1) {
            Some(unused) => Arc::into_inner(self.kept.remove(unused))?,
            None => (self.kept.len() < MAX_KEPT_WORLDS).then(Kept::default)?,
        };
        copy.tick = tick;
        copy.world.clone_from(previous);
        self.kept.push(Arc::new(copy));
        self.kept.last().cloned()
    }
}

/// The ticks of an object's old and new value, if it had been deferred.
fn overdue(object: Handle<dyn Any>, notes: &[StateNotes]) -> Option<[Tick; 2]> {
    let mut all = notes.iter().filter_map(|it| Some([it.overdue_since(object)?, it.tick]));
    let [since, until] = all.next()?;
    Some([since, all.next_back().map_or(until, |[_, until]| until)])
}
