//! What the host program chose, shared by all tasks.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use sync_protocol::{Game, Name};

use crate::limits::{
    DEFAULT_MAX_CONNECTIONS, DEFAULT_MAX_HANDSHAKES, DEFAULT_MAX_ROOMS, DEFAULT_MAX_STORED_ROOMS,
    DEFAULT_SNAPSHOT_RATE,
};
use crate::{JoinRequest, Migrations, RoomConfig, RoomEvent, Store};

/// Where a server listens unless told otherwise: on this machine only.
pub const DEFAULT_ADDRESS: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 4433);

/// What a room has sent with [`Step::post_to_host`](sync_protocol::Step::post_to_host).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostMessage<C> {
    /// Who sent it.
    pub room: Name,
    /// Unique in the store. A message that comes again after a crash has the same number.
    pub number: u64,
    /// What it sent.
    pub message: C,
}

type Admit = dyn Fn(&JoinRequest) -> Result<(), String> + Send + Sync;
type Observe = dyn Fn(&Name, &RoomEvent) + Send + Sync;
type Receive<C> = dyn Fn(HostMessage<C>) + Send + Sync;

pub(crate) struct Settings<G: Game> {
    pub(crate) game: Arc<G>,
    pub(crate) listen: SocketAddr,
    pub(crate) advertise: Option<String>,
    pub(crate) monitor: Option<SocketAddr>,
    pub(crate) console: Option<PathBuf>,
    pub(crate) signals: bool,
    pub(crate) store: Store,
    pub(crate) migrations: Migrations,
    pub(crate) room: RoomConfig,
    pub(crate) permanent: BTreeMap<Name, RoomConfig>,
    pub(crate) on_demand: bool,
    pub(crate) max_connections: usize,
    pub(crate) max_handshakes: usize,
    pub(crate) max_rooms: usize,
    pub(crate) max_stored_rooms: usize,
    pub(crate) snapshot_rate: u64,
    pub(crate) replays: Option<PathBuf>,
    pub(crate) panics: Option<PathBuf>,
    pub(crate) admit: Option<Arc<Admit>>,
    pub(crate) observe: Option<Box<Observe>>,
    pub(crate) receive: Option<Box<Receive<G::Command>>>,
}

impl<G: Game> Settings<G> {
    pub(super) fn new(game: G) -> Self {
        Self {
            game: Arc::new(game),
            listen: DEFAULT_ADDRESS,
            advertise: None,
            monitor: None,
            console: None,
            signals: false,
            store: Store::memory(),
            migrations: Migrations::default(),
            room: RoomConfig::default(),
            permanent: BTreeMap::new(),
            on_demand: true,
            max_connections: DEFAULT_MAX_CONNECTIONS,
            max_handshakes: DEFAULT_MAX_HANDSHAKES,
            max_rooms: DEFAULT_MAX_ROOMS,
            max_stored_rooms: DEFAULT_MAX_STORED_ROOMS,
            snapshot_rate: DEFAULT_SNAPSHOT_RATE,
            replays: None,
            panics: None,
            admit: None,
            observe: None,
            receive: None,
        }
    }

    /// A room's settings, given those that are stored with it as JSON.
    pub(super) fn config(&self, room: &Name, stored: &str) -> serde_json::Result<RoomConfig> {
        let mut config = match self.permanent.get(room) {
            Some(config) => config.clone().linger(std::time::Duration::MAX).keep(true),
            None => self.room.overlay(serde_json::from_str(stored)?)?,
        };
        config.volatile = !self.store.is_durable();
        config.keep &= !config.volatile || self.permanent.contains_key(room);
        Ok(config)
    }
}
