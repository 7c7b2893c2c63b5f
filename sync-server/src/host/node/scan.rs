//! Finds the rooms that should be running or have posts, and that no other live node has.

use std::time::Instant;

use sync_protocol::{Game, Name, Reason};

use super::Node;
use super::io::{Done, Finished, Output};
use crate::StoreError;
use crate::host::room::Creation;
use crate::host::task::Task;
use crate::limits::{LOAD_RETRY_DELAY, SCAN_INTERVAL};
use crate::store::{Lane, Peer, Release, Scan, Tables};

/// A refusal of the hook that loads a room's first world.
pub(super) struct Unloadable {
    until: Instant,
    /// Until the log has said that posts wait because of it.
    reason: Option<Reason>,
}

impl Unloadable {
    pub(super) fn new(now: Instant, reason: Reason) -> Self {
        Self { until: now + LOAD_RETRY_DELAY, reason: Some(reason) }
    }
}

impl<G: Game> Node<G> {
    pub(super) fn start_scan(&mut self, now: Instant) {
        if self.scan.start(now) {
            let done = |scan| Done(Finished::Scanned(scan));
            self.outputs.push_back(Output::Task(Task::query(Lane::Leases, |it| it.scan(), done)));
        }
    }

    pub(super) fn handle_scan(&mut self, now: Instant, scan: Result<Scan, StoreError>) {
        self.scan.finish(now + SCAN_INTERVAL);
        self.unloadable.retain(|room, it| now < it.until && !self.rooms.contains(room));
        self.scan_error = scan.as_ref().err().cloned();
        let Ok(Scan { peers, awake, posted_to }) = scan else { return };
        self.note_peers(peers);
        for room in posted_to {
            if let Some(Unloadable { reason, .. }) = self.unloadable.get_mut(&room) {
                if let Some(reason) = reason.take() {
                    tracing::warn!(
                        room = room.as_str(),
                        "its posts wait, since it cannot be created: {reason}"
                    );
                }
            } else if self.wake(&room, Creation::Usual) {
                self.outputs.push_back(Output::Posts(room));
            }
        }
        for (ownership, is_own) in awake {
            // A room that was handed to this node and cannot run here is left to the others.
            if !self.wake(&ownership.room, Creation::Never) && is_own {
                let release = Release { awake: true, ..Release::default() };
                let release = move |tables: &mut dyn Tables| tables.release(&ownership, &release);
                let task = Task::query(Lane::Leases, release, |_| Done(Finished::Nothing));
                self.outputs.push_back(Output::Task(task));
            }
        }
    }

    pub(super) fn note_peers(&mut self, peers: Vec<Peer>) {
        if self.peers != peers {
            self.peers.clone_from(&peers);
            self.outputs.push_back(Output::Peers(peers));
        }
    }

    /// Returns whether the room is here, or on its way.
    fn wake(&mut self, room: &Name, creation: Creation) -> bool {
        self.rooms.contains(room)
            || !self.too_new.contains(room) && self.open(room, creation).is_ok()
    }
}
