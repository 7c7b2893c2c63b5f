//! What a game draws.

use snapshot_core::{Handle, Object, World};
use sync_protocol::Tick;

use crate::deferred::{Deferred, Span};

/// What to draw. It stands still while the client reconnects or catches up.
///
/// A rollback may give a handle from a predicted tick to another object of the same type.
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
    pub(crate) deferred: Option<&'a Deferred>,
}

impl<'a> View<'a> {
    /// A view in which nothing is predicted.
    pub(crate) fn between(
        (previous_tick, previous): (Tick, &'a World),
        (tick, current): (Tick, &'a World),
        blend: f32,
    ) -> Self {
        let (confirmed_tick, confirmed, deferred) = (tick, current, None);
        Self { tick, current, previous_tick, previous, blend, confirmed_tick, confirmed, deferred }
    }

    /// One object of `current`, with the two values between which to draw it.
    ///
    /// For most objects these are the ones in `previous` and `current`. One that the server's
    /// `send_budget` refreshes less often has ticks and a blend of its own, so that it moves
    /// smoothly too.
    pub fn get<T: Object + ?Sized>(&self, object: Handle<T>) -> Option<Blended<'a, T>> {
        let own = self.deferred.and_then(|deferred| deferred.span(object.to_bits(), self.current));
        let Span { ticks: [previous_tick, tick], worlds: [before, world], blend } =
            own.unwrap_or(Span {
                ticks: [self.previous_tick, self.tick],
                worlds: [self.previous, self.current],
                blend: self.blend,
            });
        let current = world.get(object)?;
        let (previous, previous_world) =
            before.get(object).map_or((current, world), |it| (it, before));
        Some(Blended { previous, current, blend, previous_tick, tick, previous_world, world })
    }

    /// What [`get`](Self::get) gives for each object of a type or an interface in `current`.
    pub fn iter<T: Object + ?Sized>(
        &self,
    ) -> impl Iterator<Item = (Handle<T>, Blended<'a, T>)> + use<'a, T> {
        let view = *self;
        view.current.iter::<T>().filter_map(move |(object, _)| Some((object, view.get(object)?)))
    }
}

/// The two values between which an object is drawn: the answer of [`View::get`].
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "interpolation")]
pub struct Blended<'a, T: ?Sized> {
    /// The earlier value, or the same as `current` if the object has just appeared.
    pub previous: &'a T,
    /// The later value.
    pub current: &'a T,
    /// How far from `previous` to `current` the object is, from 0 to 1.
    pub blend: f32,
    /// The tick of `previous`.
    pub previous_tick: Tick,
    /// The tick of `current`. While a budget defers the object, the client cannot tell that from
    /// rest, so it has equal values with the view's ticks.
    pub tick: Tick,
    /// The world in which to read the containers of `previous`.
    pub previous_world: &'a World,
    /// The world in which to read those of `current`.
    pub world: &'a World,
}

impl<T: ?Sized> Clone for Blended<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Blended<'_, T> {}
