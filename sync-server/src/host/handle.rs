//! What the host program can ask of a running server.

use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use snapshot_core::World;
use sync_protocol::{Cause, Game, Name, PlayerId, Reason, SavedMatch, Tick};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::driver::{Directory, REACH_ATTEMPTS, Request, RoomSender, Share, catch_blocking, lock};
use super::error::RequestError;
use super::room::{Creation, RoomStatus, Stop};
use crate::journal::{EncodedCommand, RestoreError, Source};
use crate::limits::LINK_TIMEOUT;
use crate::panics::catch;
use crate::room::{PlayerInfo, Room};
use crate::store::{Listed, Write};
use crate::{Migrations, RoomConfig, StoreError};

/// Reaches the rooms of a [`Server`](crate::Server) from any thread. Clones share it.
///
/// A request starts at once. To be sure of the order of two, wait for the first.
pub struct ServerHandle<G: Game>(Arc<Inner<G>>);

struct Inner<G: Game> {
    directory: Arc<Directory<G>>,
    runtime: Handle,
    /// Two linked checkpoints could each hold a room that the other waits for.
    linking: tokio::sync::Mutex<()>,
}

/// The answer to a request: `.await` it on any executor, or [`wait`](Self::wait) for it.
#[must_use = "the request goes ahead, but may fail"]
pub struct Reply<T>(oneshot::Receiver<Result<T, RequestError>>);

/// A room in the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RoomInfo {
    /// Its name.
    pub name: Name,
    /// Its latest tick, or the latest stored one if it does not run here.
    pub tick: Tick,
    /// Where it is.
    #[serde(flatten)]
    pub state: RoomState,
    /// How many of its posts are set aside, because the last build to try could not read them.
    #[serde(default)]
    pub posts_set_aside: u64,
}

/// What a room is doing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum RoomState {
    /// It runs here, with this many seats taken or held.
    #[non_exhaustive]
    Running { players: usize, spectators: usize },
    /// It runs on the node with this address.
    #[non_exhaustive]
    Elsewhere { node: String },
    /// It returns at the next join, command or query.
    Unloaded,
    /// It is kept as it was stored, until a restart or a [`retry`](ServerHandle::retry).
    #[non_exhaustive]
    Failed { problem: String },
}

impl<T> Reply<T> {
    /// Blocks until the answer is there. Do not wait in an
    /// [`observe`](crate::ServerBuilder::observe) hook or a query, which hold up their room.
    ///
    /// # Panics
    ///
    /// In a task of a Tokio runtime, where it is to be awaited.
    pub fn wait(self) -> Result<T, RequestError> {
        self.0.blocking_recv().unwrap_or(Err(RequestError::Stopped))
    }
}

impl<T> Future for Reply<T> {
    type Output = Result<T, RequestError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(context).map(|it| it.unwrap_or(Err(RequestError::Stopped)))
    }
}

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
        let encode = |saved: SavedMatch, it: &Migrations| it.saver().try_to_bytes(saved.world());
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

impl<G: Game> Inner<G> {
    async fn resolve(&self, name: &Name) -> Result<Name, StoreError> {
        self.directory.shared.store.resolve(name).await
    }

