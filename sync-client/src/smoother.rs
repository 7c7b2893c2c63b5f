//! What to draw: blended between ticks, with corrections fading out.

use std::collections::HashMap;
use std::time::Duration;

use snapshot_core::{Blend, Handle, Object};
use sync_protocol::Tick;

use crate::View;
use crate::identity::Birth;

/// The share of a correction that is left when its time to fade is over.
const FADED: f32 = 0.05;

/// A smaller share than this is dropped.
const INVISIBLE: f32 = 0.001;

/// An object that has not been drawn for this long is forgotten.
const MEMORY: Duration = Duration::from_secs(1);

/// Gives each object the value to draw it with, in every mode.
///
/// That value is blended between ticks, does not slide across a teleport, and hides a rollback or a
/// misprediction by fading the difference out. Keep one smoother for each thing that you read, such
/// as a pose. It follows objects whose handles change, and forgets those that are no longer drawn.
///
/// ```
/// # use snapshot_core::Snapshot;
/// # use sync_client::{Smoother, View};
/// # use sync_protocol::Angle;
/// #[derive(Snapshot)]
/// struct Tank {
///     position: [f32; 2],
///     heading: f32,
/// }
///
/// let mut poses = Smoother::new(5.0); // a move of over 5 m is a teleport
/// let mut frame = |view: View| {
///     for (tank, _) in view.iter::<Tank>() {
///         let pose = poses.get(&view, tank, |it| (it.position, Angle(it.heading)));
///     }
/// };
/// ```
#[derive(Debug)]
#[doc(alias = "interpolation", alias = "error smoothing", alias = "visual correction")]
pub struct Smoother<V> {
    teleport: f32,
    fade: Duration,
    tracks: HashMap<Key, Track<V>>,
    swept: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key {
    /// An object that was never predicted, by its lineage and the bits of its handle.
    Handle(u64, u64),
    Birth(Birth),
}

/// An object as it was last drawn.
#[derive(Clone, Copy, Debug)]
struct Track<V> {
    ticks: [Tick; 2],
    values: [V; 2],
    blend: f32,
    /// That of the prediction which it came from, if it came from one.
    revision: Option<u64>,
    time: Duration,
    error: Option<Error<V>>,
}

/// Where an object was drawn and where it should have been, and how much of that is still shown.
#[derive(Clone, Copy, Debug)]
struct Error<V> {
    right: V,
    wrong: V,
    weight: f32,
}

impl<V: Blend> Smoother<V> {
    /// A smoother that draws a move or a correction of over `teleport` as a jump. That is a
    /// [distance](Blend::distance) between two values, and may be infinite.
    pub fn new(teleport: f32) -> Self {
        let (tracks, swept) = Default::default();
        Self { teleport, fade: Duration::from_millis(200), tracks, swept }
    }

    /// The time in which a correction fades to a twentieth: 200 ms unless set.
    #[must_use]
    pub fn fade(self, fade: Duration) -> Self {
        Self { fade, ..self }
    }

    /// What to draw of the value that `read` takes from an object, unless the view lacks the object.
    pub fn get<T: Object + ?Sized>(
        &mut self,
        view: &View<'_>,
        object: Handle<T>,
        read: impl Fn(&T) -> V,
    ) -> Option<V> {
        let (blended, any) = (view.get(object)?, Handle::from_bits(object.to_bits())?);
        let (from, to) = (read(blended.previous), read(blended.current));
        let mut track = Track {
            ticks: [blended.previous_tick, blended.tick],
            values: [if from.distance(to) <= self.teleport { from } else { to }, to],
            blend: blended.blend,
            revision: view.revision_of(any),
            time: view.time,
            error: None,
        };
        let Some(identities) = view.identities else { return Some(track.at(track.blend)) };
        self.forget_undrawn(view.time);
        let key = identities.birth(any);
        let key = key.map_or(Key::Handle(identities.lineage, any.to_bits()), Key::Birth);
        track.error = self.tracks.get(&key).and_then(|last| self.error(last, &track));
        self.tracks.insert(key, track);
        Some(with_error(track.at(track.blend), track.error))
    }

    /// What is left of the last error, with any correction since.
    fn error(&self, last: &Track<V>, next: &Track<V>) -> Option<Error<V>> {
        let elapsed = next.time.checked_sub(last.time).filter(|&it| it <= self.fade)?;
        let left = last.error.map(|error| Error {
            weight: error.weight * FADED.powf(elapsed.div_duration_f32(self.fade)),
            ..error
        });
        let left = left.filter(|error| error.weight > INVISIBLE);
        if last.revision == next.revision {
            return left;
        }
        // The two predictions are compared at a moment that both have, if there is one.
        let ([from, to], start) = (last.ticks, next.ticks[0]);
        let (wrong, right) = if last.revision.is_none() || next.revision.is_none() {
            (last.at(last.blend), next.values[0])
        } else if last.ticks == next.ticks {
            (last.at(next.blend), next.at(next.blend))
        } else {
            (last.at(start.since(from) as f32 / to.since(from).max(1) as f32), next.values[0])
        };
        let wrong = with_error(wrong, left);
        (right.distance(wrong) <= self.teleport).then_some(Error { right, wrong, weight: 1.0 })
    }

    fn forget_undrawn(&mut self, now: Duration) {
        if now.abs_diff(self.swept) > MEMORY {
            self.tracks.retain(|_, track| now.abs_diff(track.time) <= MEMORY);
            self.swept = now;
        }
    }
}

impl<V: Blend> Track<V> {
    fn at(&self, share: f32) -> V {
        self.values[0].blend(self.values[1], share)
    }
}

fn with_error<V: Blend>(value: V, error: Option<Error<V>>) -> V {
    error.map_or(value, |it| value.blend(value.shift(it.right, it.wrong), it.weight))
}
