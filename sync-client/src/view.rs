//! What a game draws.

use std::collections::BTreeMap;
use std::time::Duration;

use snapshot_core::{Handle, Object, World};
use sync_protocol::wire::Span;
use sync_protocol::{Blended, Tick};

use crate::deferred::Deferred;
use crate::identity::{self, Identities};

/// What to draw. It stands still while the client reconnects or catches up.
///
/// Read objects through [`get`](Self::get) and [`iter`](Self::iter), which know what is predicted
/// and what is deferred. A rollback may give a handle from a predicted tick to another object, so
/// whatever keeps handles must follow `take_changes`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(alias = "interpolation")]
pub struct View<'a> {
    /// The tick of `current`.
    pub tick: Tick,
    /// The later of the two worlds to draw. In lockstep it may be a prediction.
    pub current: &'a World,
    /// The tick of `previous`: one before `tick` in lockstep, and that of the state before under
    /// state sync.
    pub previous_tick: Tick,
    /// The earlier world on the same timeline, or the same one right after a snapshot.
    pub previous: &'a World,
    /// How far from `previous` to `current` the present lies, from 0 to 1.
    pub blend: f32,
    /// The tick of `confirmed`, which in play is never after `tick` in lockstep, and never before
    /// it under state sync.
    pub confirmed_tick: Tick,
    /// The newest world that no rollback will change.
    #[doc(alias = "authoritative")]
    pub confirmed: &'a World,
    /// The tick of `predicted`.
    pub predicted_tick: Tick,
    /// Under state sync, the newest state after `Game::predict` has run for each of the player's
    /// inputs since. If nothing is predicted that way, it is `current`.
    pub predicted: &'a World,
    /// Only under state sync.
    pub(crate) deferred: Option<&'a Deferred>,
    pub(crate) ahead: Option<Ahead<'a>>,
    /// Only for a client.
    pub(crate) identities: Option<&'a Identities>,
    /// When the client was last polled, from its start.
    pub(crate) time: Duration,
}

/// The last two worlds that `Game::predict` has made, and the objects that are drawn from them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ahead<'a> {
    pub(crate) span: Span<'a>,
    pub(crate) objects: &'a BTreeMap<identity::Object, Tick>,
}

impl<'a> View<'a> {
    /// One object, with the two values between which to draw it.
    ///
    /// For most objects these are the ones in `previous` and `current`. One that `Game::predict`
    /// writes is between the last two predicted worlds. One that the server's `send_budget` refreshes
    /// less often has ticks and a blend of its own, so that it moves smoothly too.
    pub fn get<T: Object + ?Sized>(&self, object: Handle<T>) -> Option<Blended<'a, T>> {
        let deferred = || self.deferred?.span(object.to_bits(), self.current);
        let usual = Span {
            ticks: [self.previous_tick, self.tick],
            worlds: [self.previous, self.current],
            blend: self.blend,
        };
        self.predicted_span(object).or_else(deferred).unwrap_or(usual).get(object)
    }

    /// What [`get`](Self::get) gives for each object of a type or an interface.
    pub fn iter<T: Object + ?Sized>(
        &self,
    ) -> impl Iterator<Item = (Handle<T>, Blended<'a, T>)> + use<'a, T> {
        let view = *self;
        let rest = view.current.iter::<T>().map(|(object, _)| object);
        let rest = rest.filter(move |&object| view.predicted_span(object).is_none());
        let predicted = view.predicted_objects().filter_map(move |it| view.predicted.downcast(it));
        rest.chain(predicted).filter_map(move |object| Some((object, view.get(object)?)))
    }

    /// A view in which nothing is predicted.
    pub(crate) fn between(
        (previous_tick, previous): (Tick, &'a World),
        (tick, current): (Tick, &'a World),
        blend: f32,
    ) -> Self {
        Self {
            tick,
            current,
            previous_tick,
            previous,
            blend,
            confirmed_tick: tick,
            confirmed: current,
            predicted_tick: tick,
            predicted: current,
            deferred: None,
            ahead: None,
            identities: None,
            time: Duration::ZERO,
        }
    }

    /// Those that are drawn from `predicted`, or not at all if that lacks them.
    pub(crate) fn predicted_objects(&self) -> impl Iterator<Item = identity::Object> + use<'a> {
        self.ahead.into_iter().flat_map(|ahead| ahead.objects.keys().copied())
    }

    /// The revision of the prediction that an object is drawn from, unless it is drawn from states.
    pub(crate) fn revision_of(&self, object: identity::Object) -> Option<u64> {
        let is_predicted = self.deferred.is_none() || self.predicted_span(object).is_some();
        self.identities.filter(|_| is_predicted).map(|identities| identities.revision)
    }

    fn predicted_span<T: ?Sized>(&self, object: Handle<T>) -> Option<Span<'a>> {
        let Ahead { span, objects } = self.ahead?;
        objects.contains_key(&Handle::from_bits(object.to_bits())?).then_some(span)
    }
}
