//! Where a session's world comes from, and how each source ends.

#[cfg(not(target_family = "wasm"))]
use std::sync::Arc;

use bevy_ecs::prelude::*;
use sync_client::{Client, Playable};
use sync_protocol::{Game, Offline, Replay};

#[cfg(all(feature = "host", not(target_family = "wasm")))]
use super::hosting::Hosting;
#[cfg(not(target_family = "wasm"))]
use crate::background::Queue;

/// A resource must be `Send` and `Sync`, and on wasm32 a client is neither. There is one thread there.
#[cfg(target_family = "wasm")]
pub(super) type Portable<T> = send_wrapper::SendWrapper<T>;
#[cfg(not(target_family = "wasm"))]
pub(super) type Portable<T> = Box<T>;

#[allow(clippy::large_enum_variant, reason = "an app has one")]
pub(super) enum Source<G: Game> {
    Offline(Box<Offline<G>>),
    Replay(Box<Replay<G>>),
    Client(Portable<Client<G>>),
    #[cfg(all(feature = "host", not(target_family = "wasm")))]
    Host(Box<Hosting<G>>),
}

impl<G: Game> Source<G> {
    pub(super) fn playable(&self) -> &dyn Playable<G> {
        match self {
            Self::Offline(offline) => &**offline,
            Self::Replay(replay) => &**replay,
            Self::Client(client) => &**client,
            #[cfg(all(feature = "host", not(target_family = "wasm")))]
            Self::Host(hosting) => &**hosting,
        }
    }

    pub(super) fn playable_mut(&mut self) -> &mut dyn Playable<G> {
        match self {
            Self::Offline(offline) => &mut **offline,
            Self::Replay(replay) => &mut **replay,
            Self::Client(client) => &mut **client,
            #[cfg(all(feature = "host", not(target_family = "wasm")))]
            Self::Host(hosting) => &mut **hosting,
        }
    }

    pub(super) fn client(&self) -> Option<&Client<G>> {
        match self {
            Self::Offline(_) | Self::Replay(_) => None,
            Self::Client(client) => Some(client),
            #[cfg(all(feature = "host", not(target_family = "wasm")))]
            Self::Host(hosting) => hosting.client(),
        }
    }

    pub(super) fn client_mut(&mut self) -> Option<&mut Client<G>> {
        match self {
            Self::Offline(_) | Self::Replay(_) => None,
            Self::Client(client) => Some(client),
            #[cfg(all(feature = "host", not(target_family = "wasm")))]
            Self::Host(hosting) => hosting.client_mut(),
        }
    }
}

/// The app and its sessions share this, so whichever is dropped last waits for the work.
#[derive(Resource, Clone, Default)]
pub(crate) struct Background {
    #[cfg(not(target_family = "wasm"))]
    clients: Arc<Queue>,
    /// In one queue, a server has stopped before the next asks for its port.
    #[cfg(all(feature = "host", not(target_family = "wasm")))]
    pub(super) servers: Arc<Queue>,
}

impl Background {
    /// A client that leaves waits for its server, and a server waits for its clients and its store.
    pub(super) fn dispose<G: Game>(&self, source: Source<G>) {
        match source {
            #[cfg(not(target_family = "wasm"))]
            Source::Client(client) => _ = self.clients.run(|| drop(client)),
            #[cfg(all(feature = "host", not(target_family = "wasm")))]
            Source::Host(hosting) => _ = self.servers.run(|| drop(hosting)),
            other => drop(other),
        }
    }
}
