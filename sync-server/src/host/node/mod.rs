//! What a node does by itself: it keeps its lease, starts the rooms that wait, gives posts to the
//! host, and hands its rooms over when it drains or stops.
//!
//! Time, requests and finished tasks go in. After each, take what [`Node::poll_output`] has.

mod drain;
mod host_posts;
mod io;
mod lease;
mod scan;
mod timer;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use sync_protocol::{Cause, Game, Name, Reason};

use self::drain::Drain;
use self::host_posts::HostPosts;
use self::io::Finished;
pub use self::io::{Done, Output};
use self::lease::Lease;
use self::scan::Unloadable;
use self::timer::Timer;
use super::error::RequestError;
use super::meter::Sample;
use super::room::{Creation, End, Stop};
use super::settings::Settings;
use crate::StoreError;
use crate::journal::Recipient;
use crate::limits::CLAIM_ERROR_DURATION;
use crate::store::{Peer, Write};

/// One server's part in a store. See the [module](self).
pub struct Node<G: Game> {
    settings: Arc<Settings<G>>,
    /// Nothing unless the store is shared.
    lease: Option<Lease>,
    scan: Timer,
    host_posts: HostPosts<G>,
    /// The other nodes that take rooms, as last seen.
    peers: Vec<Peer>,
    /// Clients that this node turns away are spread over the peers in turn.
    redirects: usize,
    /// A name is here until its room has ended, so a node never has two of one room.
    rooms: BTreeSet<Name>,
    /// Rooms that a later build has stored, and that this node starts only when it is asked to.
    too_new: BTreeSet<Name>,
    /// Rooms whose first world could not be loaded. Their posts do not ask for it again for a while.
    unloadable: BTreeMap<Name, Unloadable>,
    /// Rooms that no other node took in a drain, and that therefore still run here.
    kept: BTreeSet<Name>,
    service: Service,
    drain: Option<Drain>,
    /// When the store last failed to load or create a room, and why.
    claim_error: Option<(Instant, StoreError)>,
    /// Why the latest scan failed, which shows a failing store even while no room runs.
    scan_error: Option<StoreError>,
    outputs: VecDeque<Output>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Service {
    Serving,
    Draining,
    Stopping,
    Stopped,
}

/// Whom a write has posted to.
#[derive(Clone, Copy)]
pub struct Posted {
    rooms: bool,
    host: bool,
}

impl Posted {
    /// Looks through a write before it is given away.
    pub fn by(write: &Write) -> Self {
        let posts = || write.entries.iter().flat_map(|(_, entry)| &entry.posts);
        let rooms = !write.posts.is_empty() || posts().any(|post| post.to != Recipient::Host);
        Self { rooms, host: posts().any(|post| post.to == Recipient::Host) }
    }

    /// Whether it has posted at all.
    pub fn is_any(self) -> bool {
        self.rooms || self.host
    }
}

impl<G: Game> Node<G> {
    /// A node that other nodes send clients to at `address`. In a shared store, the driver has
    /// taken its lease, and asked for that at `leased`.
    pub fn new(settings: Arc<Settings<G>>, address: String, leased: Instant) -> Self {
        let store = &settings.store;
        Self {
            lease: store.is_shared().then(|| Lease::new(address, store.lease, leased)),
            scan: Timer::default(),
            host_posts: HostPosts::new(settings.clone()),
            peers: Vec::new(),
            redirects: 0,
            rooms: BTreeSet::new(),
            too_new: BTreeSet::new(),
            unloadable: BTreeMap::new(),
            kept: BTreeSet::new(),
            service: Service::Serving,
            drain: None,
            claim_error: None,
            scan_error: None,
            outputs: VecDeque::new(),
            settings,
        }
    }

    /// Starts to look for rooms and posts. Open permanent rooms first, so that they find space.
    pub fn start(&mut self, now: Instant) {
        self.scan.ask(now);
        self.host_posts.timer.ask(now);
    }

    /// Asks for a room to be here, and returns whether an [`Output::Load`] starts it now.
    pub fn open(&mut self, name: &Name, creation: Creation) -> Result<bool, RequestError> {
        // Even a room that is still here: a client must not wait for it while the store hangs.
        if self.has_lapsed() {
            return Err(Reason::new(Cause::Unavailable, "the node cannot reach its store").into());
        }
        if self.rooms.contains(name) {
            return Ok(false);
        }
        let is_kept = self.service == Service::Draining && self.kept.contains(name);
        if self.service != Service::Serving && !is_kept {
            // Any other node knows where the room is.
            self.redirects = self.redirects.wrapping_add(1);
            let turn = self.redirects.checked_rem(self.peers.len()).ok_or(RequestError::Stopped)?;
            return Err(RequestError::Elsewhere(self.peers[turn].address.clone()));
        }
        if self.rooms.len() >= self.settings.max_rooms {
            let detail = format!("it has {} rooms", self.rooms.len());
            return Err(Reason::new(Cause::ServerFull, detail).into());
        }
        self.rooms.insert(name.clone());
        self.outputs.push_back(Output::Load(name.clone(), creation));
        Ok(true)
    }

