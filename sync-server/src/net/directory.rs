//! The rooms that are loaded.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use sync_protocol::{Cause, Game, Name, Reason};
use tokio::runtime::Handle;

use super::error::RequestError;
use super::life::{self, Creation};
use super::mailbox::{self, Address, Phase, Stop};
use super::node::{Condition, Node, lock};
use super::panics::catch_async;
use crate::store::Peer;

/// How often a room is asked for that ends just as it is reached.
pub(super) const REACH_ATTEMPTS: usize = 3;

type Rooms<G> = BTreeMap<Name, Arc<Address<G>>>;

pub(super) struct Directory<G: Game> {
    pub(super) node: Arc<Node<G>>,
    runtime: Handle,
    /// A name is here until its task has ended, so a node never has two of one room.
    rooms: Arc<Mutex<Rooms<G>>>,
}

impl<G: Game> Directory<G> {
    pub(super) fn new(node: Node<G>, runtime: Handle) -> Self {
        Self { node: Arc::new(node), runtime, rooms: Arc::default() }
    }

    pub(super) fn get(&self, name: &Name) -> Option<Arc<Address<G>>> {
        lock(&self.rooms).get(name).cloned()
    }

    pub(super) fn all(&self) -> Rooms<G> {
        lock(&self.rooms).clone()
    }

    /// A room once it runs here. It is loaded if need be, and created if `create`.
    pub(super) async fn reach(
        &self,
        name: &Name,
        create: bool,
    ) -> Result<Arc<Address<G>>, RequestError> {
        for _ in 0..REACH_ATTEMPTS {
            let (address, _) =
                self.open(name, if create { Creation::Usual } else { Creation::Never })?;
            match address.started().await {
                // Somebody else asked first, and on other terms.
                Err(RequestError::Missing) if create => {}
                Err(RequestError::Exists) => {}
                Err(error) if error == RequestError::unloaded() => {}
                started => return started.map(|()| address),
            }
        }
        Err(RequestError::unloaded())
    }

    /// A room's address, and whether this call has started its task.
    pub(super) fn open(
        &self,
        name: &Name,
        creation: Creation,
    ) -> Result<(Arc<Address<G>>, bool), RequestError> {
        // Held throughout, so that `stop_all` after a change of condition misses no room.
        let mut rooms = lock(&self.rooms);
        if let Some(address) = rooms.get(name) {
            return Ok((address.clone(), false));
        }
        self.check_space(name, rooms.len())?;
        let (address, mailbox) = mailbox::channel();
        let address = Arc::new(address);
        rooms.insert(name.clone(), address.clone());
        let life = life::live(self.node.clone(), name.clone(), creation, mailbox);
        let (rooms, name, phase) = (self.rooms.clone(), name.clone(), address.phase.clone());
        self.runtime.spawn(async move {
            let end = catch_async(life).await.unwrap_or_else(RequestError::Failed);
            lock(&rooms).remove(&name);
            phase.send_replace(Phase::Ended(end));
        });
        Ok((address, true))
    }

    /// Orders every room to stop: spread over `peers`, or else as `otherwise` says.
    pub(super) fn stop_all(&self, peers: &[Peer], otherwise: &Stop) -> Vec<Arc<Address<G>>> {
        let (rooms, mut peers) = (self.all(), peers.iter().cycle());
        for address in rooms.values() {
            address.stop(peers.next().cloned().map_or_else(|| otherwise.clone(), Stop::Move));
        }
        rooms.into_values().collect()
    }

    fn check_space(&self, name: &Name, rooms: usize) -> Result<(), RequestError> {
        let Condition { draining, stopping, lapsed, .. } = *self.node.condition();
        if draining || stopping {
            // Any other node knows where the room is.
            let peers = self.node.peers.borrow();
            let turn = (RandomState::new().hash_one(name) as usize).checked_rem(peers.len());
            Err(turn.map_or(RequestError::Stopped, |turn| {
                RequestError::Elsewhere(peers[turn].address.clone())
            }))
        } else if lapsed {
            Err(Reason::new(Cause::Unavailable, "the node cannot reach its store").into())
        } else if rooms >= self.node.settings.max_rooms {
            Err(Reason::new(Cause::ServerFull, format!("it has {rooms} rooms")).into())
        } else {
            Ok(())
        }
    }
}
