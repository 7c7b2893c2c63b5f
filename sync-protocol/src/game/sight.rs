//! What one client may know under state sync.

use std::any::Any;
use std::fmt;

use snapshot_core::{Handle, Projection, World};

use super::Game;
use crate::base::PlayerId;

type Test<'a, T> = Box<dyn FnMut(T) -> bool + 'a>;
type EventTest<'a, E> = Box<dyn FnMut(&E) -> bool + 'a>;

/// The objects and events that reach one client: the answer of [`Game::sight`].
///
/// Fields marked `#[snapshot(server_only)]` are hidden from everyone, whatever the sight.
#[must_use]
#[doc(alias = "interest management", alias = "area of interest", alias = "fog of war")]
pub struct Sight<'a, G: Game> {
    objects: Option<Test<'a, Handle<dyn Any>>>,
    events: Option<EventTest<'a, G::Event>>,
    group: Option<u64>,
}

/// Clients with equal keys see the same objects, so one projection serves them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ViewKey(Audience);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Audience {
    Everyone,
    Group(u64),
    Spectators,
    Player(PlayerId),
}

impl<'a, G: Game> Sight<'a, G> {
    /// Every object and every event.
    pub fn everything() -> Self {
        Self { objects: None, events: None, group: None }
    }

    /// The objects that pass a test, and whose owner passes if they have one. An event could give a
    /// hidden object away, so none gets through until [`events`](Self::events) says which may.
    pub fn objects(visible: impl FnMut(Handle<dyn Any>) -> bool + 'a) -> Self {
        Self { objects: Some(Box::new(visible)), events: None, group: None }
    }

    /// Lets through the events that pass a test, and no others.
    pub fn events(self, audible: impl FnMut(&G::Event) -> bool + 'a) -> Self {
        Self { events: Some(Box::new(audible)), ..self }
    }

    /// Promises that everyone with this number, such as a team, sees the same objects. The server
    /// then asks one of them, and encodes once for all. Events stay each client's own.
    pub fn shared_by(self, group: u64) -> Self {
        Self { group: Some(group), ..self }
    }

    /// Brings a projection up to date, and returns the world that the client would get.
    pub fn project<'p>(&mut self, world: &World, projection: &'p mut Projection) -> &'p World {
        match &mut self.objects {
            Some(visible) => projection.update_visible(world, visible),
            None => projection.update(world),
        }
    }

    /// Whether the client would get this event.
    pub fn hears(&mut self, event: &G::Event) -> bool {
        self.events.as_mut().map_or(self.objects.is_none(), |audible| audible(event))
    }
}

impl ViewKey {
    /// The key of a sight that the game gave to this player, or to a spectator.
    pub fn of<G: Game>(sight: &Sight<G>, player: Option<PlayerId>) -> Self {
        Self(match (&sight.objects, sight.group) {
            (None, _) => Audience::Everyone,
            (Some(_), Some(group)) => Audience::Group(group),
            (Some(_), None) => player.map_or(Audience::Spectators, Audience::Player),
        })
    }
}

impl<G: Game> fmt::Debug for Sight<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sight").field("group", &self.group).finish_non_exhaustive()
    }
}
