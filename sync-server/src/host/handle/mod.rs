//! What the host program can ask of a running server.

mod answers;
mod requests;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use snapshot_core::World;
use sync_protocol::{Game, Name, PlayerId, Reason, SavedMatch, Tick};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

pub use self::answers::{Reply, RoomInfo, RoomState};
use self::requests::Inner;
use super::driver::{Directory, catch_blocking};
use super::error::RequestError;
use super::room::Stop;
use crate::journal::{EncodedCommand, Source};
use crate::panics::catch;
use crate::room::{PlayerInfo, Room};
use crate::store::Write;
use crate::{RoomConfig, StoreError};

/// Reaches the rooms of a [`Server`](crate::Server) from any thread. Clones share it.
///
/// A request starts at once. To be sure of the order of two, wait for the first.
pub struct ServerHandle<G: Game>(Arc<Inner<G>>);

impl<G: Game> Clone for ServerHandle<G> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<G: Game> ServerHandle<G> {
    pub(crate) fn new(directory: Arc<Directory<G>>, runtime: Handle) -> Self {
        Self(Arc::new(Inner { directory, runtime, linking: tokio::sync::Mutex::default() }))
    }

    /// Every room in the store, by name.
    pub fn rooms(&self) -> Reply<Vec<RoomInfo>> {
        self.ask(|it| async move {
            let listed = it.directory.shared.store.call(|tables| tables.list()).await?;
            Ok(listed.into_iter().map(|room| it.describe(room)).collect())
        })
    }

    /// Who has a seat in a room.
    pub fn players(&self, room: &Name) -> Reply<Vec<PlayerInfo>> {
        self.call(room, |room| Ok(room.players()))
    }

