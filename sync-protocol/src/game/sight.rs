//! What one client may know under state sync.

use std::any::Any;
use std::fmt;

use snapshot_core::replication::{Replica, View, ViewEncoder};
use snapshot_core::{Handle, Interest, Projection, World};

use super::Game;
use crate::base::PlayerId;

type EventTest<'a, E> = Box<dyn FnMut(&E) -> bool + 'a>;

enum Objects<'a> {
    Everything,
    Tested(Box<dyn FnMut(Handle<dyn Any>) -> bool + 'a>),
    Listed(Box<dyn FnMut(&mut Interest<'_>) + 'a>),
}

/// The objects and events that reach one client: the answer of [`Game::sight`].
///
/// Whatever the sight, a field marked `#[snapshot(server_only)]` is hidden from everyone, and one
/// marked `#[snapshot(owner_only)]` from everyone but its object's owner.
#[must_use]
#[doc(alias = "interest management", alias = "area of interest", alias = "fog of war")]
pub struct Sight<'a, G: Game> {
    objects: Objects<'a>,
    events: Option<EventTest<'a, G::Event>>,
    group: Option<u64>,
}

/// Clients with equal keys see the same objects, so one view serves them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ViewKey(Audience);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Audience {
    Everyone,
    Group(u64),
    Spectators,
}

impl<'a, G: Game> Sight<'a, G> {
    /// Every object and every event.
    pub fn everything() -> Self {
        Self::of(Objects::Everything)
    }

    /// The objects that `list` names, with all that they own. Everything else stays hidden, so a
    /// type that the game gains later leaks nothing. Events stay hidden too, until
    /// [`events`](Self::events) says which may pass.
    ///
    /// A state costs the server in proportion to what is named, however large the world is.
    ///
    /// ```
    /// # use snapshot_core::{Snapshot, World};
    /// # use sync_protocol::{Area, Game, Interest, PlayerId, Point, Sight, Spatial};
    /// # #[derive(Snapshot)]
    /// # struct Score(u32);
    /// # #[derive(Snapshot)]
    /// # struct Tank { driver: PlayerId, at: [f32; 2] }
    /// # impl Spatial for Tank { fn position(&self) -> Point { self.at.into() } }
    /// # fn sight<G: Game>(world: &World, player: Option<PlayerId>) -> Sight<'_, G> {
    /// Sight::listed(move |interest: &mut Interest| {
    ///     interest.show_all::<Score>();
    ///     if let Some((own, tank)) = world.iter::<Tank>().find(|(_, it)| Some(it.driver) == player) {
    ///         interest.show_with_priority(own, 100.0);
    ///         interest.show_near::<Tank>(Area::around(tank.at, 80.0));
    ///     }
    /// })
    /// # }
    /// ```
    #[doc(alias = "relevancy", alias = "priority")]
    pub fn listed(list: impl FnMut(&mut Interest<'_>) + 'a) -> Self {
        Self::of(Objects::Listed(Box::new(list)))
    }

    /// The objects that pass a test, and whose holder passes if an `Owned` holds them. An event
    /// could give a hidden object away, so none gets through until [`events`](Self::events) says
    /// which may.
    ///
    /// The test is asked about every object of the world for each state. Prefer
    /// [`listed`](Self::listed), which is faster and cannot let an overlooked type through.
    pub fn objects(visible: impl FnMut(Handle<dyn Any>) -> bool + 'a) -> Self {
        Self::of(Objects::Tested(Box::new(visible)))
    }

    fn of(objects: Objects<'a>) -> Self {
        Self { objects, events: None, group: None }
    }

    /// Lets through the events that pass a test, and no others.
    pub fn events(self, audible: impl FnMut(&G::Event) -> bool + 'a) -> Self {
        Self { events: Some(Box::new(audible)), ..self }
    }

    /// Promises that everyone with this number, such as a team, sees the same objects. The server
    /// may then ask one of them, and encode once for all. Events and `owner_only` fields stay each
    /// client's own.
    #[doc(alias = "team")]
    pub fn shared_by(self, group: u64) -> Self {
        Self { group: Some(group), ..self }
    }

    /// Brings a projection up to date, and returns the world that the client would get, except for
    /// `owner_only` fields. With a [`listed`](Self::listed) sight this is for tests: it costs the
    /// whole world, and takes every object for new, so that no area's margin applies.
    pub fn project<'p>(&mut self, world: &World, projection: &'p mut Projection) -> &'p World {
        match &mut self.objects {
            Objects::Everything => projection.update(world),
            Objects::Tested(visible) => projection.update_visible(world, visible),
            Objects::Listed(list) => {
                let mut replica = Replica::new();
                replica.update(world, 0);
                let state = View::new(None).update(&replica, &mut ViewEncoder::default(), list);
                projection.update(&state.to_world())
            }
        }
    }

    /// Whether the client would get this event.
    pub fn hears(&mut self, event: &G::Event) -> bool {
        let is_everything = self.is_everything();
        self.events.as_mut().map_or(is_everything, |audible| audible(event))
    }

    /// Whether it shows every object by its nature.
    #[doc(hidden)]
    pub fn is_everything(&self) -> bool {
        matches!(self.objects, Objects::Everything)
    }

    /// Whether it may hide an object or an event.
    #[doc(hidden)]
    pub fn hides(&self) -> bool {
        !self.is_everything() || self.events.is_some()
    }

    /// Names its objects.
    #[doc(hidden)]
    pub fn list(&mut self, interest: &mut Interest<'_>) {
        match &mut self.objects {
            Objects::Everything => interest.show_all::<dyn Any>(),
            Objects::Tested(visible) => interest.show_where(visible),
            Objects::Listed(list) => list(interest),
        }
    }
}

impl ViewKey {
    /// The key of a sight that the game gave to this player or to a spectator, unless it is that
    /// player's alone.
    pub fn shared<G: Game>(sight: &Sight<G>, player: Option<PlayerId>) -> Option<Self> {
        match sight.group {
            _ if sight.is_everything() => Some(Self(Audience::Everyone)),
            Some(group) => Some(Self(Audience::Group(group))),
            None => player.is_none().then_some(Self(Audience::Spectators)),
        }
    }
}

impl<G: Game> fmt::Debug for Sight<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sight").field("group", &self.group).finish_non_exhaustive()
    }
}