    /// Takes the last output of a room.
    pub fn handle_ended(&mut self, now: Instant, room: &Name, end: End) {
        self.rooms.remove(room);
        match &end {
            End::TooNew => _ = self.too_new.insert(room.clone()),
            End::Unclaimed(error) => {
                self.settings.measure(Sample::StoreError);
                tracing::warn!(room = room.as_str(), "cannot be loaded: {error}");
                self.claim_error = Some((now, error.clone()));
            }
            End::Unloadable(reason) => {
                self.unloadable.insert(room.clone(), Unloadable::new(now, reason.clone()));
            }
            End::Moved(..) | End::Other(_) => {}
        }
        if let Some(drain) = &mut self.drain {
            drain.note_end(room, end);
        }
    }

    /// Notes that a write of this node was stored, so that its posts need not wait for a scan.
    pub fn handle_posted(&mut self, now: Instant, posted: Posted) {
        if posted.rooms {
            self.scan.ask(now);
        }
        if posted.host {
            self.host_posts.timer.ask(now);
        }
    }

    /// Why the node is unhealthy, if it is. Its rooms have their own
    /// [`store_error`](super::room::RoomStatus::store_error).
    pub fn trouble(&self, now: Instant) -> Option<String> {
        let is_recent = |at: Instant| now.saturating_duration_since(at) < CLAIM_ERROR_DURATION;
        let claim_error = self.claim_error.as_ref().filter(|(at, _)| is_recent(*at));
        match self.service {
            Service::Stopping | Service::Stopped => Some("stopping".to_owned()),
            Service::Draining => Some("draining".to_owned()),
            Service::Serving if self.has_lapsed() => Some("the lease has run out".to_owned()),
            Service::Serving => {
                let error = self.scan_error.as_ref().or(claim_error.map(|(_, error)| error));
                error.map(|error| format!("the store fails: {error}"))
            }
        }
    }

    /// When to call [`poll_output`](Self::poll_output) if nothing else happens.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let lease = self.lease.as_ref().and_then(|lease| lease.due(self.rooms.is_empty()));
        let chores = [lease, self.scan.due(), self.host_posts.timer.due()];
        let chores = chores.into_iter().flatten().filter(|_| self.service != Service::Stopped);
        chores.chain(self.drain.as_ref().and_then(Drain::due)).min()
    }

    /// Takes the result of an [`Output::Task`].
    pub fn handle_done(&mut self, now: Instant, Done(done): Done) {
        match done {
            Finished::Renewed(renewal, outcome) => {
                if let Err(error) = &outcome {
                    self.settings.measure(Sample::StoreError);
                    tracing::warn!("cannot renew the lease: {error}");
                }
                if let Some(lease) = &mut self.lease {
                    lease.handle_renewed(now, renewal, outcome.is_ok());
                }
                if !renewal.accepting {
                    self.handle_announced(outcome);
                }
            }
            Finished::Scanned(scan) => self.handle_scan(now, scan),
            Finished::HostPosts(step) => {
                self.outputs.extend(self.host_posts.handle(now, step).map(Output::Task));
            }
            Finished::Drain(answer) => self.handle_drain_answer(now, answer),
            Finished::Nothing => {}
        }
    }

    /// The next thing for the driver to do.
    pub fn poll_output(&mut self, now: Instant) -> Option<Output> {
        if self.outputs.is_empty() {
            self.advance_drain(now);
            if self.service != Service::Stopped {
                self.keep_lease(now);
                self.start_scan(now);
                self.outputs.extend(self.host_posts.poll(now).map(Output::Task));
            }
        }
        self.outputs.pop_front()
    }

    /// When the lease runs out, the rooms stop: whatever they went on to confirm might be lost.
    /// Safety does not rest on this clock, but on the fences.
    fn keep_lease(&mut self, now: Instant) {
        let Some(lease) = &mut self.lease else { return };
        if lease.lapse_if_due(now) {
            let stop = |room: &Name| Output::Stop(room.clone(), Stop::Lapse);
            self.outputs.extend(self.rooms.iter().map(stop));
        }
        let accepting = self.service == Service::Serving && self.drain.is_none();
        self.outputs.extend(lease.poll(now, accepting, self.rooms.is_empty()).map(Output::Task));
    }

    fn has_lapsed(&self) -> bool {
        self.lease.as_ref().is_some_and(Lease::has_lapsed)
    }
}
