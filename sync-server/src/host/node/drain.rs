//! Moving a node's rooms to the others, for a drain or a shutdown.

use std::collections::BTreeSet;
use std::time::Instant;

use sync_protocol::{Game, Name};

use super::io::{Done, DrainAnswer, Finished, Output};
use super::{Node, Service};
use crate::StoreError;
use crate::host::error::{RequestError, StopError};
use crate::host::room::{Creation, End, Stop};
use crate::host::task::Task;
use crate::limits::{
    HANDOVER_TIMEOUT, REFUSED_HANDOVER_TIMEOUT, SCAN_INTERVAL, SHUTDOWN_TIMEOUT, STOP_TIMEOUT,
};
use crate::store::{Handover, Lane, Ownership, Peer, Tables};

#[derive(Default)]
pub(super) struct Drain {
    step: Step,
    /// When the step is given up on.
    deadline: Option<Instant>,
    /// The rooms that were handed over and that no node runs yet, each with the time since which
    /// it has been refused.
    handed: Vec<(Ownership, Option<Instant>)>,
    moved: usize,
    kept: usize,
    failures: Vec<RequestError>,
}

#[derive(Default)]
enum Step {
    /// The others must first know that this node takes no rooms, in case they are draining too.
    #[default]
    Announcing,
    FindingPeers,
    /// These rooms have not ended yet.
    Moving(BTreeSet<Name>),
    /// The store is asked about the handed rooms at this time, or is being asked.
    Confirming(Option<Instant>),
    /// These rooms are being taken back.
    Recalling(Vec<Name>),
    /// The host gets its last posts, and no renewal may overtake the end of the lease.
    Finishing,
    EndingLease,
}

impl Drain {
    pub(super) fn due(&self) -> Option<Instant> {
        match self.step {
            Step::Confirming(Some(next)) => Some(self.deadline.map_or(next, |end| end.min(next))),
            _ => self.deadline,
        }
    }

    pub(super) fn note_end(&mut self, room: &Name, end: End) {
        if let Step::Moving(waiting) = &mut self.step {
            waiting.remove(room);
        }
        match end {
            End::Moved(ownership, _) => self.handed.push((ownership, None)),
            // Another node has a room that is fenced, so nothing is left behind.
            End::Other(RequestError::Store(error)) if error != StoreError::Fenced => {
                self.failures.push(error.into());
            }
            _ => {}
        }
    }

    fn enter(&mut self, step: Step, deadline: Option<Instant>) {
        (self.step, self.deadline) = (step, deadline);
    }
}

impl<G: Game> Node<G> {
    /// Starts to move every room to the other nodes, unless that is under way. An
    /// [`Output::Drained`] follows.
    pub fn drain(&mut self, now: Instant) {
        let refusal = match &mut self.lease {
            _ if self.service >= Service::Stopping => RequestError::Stopped,
            _ if self.drain.is_some() => return,
            None => RequestError::Alone,
            Some(lease) => {
                lease.timer.ask(now);
                self.drain = Some(Drain::default());
                return;
            }
        };
        self.outputs.push_back(Output::Drained(Err(refusal)));
    }

    /// Starts to store or move every room. An [`Output::Stopped`] follows.
    pub fn stop(&mut self, now: Instant) {
        if self.service >= Service::Stopping {
            return;
        }
        self.service = Service::Stopping;
        self.outputs.extend(self.rooms.iter().cloned().map(Output::Hurry));
        let drain = Drain { deadline: Some(now + SHUTDOWN_TIMEOUT), ..Drain::default() };
        if self.drain.replace(drain).is_some() {
            self.outputs.push_back(Output::Drained(Err(RequestError::Stopped)));
        }
        match &mut self.lease {
            Some(lease) => lease.timer.ask(now),
            None => self.move_rooms(now, Ok(Vec::new())),
        }
    }

