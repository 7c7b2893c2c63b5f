//! Drives the [`Node`], and has a task for each room that it loads.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use sync_protocol::{Game, Name, NodeAddress};
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout_at;

use super::channel::{self, Phase, Request, RoomSender};
use super::room_task::RoomTask;
use super::shared::{Shared, lock};
use crate::host::error::{RequestError, StopError};
use crate::host::node::{Node, Output};
use crate::host::room::{Creation, End};

/// How often a room is asked for that ends just as it is reached.
pub(in crate::host) const REACH_ATTEMPTS: usize = 3;

pub(crate) struct Directory<G: Game> {
    pub(crate) shared: Arc<Shared<G>>,
    /// The other nodes that take rooms.
    pub(super) peers: watch::Sender<Vec<NodeAddress>>,
    network_runtime: Handle,
    room_runtime: Handle,
    /// Locked before the node, and for as long as it, so that the two agree on the rooms.
    state: Mutex<State<G>>,
}

struct State<G: Game> {
    rooms: BTreeMap<Name, Arc<RoomSender<G>>>,
    draining: Vec<oneshot::Sender<Result<usize, RequestError>>>,
    stopping: Option<oneshot::Sender<Result<(), StopError>>>,
}

impl<G: Game> Directory<G> {
    /// Starts the node's timers.
    pub(crate) fn start(
        shared: Shared<G>,
        network_runtime: Handle,
        room_runtime: Handle,
    ) -> Arc<Self> {
        let (shared, peers) = (Arc::new(shared), watch::Sender::default());
        let state =
            Mutex::new(State { rooms: BTreeMap::new(), draining: Vec::new(), stopping: None });
        let directory = Arc::new(Self { shared, peers, network_runtime, room_runtime, state });
        directory.network_runtime.spawn(directory.clone().keep_time());
        if let Some(replays) = directory.shared.replays.clone() {
            directory.network_runtime.spawn(replays.maintain());
        }
        directory
    }

    /// As [`Node::start`].
    pub(crate) fn start_scans(self: &Arc<Self>) {
        self.update(|node, _, now| node.start(now));
    }

    pub(in crate::host) fn get(&self, name: &Name) -> Option<Arc<RoomSender<G>>> {
        lock(&self.state).rooms.get(name).cloned()
    }

    /// Why the node is unhealthy, if it is, and how each of its rooms stands.
    #[cfg(feature = "metrics")]
    pub(crate) fn health(&self) -> (Option<String>, Vec<crate::host::room::RoomStatus>) {
        let rooms = lock(&self.state).rooms.values().map(|room| room.status()).collect();
        (lock(&self.shared.node).trouble(Instant::now()), rooms)
    }

    /// A room once it runs here. It is loaded if need be, and created if `create`.
    pub(crate) async fn reach(
        self: &Arc<Self>,
        name: &Name,
        create: bool,
    ) -> Result<Arc<RoomSender<G>>, RequestError> {
        for _ in 0..REACH_ATTEMPTS {
            let (room, _) =
                self.open(name, if create { Creation::Usual } else { Creation::Never })?;
            match room.started().await {
                // Somebody else asked first, and on other terms.
                Err(RequestError::Missing) if create => {}
                Err(RequestError::Exists) => {}
                Err(error) if error == RequestError::unloaded() => {}
                started => return started.map(|()| room),
            }
        }
        Err(RequestError::unloaded())
    }

    /// The way to a room, and whether this call has started its task.
    pub(in crate::host) fn open(
        self: &Arc<Self>,
        name: &Name,
        creation: Creation,
    ) -> Result<(Arc<RoomSender<G>>, bool), RequestError> {
        let (mut state, mut node) = (lock(&self.state), lock(&self.shared.node));
        let is_new = node.open(name, creation)?;
        self.flush(&mut node, &mut state);
        Ok((state.rooms[name].clone(), is_new))
    }

    /// As [`Node::drain`].
    pub(in crate::host) async fn drain(self: &Arc<Self>) -> Result<usize, RequestError> {
        let (answer, answered) = oneshot::channel();
        self.update(|node, state, now| {
            state.draining.push(answer);
            node.drain(now);
        });
        answered.await.unwrap_or(Err(RequestError::Stopped))
    }

    /// As [`Node::stop`].
    pub(crate) async fn stop(self: &Arc<Self>) -> Result<(), StopError> {
        let (answer, answered) = oneshot::channel();
        self.update(|node, state, now| {
            state.stopping = Some(answer);
            node.stop(now);
        });
        answered.await.expect("the directory keeps the sender until the node has stopped")
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            let due = {
                let (mut state, mut node) = (lock(&self.state), lock(&self.shared.node));
                self.flush(&mut node, &mut state);
                node.poll_timeout()
            };
            let changed = self.shared.node_changed.notified();
            match due {
                Some(due) => _ = timeout_at(due.into(), changed).await,
                None => changed.await,
            }
        }
    }

    fn update(self: &Arc<Self>, change: impl FnOnce(&mut Node<G>, &mut State<G>, Instant)) {
        let (mut state, mut node) = (lock(&self.state), lock(&self.shared.node));
        change(&mut node, &mut state, Instant::now());
        self.flush(&mut node, &mut state);
        self.shared.node_changed.notify_one();
    }

    fn flush(self: &Arc<Self>, node: &mut Node<G>, state: &mut State<G>) {
        while let Some(output) = node.poll_output(Instant::now()) {
            match output {
                Output::Task(task) => {
                    let directory = self.clone();
                    self.network_runtime.spawn(async move {
                        let done = directory.shared.clone().perform(task).await;
                        directory.update(|node, _, now| node.handle_done(now, done));
                    });
                }
                Output::Load(name, creation) => {
                    state.rooms.insert(name.clone(), self.load(name, creation));
                }
                Output::Stop(name, stop) => state.rooms[&name].stop(stop),
                Output::Hurry(name) => state.rooms[&name].orders.send_modify(|it| it.hurry = true),
                // If the room is too busy for this, the next scan tells it again.
                Output::Posts(name) => _ = state.rooms[&name].requests.try_send(Request::Posts),
                Output::Peers(peers) => {
                    self.peers.send_replace(
                        peers.iter().map(|it| NodeAddress::new(&it.address)).collect(),
                    );
                }
                Output::Drained(outcome) => {
                    state.draining.drain(..).for_each(|answer| _ = answer.send(outcome.clone()));
                }
                Output::Stopped(outcome) => _ = state.stopping.take().map(|it| it.send(outcome)),
            }
        }
    }

    fn load(self: &Arc<Self>, name: Name, creation: Creation) -> Arc<RoomSender<G>> {
        let ((sender, receiver), directory) = (channel::channel(), self.clone());
        let (shared, phase) = (self.shared.clone(), sender.phase.clone());
        let task = RoomTask::new(shared, name.clone(), creation, receiver);
        // A task of its own, so that the node hears of the end even if a transport panics in it.
        let task = self.room_runtime.spawn(task.run());
        self.room_runtime.spawn(async move {
            let end =
                task.await.unwrap_or_else(|it| End::Other(RequestError::Failed(it.to_string())));
            let error = end.error();
            directory.update(|node, state, now| {
                state.rooms.remove(&name);
                node.handle_ended(now, &name, end);
            });
            phase.send_replace(Phase::Ended(error));
        });
        Arc::new(sender)
    }
}
