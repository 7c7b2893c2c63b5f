//! An object between two ticks.

use snapshot_core::{Blend, Handle, Object, World};

use crate::base::Tick;

/// The two values between which an object is drawn. A client gets it from its view, and the server
/// gets the same one from [`Step::seen_by`](crate::Step::seen_by).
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

impl<T: ?Sized> Blended<'_, T> {
    /// What `read` takes from the object, blended. If the two values are further apart than
    /// `teleport`, the object has jumped, and it is at the later one.
    #[doc(alias = "lerp", alias = "interpolate")]
    pub fn value<V: Blend>(&self, teleport: f32, read: impl Fn(&T) -> V) -> V {
        let (from, to) = (read(self.previous), read(self.current));
        if from.distance(to) <= teleport { from.blend(to, self.blend) } else { to }
    }
}

impl<T: ?Sized> Clone for Blended<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Blended<'_, T> {}

/// Two worlds, and a moment between them.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the earlier one is first")]
pub struct Span<'a> {
    pub ticks: [Tick; 2],
    pub worlds: [&'a World; 2],
    pub blend: f32,
}

impl<'a> Span<'a> {
    /// An object of the later world.
    pub fn get<T: Object + ?Sized>(self, object: Handle<T>) -> Option<Blended<'a, T>> {
        let Self { ticks: [previous_tick, tick], worlds: [before, world], blend } = self;
        let current = world.get(object)?;
        let (previous, previous_world) =
            before.get(object).map_or((current, world), |it| (it, before));
        Some(Blended { previous, current, blend, previous_tick, tick, previous_world, world })
    }
}
