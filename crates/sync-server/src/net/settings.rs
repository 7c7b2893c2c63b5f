//! What the host program chose, shared by all tasks.

use std::path::PathBuf;
use std::sync::Arc;

use sync_protocol::{Game, Name};

use crate::{JoinRequest, RoomConfig, RoomEvent};

type Admit = dyn Fn(&JoinRequest) -> Result<(), String> + Send + Sync;
type Observe = dyn Fn(&Name, &RoomEvent) + Send + Sync;

pub(super) struct Settings<G: Game> {
    pub(super) game: Arc<G>,
    pub(super) room: RoomConfig,
    pub(super) max_connections: usize,
    pub(super) max_rooms: usize,
    pub(super) snapshot_rate: u64,
    pub(super) replays: Option<PathBuf>,
    pub(super) admit: Option<Arc<Admit>>,
    pub(super) observe: Option<Box<Observe>>,
}

impl<G: Game> Settings<G> {
    pub(super) fn report(&self, room: &Name, event: &RoomEvent) {
        tracing::info!(room = room.as_str(), "{event}");
        if let Some(observe) = &self.observe {
            observe(room, event);
        }
    }
}
