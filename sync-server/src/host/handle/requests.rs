//! How the host's requests reach rooms and the store.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sync_protocol::{Cause, Game, Name, Reason, SavedMatch};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::answers::{RoomInfo, RoomState};
use crate::host::driver::{
    Directory, REACH_ATTEMPTS, Request, RoomSender, Share, catch_blocking, lock,
};
use crate::host::error::RequestError;
use crate::host::room::{Creation, RoomStatus};
use crate::journal::{RestoreError, Source};
use crate::limits::LINK_TIMEOUT;
use crate::room::Room;
use crate::store::{Listed, Write};
use crate::{Migrations, RoomConfig, StoreError};

pub(super) struct Inner<G: Game> {
    pub(super) directory: Arc<Directory<G>>,
    pub(super) runtime: Handle,
    /// Two linked checkpoints could each hold a room that the other waits for.
    pub(super) linking: tokio::sync::Mutex<()>,
}

impl<G: Game> Inner<G> {
    pub(super) async fn resolve(&self, name: &Name) -> Result<Name, StoreError> {
        self.directory.shared.store.resolve(name).await
    }

    pub(super) async fn call<T: Send + 'static>(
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

    pub(super) async fn create(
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
    pub(super) async fn resume(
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
    pub(super) async fn save<T: Send + 'static>(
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

    pub(super) async fn link(
        &self,
        rooms: impl IntoIterator<Item = Name>,
    ) -> Result<(), RequestError> {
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

    pub(super) fn describe(
        &self,
        Listed { name, tick, elsewhere, problem, set_aside }: Listed,
    ) -> RoomInfo {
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
