//! A room's stay on a node: claimed, started, restarted after a fault, and given up.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Instant;

use snapshot_core::World;
use sync_protocol::wire::Epoch;
use sync_protocol::{Cause, Game, Name, Reason, ReplayHeader};
use tokio::sync::oneshot;

use super::actor::{Actor, Halt};
use super::error::RequestError;
use super::files;
use super::keeper::Keeper;
use super::mailbox::{Mailbox, Phase, Stop};
use super::node::Node;
use super::panics::{catch_async, catch_blocking};
use crate::journal::{Journal, RestoreError, Source, Stored, Wreck};
use crate::limits::{MAX_BATCH_DELAY, RESTART_WINDOW};
use crate::store::{Claim, Release, Tenure};
use crate::{RoomConfig, RoomEvent, StoreError};

/// What to do if the store has no such room.
pub(super) enum Creation {
    Never,
    /// With the server's settings and the game's world.
    Usual,
    /// With these, and a room that exists is an error.
    Only(Box<(RoomConfig, World)>),
}

struct Life<G: Game> {
    node: Arc<Node<G>>,
    name: Name,
    mailbox: Mailbox<G>,
    /// When the room has had its recent faults.
    faults: VecDeque<Instant>,
}

struct Claimed<G: Game> {
    keeper: Arc<Keeper<G>>,
    config: RoomConfig,
    /// Nothing if the game is to create the world.
    source: Option<Source>,
}

/// Returns the answer for whoever still waits for the room.
pub(super) async fn live<G: Game>(
    node: Arc<Node<G>>,
    name: Name,
    creation: Creation,
    mailbox: Mailbox<G>,
) -> RequestError {
    let life = Life { node, name, mailbox, faults: VecDeque::new() };
    match life.claim(creation).await {
        Ok(claimed) if claimed.config.own_thread => on_own_thread(life.run(claimed)).await,
        Ok(claimed) => life.run(claimed).await,
        Err(error) => error,
    }
}

async fn on_own_thread(life: impl Future<Output = RequestError> + Send + 'static) -> RequestError {
    let (done, ended) = oneshot::channel();
    let run = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        runtime.map(|runtime| done.send(runtime.block_on(life)))
    };
    let _ = std::thread::Builder::new().name("sync-own-room".into()).spawn(run);
    ended
        .await
        .unwrap_or_else(|_| Reason::new(Cause::ServerFull, "it has no thread to spare").into())
}

impl<G: Game> Life<G> {
    async fn claim(&self, creation: Creation) -> Result<Claimed<G>, RequestError> {
        let (room, limit) = (self.name.clone(), self.node.settings.max_stored_rooms as u64);
        let (options, world) = match creation {
            Creation::Never => (None, None),
            Creation::Usual => (Some("{}".to_owned()), None),
            Creation::Only(given) => {
                (Some(serde_json::Value::from(given.0.keys()).to_string()), Some(given.1))
            }
        };
        let claim = move |tables: &mut dyn crate::store::Tables| {
            tables.claim(&room, options.as_deref().map(|options| (options, limit)))
        };
        let claim = self.node.store.call(claim).await;
        match claim.inspect_err(|error| self.node.report_claim(&self.name, error))? {
            Claim::Granted { tenure: lease, options, stored } => {
                self.prepare(lease, &options, stored, world).await
            }
            Claim::Elsewhere(_) | Claim::Failed(_) if world.is_some() => Err(RequestError::Exists),
            Claim::Elsewhere(address) => Err(RequestError::Elsewhere(address)),
            Claim::Failed(problem) => Err(RequestError::Failed(problem)),
            Claim::Missing => Err(RequestError::Missing),
            Claim::Full => {
                Err(Reason::new(Cause::ServerFull, format!("its store has {limit} rooms")).into())
            }
        }
    }