    async fn call<T: Send + 'static>(
        &self,
        room: &Name,
        call: impl FnOnce(&mut Room<G>) -> T + Send + 'static,
    ) -> Result<T, RequestError> {
        // A room that is being unloaded drops its requests, and the call is then made again.
        let call = Arc::new(Mutex::new(Some(call)));
        for _ in 0..REACH_ATTEMPTS {
            let sender = self.directory.reach(room, false).await?;
            let ((answer, answered), call) = (oneshot::channel(), call.clone());
            let run = move |room: &mut Room<G>| {
                let _ = answer.send(lock(&call).take().map(|call| call(room)));
            };
            let _ = sender.requests.send(Request::Call(Box::new(run))).await;
            if let Ok(answer) = answered.await {
                return answer.ok_or_else(RequestError::unloaded);
            }
        }
        Err(RequestError::unloaded())
    }

    async fn create(
        &self,
        room: Name,
        config: Option<RoomConfig>,
        source: Source,
    ) -> Result<(), RequestError> {
        let room = self.resolve(&room).await?;
        match self.directory.open(&room, Creation::Only(Box::new((config, source))))? {
            (sender, true) => sender.started().await?,
            (_, false) => return Err(RequestError::Exists),
        }
        self.link([room]).await
    }

    /// The match is checked before the room is created, so that a bad one leaves no failed room.
    async fn resume(
        &self,
        room: Name,
        config: Option<RoomConfig>,
        load: impl FnOnce(&Migrations) -> Result<SavedMatch, RestoreError> + Send + 'static,
    ) -> Result<(), RequestError> {
        let settings = self.directory.shared.settings.clone();
        let adopt = move || settings.migrations.adopt(&*settings.game, load(&settings.migrations)?);
        let saved =
            catch_blocking(adopt).await.and_then(|it| it.map_err(|error| error.to_string()));
        self.create(room, config, Source::Saved(saved.map_err(RequestError::BadSave)?)).await
    }

    /// Copies the world, and passes the match to `then`, off the room's thread.
    async fn save<T: Send + 'static>(
        &self,
        room: &Name,
        then: impl FnOnce(SavedMatch, &Migrations) -> T + Send + 'static,
    ) -> Result<T, RequestError> {
        let room = self.resolve(room).await?;
        let (image, record) =
            self.call(&room, |room| (room.image_to_save(), room.match_record())).await?;
        let settings = self.directory.shared.settings.clone();
        let save = move || {
            then(SavedMatch::from_parts(image.world().clone(), record), &settings.migrations)
        };
        catch_blocking(save).await.map_err(RequestError::Panicked)
    }

    async fn link(&self, rooms: impl IntoIterator<Item = Name>) -> Result<(), RequestError> {
        let _turn = self.linking.lock().await;
        let mut senders = Vec::new();
        for room in rooms {
            senders.push(self.directory.reach(&room, false).await?);
        }
        let late = |_| Reason::new(Cause::Unavailable, "a room is too slow to give its checkpoint");
        let shares = timeout(LINK_TIMEOUT, gather(senders)).await.map_err(late)??;
        let (entries, waiting): (_, Vec<_>) =
            shares.into_iter().map(|share| (share.entry, share.stored)).unzip();
        self.directory.shared.write(Write { entries, posts: Vec::new() }, Duration::ZERO).await?;
        waiting.into_iter().for_each(|room| _ = room.send(()));
        Ok(())
    }

    fn describe(&self, Listed { name, tick, elsewhere, problem, set_aside }: Listed) -> RoomInfo {
        let here = self.directory.get(&name).filter(|sender| sender.is_running());
        let (tick, state) = match (problem, elsewhere, here) {
            (Some(problem), ..) => (tick, RoomState::Failed { problem }),
            (_, Some(node), _) => (tick, RoomState::Elsewhere { node }),
            (.., Some(sender)) => {
                let RoomStatus { tick, players, spectators, .. } = sender.status();
                (tick, RoomState::Running { players, spectators })
            }
            _ => (tick, RoomState::Unloaded),
        };
        RoomInfo { name, tick, state, posts_set_aside: set_aside }
    }
}

/// Each room stores nothing more until its share is answered or dropped.
async fn gather<G: Game>(rooms: Vec<Arc<RoomSender<G>>>) -> Result<Vec<Share>, RequestError> {
    let mut asked = Vec::new();
    for room in rooms {
        if let Some(error) = room.status().store_error {
            return Err(error.into());
        }
        let (host, share) = oneshot::channel();
        let _ = room.requests.send(Request::Checkpoint(host)).await;
        asked.push((room, share));
    }
    let mut shares = Vec::new();
    for (room, share) in asked {
        let refusal = |_| room.status().store_error.map_or_else(RequestError::unloaded, Into::into);
        shares.push(share.await.map_err(refusal)?);
    }
    Ok(shares)
}