    /// Reads a room's world between two ticks, on the room's thread.
    pub fn query<T: Send + 'static>(
        &self,
        room: &Name,
        read: impl FnOnce(&World, Tick) -> T + Send + 'static,
    ) -> Reply<T> {
        self.call(room, |room| {
            catch(|| read(room.world(), room.tick())).map_err(RequestError::Panicked)
        })
    }

    /// Queues a command for the next tick of a room on this node. Like an input, it is lost if the
    /// server crashes within [`max_loss`](RoomConfig::max_loss).
    pub fn command(&self, room: &Name, command: G::Command) -> Reply<()> {
        self.call(room, move |room| Ok(room.command(&command)?))
    }

    /// Stores commands for rooms on any node, all or none. Each then runs exactly once, in a room
    /// that is created if need be, whatever crashes. It costs each room a checkpoint.
    pub fn post(&self, commands: impl IntoIterator<Item = (Name, G::Command)>) -> Reply<()> {
        let encode = |(room, command)| Ok((room, EncodedCommand::new::<G>(&command)?));
        let posts: Result<Vec<_>, Reason> = commands.into_iter().map(encode).collect();
        self.ask(|it| async move {
            let write = Write { entries: Vec::new(), posts: posts? };
            Ok(it.directory.shared.write(write, Duration::ZERO).await?)
        })
    }

    /// Stores a checkpoint of each of these rooms of this node, in one transaction. If that
    /// fails, each room goes on storing by itself, so make a trade with [`post`](Self::post).
    pub fn checkpoint(&self, rooms: impl IntoIterator<Item = Name>) -> Reply<()> {
        let rooms = Vec::from_iter(rooms);
        self.ask(|it| async move {
            let mut resolved = std::collections::BTreeSet::new();
            for room in rooms {
                resolved.insert(it.resolve(&room).await?);
            }
            it.link(resolved).await
        })
    }

    /// Creates a room with its own settings and world, and answers once it is stored. The settings
    /// stay with it, except the timeouts, which are the server's.
    ///
    /// The room starts at tick zero, and numbers its players from zero as they join. To carry on a
    /// match that has been played, with its tick and seats, use [`resume`](Self::resume).
    pub fn create(&self, room: &Name, config: RoomConfig, world: World) -> Reply<()> {
        let room = room.clone();
        self.ask(|it| async move { it.create(room, Some(config), Source::New(world)).await })
    }

    /// As [`create`](Self::create), for a room that carries on a saved match. Each seat waits for its
    /// account, or else its token, for as long as the room is kept. A match that another version of the game
    /// saved goes through [`Migrations::on_upgrade`](crate::Migrations::on_upgrade).
    pub fn resume(&self, room: &Name, config: RoomConfig, saved: SavedMatch) -> Reply<()> {
        let room = room.clone();
        self.ask(|it| async move { it.resume(room, Some(config), |_| Ok(saved)).await })
    }

    /// The match in a room, as it is between two ticks. The room plays on.
    pub fn save(&self, room: &Name) -> Reply<SavedMatch> {
        let room = room.clone();
        self.ask(|it| async move { it.save(&room, |saved, _| saved).await })
    }

    /// As [`resume`](Self::resume), from a file and with the server's settings and migrations.
    #[cfg(feature = "cli")]
    pub(crate) fn resume_file(&self, room: Name, path: std::path::PathBuf) -> Reply<()> {
        self.ask(|it| async move { it.resume(room, None, move |it| it.load_match(&path)).await })
    }

    /// As [`save`](Self::save), as the bytes of a file with the server's game version.
    #[cfg(feature = "cli")]
    pub(crate) fn save_bytes(&self, room: Name) -> Reply<Vec<u8>> {
        let encode =
            |saved: SavedMatch, it: &crate::Migrations| it.saver().try_to_bytes(saved.world());
        self.ask(|it| async move {
            Ok(it.save(&room, encode).await?.map_err(|it| StoreError::unsavable(&it))?)
        })
    }

    /// Removes a room and its posts from the store. Its clients first get every tick that ran.
    pub fn delete(&self, room: &Name) -> Reply<()> {
        let room = room.clone();
        self.ask(|it| async move {
            let room = it.resolve(&room).await?;
            if let Some(sender) = it.directory.get(&room) {
                sender.stop(Stop::Delete);
                sender.ended().await;
            }
            let name = room.clone();
            if it.directory.shared.store.call(move |tables| tables.delete(&name, None)).await? {
                return Ok(());
            }
            // It is missing or on another node, and this says which.
            it.directory.reach(&room, false).await.and(Err(RequestError::Exists))
        })
    }

    /// A room's world as a save. For one that does not run here, it is that of the last checkpoint.
    pub fn dump(&self, room: &Name) -> Reply<Vec<u8>> {
        let room = room.clone();
        self.ask(|it| async move {
            let room = it.resolve(&room).await?;
            let shared = &it.directory.shared;
            if it.directory.get(&room).is_some_and(|sender| sender.is_running()) {
                let image = it.call(&room, |room| room.image_to_save()).await?;
                let saver = shared.settings.migrations.saver();
                let saved = catch_blocking(move || saver.try_to_bytes(image.world())).await;
                let saved = saved.map_err(RequestError::Panicked)?;
                return saved.map_err(|error| StoreError::unsavable(&error).into());
            }
            let stored = shared.store.call(move |tables| tables.read(&room)).await?;
            Ok(stored.ok_or(RequestError::Missing)?.world.into())
        })
    }

    /// Takes a player's seat away, and tells them why. Answers whether there was such a seat.
    pub fn kick(&self, room: &Name, player: PlayerId, why: &str) -> Reply<bool> {
        let why = why.to_owned();
        self.call(room, move |room| Ok(room.kick(Instant::now(), player, &why)))
    }

    /// While joins are closed, only those who have a seat get into this node's rooms.
    pub fn set_joins_open(&self, open: bool) {
        self.0.directory.shared.joins_open.store(open, Ordering::Relaxed);
    }

    /// Starts the rooms that have failed again, and the posts that were set aside.
    pub fn retry(&self) -> Reply<()> {
        self.ask(|it| async move { Ok(it.directory.shared.store.call(|it| it.retry()).await?) })
    }

    /// Moves every room to the other nodes, and answers with how many there were once those nodes
    /// have them. From then on, this node only sends clients to the others.
    ///
    /// A room that no other node takes goes on here, and the answer is [`RequestError::Kept`].
    /// Drain again once there is space.
    pub fn drain(&self) -> Reply<usize> {
        self.ask(|it| async move { it.directory.drain().await })
    }

    /// The store's file, if it has one.
    #[cfg(feature = "cli")]
    pub(crate) fn store_file(&self) -> Reply<Option<std::path::PathBuf>> {
        self.ask(|it| async move { Ok(it.directory.shared.store.call(|it| it.file()).await?) })
    }

    /// Starts an orderly stop, whose end [`Server::wait`](crate::Server::wait) reports.
    pub fn shutdown(&self) {
        self.0.directory.shared.stop_requested.notify_one();
    }

    fn call<T: Send + 'static>(
        &self,
        room: &Name,
        call: impl FnOnce(&mut Room<G>) -> Result<T, RequestError> + Send + 'static,
    ) -> Reply<T> {
        let room = room.clone();
        self.ask(|it| async move { it.call(&it.resolve(&room).await?, call).await? })
    }

    fn ask<T: Send + 'static, F: Future<Output = Result<T, RequestError>> + Send + 'static>(
        &self,
        request: impl FnOnce(Arc<Inner<G>>) -> F,
    ) -> Reply<T> {
        let ((answer, reply), request) = (oneshot::channel(), request(self.0.clone()));
        self.0.runtime.spawn(async { drop(answer.send(request.await)) });
        Reply(reply)
    }
}