    async fn prepare(
        &self,
        lease: Tenure,
        options: &str,
        stored: Option<Stored>,
        world: Option<World>,
    ) -> Result<Claimed<G>, RequestError> {
        let config = self.node.settings.config(&self.name, options);
        let (node, vitals) = (self.node.clone(), self.mailbox.vitals.clone());
        let max_loss = config.as_ref().unwrap_or(&node.settings.room).max_loss;
        let patience = (max_loss / 8).min(MAX_BATCH_DELAY);
        let keeper = Arc::new(Keeper { node, lease, vitals, patience });
        let source = match (stored, world) {
            // It stays this node's and awake, so the next survey starts it.
            (Some(_), Some(_)) => return Err(RequestError::Exists),
            (stored, world) => stored.map(Source::Stored).or(world.map(Source::New)),
        };
        match config {
            Ok(config) => Ok(Claimed { keeper, config, source }),
            Err(error) => {
                Err(fail(&keeper, true, format!("its settings are wrong: {error}")).await)
            }
        }
    }

    async fn run(mut self, mut claimed: Claimed<G>) -> RequestError {
        loop {
            if let Some(end) = self.run_once(claimed).await {
                return end;
            }
            claimed = match self.claim(Creation::Never).await {
                Ok(claimed) => claimed,
                Err(error) => return error,
            };
        }
    }

    /// Returns nothing if the room is to restart.
    async fn run_once(&mut self, claimed: Claimed<G>) -> Option<RequestError> {
        let Claimed { keeper, config, source } = claimed;
        let mut actor = match start(&keeper, &config, source).await {
            Ok(actor) => actor,
            Err(error) => return Some(error),
        };
        self.mailbox.phase.send_replace(Phase::Running);
        let halt = catch_async(actor.serve(&mut self.mailbox)).await.unwrap_or_else(|message| {
            keeper.report(&RoomEvent::Panicked { message: message.clone() });
            Halt::Fault(format!("the game panicked: {message}"))
        });
        self.mailbox.phase.send_replace(Phase::Changing);
        let end = match halt {
            Halt::Ordered(stop) => obey(&keeper, &mut actor, stop).await.map(Some),
            Halt::Idle => unload(&keeper, &mut actor, config.keep).await.map(Some),
            Halt::Fault(problem) => self.recover(&keeper, &mut actor, &config, problem).await,
            Halt::Store(error) => Err(error),
        };
        let end = end.unwrap_or_else(|error| Some(error.into()));
        let reason = match &end {
            Some(RequestError::Store(StoreError::Fenced)) => {
                Reason::new(Cause::Unavailable, StoreError::Fenced)
            }
            Some(end) => end.reason(),
            None => restarting(),
        };
        actor.finish(reason).await;
        end
    }

    async fn recover(
        &mut self,
        keeper: &Keeper<G>,
        actor: &mut Actor<G>,
        config: &RoomConfig,
        problem: String,
    ) -> Result<Option<RequestError>, StoreError> {
        self.faults.retain(|fault| fault.elapsed() < RESTART_WINDOW);
        self.faults.push_back(Instant::now());
        let restarts = self.faults.len() <= config.max_restarts as usize;
        if restarts {
            actor.dismiss(&restarting());
        }
        let wreck = actor.salvage().await?;
        if let Err(error) = self.keep_wreck(wreck).await {
            let error = format!("what led to the panic was not kept: {error}");
            keeper.report(&RoomEvent::RecordingFailed { error });
        }
        Ok(if restarts { None } else { Some(fail(keeper, config.keep, problem).await) })
    }

    async fn keep_wreck(&self, wreck: Wreck) -> Result<(), String> {
        let Some(folder) = &self.node.settings.panics else { return Ok(()) };
        let path = folder.join(format!("{}.replay", self.name.file_stem()));
        let (node, name, room) = (self.node.clone(), self.name.clone(), self.name.clone());
        let stored = node.store.call(move |tables| tables.read(&room)).await;
        let stored = stored.map_err(|error| error.to_string())?.unwrap_or_default();
        catch_blocking(move || {
            let header = ReplayHeader::new(&*node.settings.game, name);
            let replay = wreck.replay(&header, &node.settings.migrations, &stored);
            let written = replay.and_then(|replay| files::write(&path, &replay, false));
            written.map_err(|error| format!("{path:?}: {error}"))
        })
        .await?
    }
}