    /// Takes the outcome of a renewal which said that this node takes no rooms.
    pub(super) fn handle_announced(&mut self, outcome: Result<(), StoreError>) {
        let Some(Drain { step: step @ Step::Announcing, .. }) = &mut self.drain else { return };
        *step = Step::FindingPeers;
        self.ask(move |tables| Ok(outcome.and_then(|()| tables.scan())?.peers), DrainAnswer::Peers);
    }

    pub(super) fn handle_drain_answer(&mut self, now: Instant, answer: DrainAnswer) {
        let Some(drain) = &mut self.drain else { return };
        match (answer, &mut drain.step) {
            (DrainAnswer::Peers(peers), Step::FindingPeers) => self.move_rooms(now, peers),
            (DrainAnswer::Handovers(found), Step::Confirming(None)) => {
                self.note_handovers(now, found.unwrap_or_default());
            }
            (DrainAnswer::Recalled(recalled), Step::Recalling(rooms)) => {
                // If the store fails, the rooms count as kept: scans start those that nobody has.
                let asked = std::mem::take(rooms);
                let kept = recalled.unwrap_or_else(|_| asked.clone());
                drain.moved += asked.len() - kept.len();
                drain.kept += kept.len();
                drain.step = Step::Confirming(Some(now + SCAN_INTERVAL));
                for room in kept {
                    tracing::warn!(room = room.as_str(), "stays here: no other node has taken it");
                    self.kept.insert(room.clone());
                    let _ = self.open(&room, Creation::Never);
                }
            }
            (DrainAnswer::LeaseEnded, Step::EndingLease) => self.finish_stop(),
            _ => {}
        }
    }

    /// Takes each step whose time or turn has come.
    pub(super) fn advance_drain(&mut self, now: Instant) {
        let Some(drain) = &mut self.drain else { return };
        let is_late = drain.deadline.take_if(|deadline| *deadline <= now).is_some();
        let is_stopping = self.service >= Service::Stopping;
        match &mut drain.step {
            Step::Announcing | Step::FindingPeers if is_late => {
                self.move_rooms(now, Ok(Vec::new()))
            }
            Step::Moving(waiting) if waiting.is_empty() || is_late => {
                let late = RequestError::Failed(format!("it took over {STOP_TIMEOUT:?}"));
                drain.failures.extend(waiting.iter().map(|_| late.clone()));
                let max_delay = if is_stopping { SHUTDOWN_TIMEOUT } else { HANDOVER_TIMEOUT };
                drain.enter(Step::Confirming(Some(now)), Some(now + max_delay));
            }
            Step::Confirming(_) if is_stopping && (is_late || drain.handed.is_empty()) => {
                for (Ownership { room, .. }, _) in drain.handed.drain(..) {
                    tracing::warn!(
                        room = room.as_str(),
                        "waits in the store for a node with space"
                    );
                }
                drain.enter(Step::Finishing, Some(now + SHUTDOWN_TIMEOUT));
                self.host_posts.timer.ask(now);
            }
            Step::Confirming(_) if drain.handed.is_empty() => return self.finish_drain(),
            Step::Confirming(next) if next.is_some_and(|next| next <= now) => {
                *next = None;
                let rooms: Vec<_> = drain.handed.iter().map(|(it, _)| it.clone()).collect();
                return self.ask(move |tables| tables.handovers(&rooms), DrainAnswer::Handovers);
            }
            Step::Finishing => {
                let is_renewing = self.lease.as_ref().is_some_and(|it| it.timer.is_under_way());
                if is_late || self.host_posts.is_quiet(now) && !is_renewing {
                    drain.enter(Step::EndingLease, Some(now + SHUTDOWN_TIMEOUT));
                    self.service = Service::Stopped;
                    self.ask(|tables| tables.end_lease(), |_| DrainAnswer::LeaseEnded);
                }
                return;
            }
            Step::EndingLease if is_late => return self.finish_stop(),
            _ => return,
        }
        self.advance_drain(now);
    }