fn restarting() -> Reason {
    Reason::new(Cause::Unavailable, "it restarts after a fault")
}

async fn start<G: Game>(
    keeper: &Arc<Keeper<G>>,
    config: &RoomConfig,
    source: Option<Source>,
) -> Result<Actor<G>, RequestError> {
    let (shared, config) = (keeper.clone(), config.clone());
    let opened = catch_blocking(move || {
        let (settings, Tenure { room, fence }) = (&shared.node.settings, &shared.lease);
        let source = source.unwrap_or_else(|| Source::New(settings.game.create(room)));
        let (game, epoch) = (settings.game.clone(), Epoch(RandomState::new().hash_one(room)));
        Journal::open(game, source, config, &settings.migrations, (epoch, *fence), Instant::now())
    });
    let problem = match opened.await {
        Ok(Ok((room, journal))) => return Ok(Actor::new(keeper.clone(), room, journal)),
        // During an upgrade of several nodes, another one can run it.
        Ok(Err(error @ RestoreError::Newer { .. })) if keeper.node.settings.store.is_shared() => {
            keeper.report(&RoomEvent::Failed { problem: error.to_string() });
            keeper.node.condition().too_new.insert(keeper.lease.room.clone());
            keeper.release(Release { awake: true, ..Release::default() }).await;
            return Err(
                Reason::new(Cause::Unavailable, "it needs a node with a later build").into()
            );
        }
        Ok(Err(error)) => error.to_string(),
        Err(message) => format!("it panicked as it started: {message}"),
    };
    // Even a room that is not kept otherwise: its mail would only start it again and again.
    Err(fail(keeper, true, problem).await)
}

async fn fail<G: Game>(keeper: &Keeper<G>, keep: bool, problem: String) -> RequestError {
    let problem = Reason::new(Cause::RoomClosed, problem).detail().to_owned();
    match keep {
        true => {
            keeper.release(Release { problem: Some(problem.clone()), ..Release::default() }).await
        }
        false => keeper.delete().await,
    }
    keeper.report(&RoomEvent::Failed { problem: problem.clone() });
    RequestError::Failed(problem)
}

async fn unload<G: Game>(
    keeper: &Keeper<G>,
    actor: &mut Actor<G>,
    keep: bool,
) -> Result<RequestError, StoreError> {
    // Also for a room that goes: it may have just posted something.
    actor.store_last().await?;
    match keep {
        true => keeper.release(Release::default()).await,
        false => keeper.delete().await,
    }
    Ok(RequestError::unloaded())
}

/// Clients hear last, so that they find the room where they are sent.
async fn obey<G: Game>(
    keeper: &Keeper<G>,
    actor: &mut Actor<G>,
    stop: Stop,
) -> Result<RequestError, StoreError> {
    let (end, to) = match stop {
        Stop::Shutdown if !keeper.node.settings.store.is_durable() => {
            return Ok(RequestError::Stopped);
        }
        Stop::Shutdown => (RequestError::Stopped, None),
        Stop::Move(peer) => (RequestError::Elsewhere(peer.address), Some(peer.id)),
        Stop::Delete => (RequestError::Missing, None),
        Stop::Lapse => {
            // The store may be a long time in answering, and another node may have the room.
            let reason = Reason::new(Cause::Unavailable, "the node has lost its lease");
            actor.dismiss(&reason);
            (reason.into(), None)
        }
    };
    actor.store_last().await?;
    keeper.release(Release { to, awake: end != RequestError::Missing, problem: None }).await;
    Ok(end)
}