    /// Spreads the rooms over the peers. Without any, a shutdown only stores them.
    fn move_rooms(&mut self, now: Instant, peers: Result<Vec<Peer>, StoreError>) {
        let is_stopping = self.service >= Service::Stopping;
        let peers = match peers {
            peers if is_stopping => peers.unwrap_or_default(),
            Ok(peers) if !peers.is_empty() => peers,
            refusal => {
                let refusal = refusal.err().map_or(RequestError::Alone, RequestError::Store);
                self.outputs.push_back(Output::Drained(Err(refusal)));
                self.lease.iter_mut().for_each(|lease| lease.timer.ask(now));
                self.drain = None;
                return;
            }
        };
        self.service = self.service.max(Service::Draining);
        self.kept.clear();
        self.note_peers(peers);
        let mut peers = self.peers.iter().cycle().cloned();
        let stop = |room: &Name| {
            Output::Stop(room.clone(), peers.next().map_or(Stop::Shutdown, Stop::Move))
        };
        self.outputs.extend(self.rooms.iter().map(stop));
        if let Some(drain) = &mut self.drain {
            drain.enter(Step::Moving(self.rooms.clone()), is_stopping.then(|| now + STOP_TIMEOUT));
        }
    }

    /// `found` is empty if the store has failed.
    fn note_handovers(&mut self, now: Instant, found: Vec<Handover>) {
        let Some(drain) = &mut self.drain else { return };
        let (mut found, is_late) = (found.into_iter(), drain.deadline.is_none());
        drain.handed.retain_mut(|(_, refused)| {
            let handover = found.next();
            *refused = refused.or(Some(now)).filter(|_| handover == Some(Handover::Refused));
            drain.moved += usize::from(handover == Some(Handover::Taken));
            handover != Some(Handover::Taken)
        });
        drain.step = Step::Confirming(Some(now + SCAN_INTERVAL / 5));
        if self.service >= Service::Stopping {
            return;
        }
        // A room that one node refuses may still be taken by another at its next scan.
        let is_stranded = |(_, refused): &mut (Ownership, Option<Instant>)| {
            is_late || refused.is_some_and(|since| since + REFUSED_HANDOVER_TIMEOUT <= now)
        };
        let stranded: Vec<_> = drain.handed.extract_if(.., is_stranded).map(|it| it.0).collect();
        if !stranded.is_empty() {
            drain.step = Step::Recalling(stranded.iter().map(|it| it.room.clone()).collect());
            self.ask(move |tables| recall(tables, stranded), DrainAnswer::Recalled);
        }
    }

    fn finish_drain(&mut self) {
        let Some(Drain { moved, kept, mut failures, .. }) = self.drain.take() else { return };
        let kept = (kept > 0).then_some(RequestError::Kept { moved, kept });
        self.outputs.push_back(Output::Drained(failures.pop().or(kept).map_or(Ok(moved), Err)));
    }

    fn finish_stop(&mut self) {
        let Some(Drain { mut failures, .. }) = self.drain.take() else { return };
        let rooms = failures.len();
        let outcome = failures.pop().map_or(Ok(()), |cause| Err(StopError { rooms, cause }));
        self.outputs.push_back(Output::Stopped(outcome));
    }

    fn ask<T: 'static>(
        &mut self,
        query: impl FnOnce(&mut dyn Tables) -> Result<T, StoreError> + Send + 'static,
        answer: fn(Result<T, StoreError>) -> DrainAnswer,
    ) {
        let done = move |found| Done(Finished::Drain(answer(found)));
        self.outputs.push_back(Output::Task(Task::query(Lane::Leases, query, done)));
    }
}

/// Returns those that are this node's again.
fn recall(tables: &mut dyn Tables, rooms: Vec<Ownership>) -> Result<Vec<Name>, StoreError> {
    let mut kept = Vec::new();
    for ownership in rooms {
        kept.extend(tables.recall(&ownership)?.then_some(ownership.room));
    }
    Ok(kept)
}
