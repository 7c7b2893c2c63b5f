//! A room while it runs: its ticks, its mail, and the work that it hands to others.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use sync_protocol::{Cause, Game, Reason, ReplayHeader};
use tokio::sync::oneshot;
use tokio::task::{JoinError, JoinSet};
use tokio::time::sleep_until;

use super::keeper::Keeper;
use super::link::Link;
use super::mailbox::{Mail, Mailbox, Share, Stop};
use super::node::lock;
use super::recorder::{KEYFRAME_INTERVAL, Record, Recorder};
use crate::journal::{Checkpoint, Journal, Wreck};
use crate::limits::MAX_LETTERS_AT_ONCE;
use crate::room::{ConnectionId, EncodedSnapshot, Output, Room};
use crate::store::Letter;
use crate::{JoinRequest, RoomEvent, StoreError};

/// Why a room no longer ticks.
pub(super) enum Halt {
    Ordered(Stop),
    Idle,
    Store(StoreError),
    /// The game panicked or broke a limit, so its world must not be stored.
    Fault(String),
}

enum Done {
    Snapshot(EncodedSnapshot),
    Checkpoint(Checkpoint),
    Stored(Result<(), StoreError>),
    Letters(Vec<Letter>),
}

pub(super) struct Actor<G: Game> {
    keeper: Arc<Keeper<G>>,
    room: Room<G>,
    journal: Journal<G>,
    links: HashMap<ConnectionId, Link>,
    jobs: JoinSet<Done>,
    /// A job is writing an entry or fetching letters. Were both under way, a letter could run twice.
    at_store: bool,
    has_letters: bool,
    /// The host links one checkpoint at a time, so this is short.
    linking: VecDeque<oneshot::Sender<Share>>,
    recorder: Option<Recorder>,
}

impl<G: Game> Actor<G> {
    pub(super) fn new(keeper: Arc<Keeper<G>>, room: Room<G>, journal: Journal<G>) -> Self {
        let settings = &keeper.node.settings;
        let header = || ReplayHeader::new(&*settings.game, keeper.lease.room.clone());
        let recorder = settings.replays.as_ref().map(|folder| Recorder::start(folder, header()));
        let (links, jobs, linking, at_store, has_letters) = Default::default();
        Self { keeper, room, journal, links, jobs, at_store, has_letters, linking, recorder }
    }

    /// Runs the room. If this panics, call nothing but `salvage`, `dismiss` and `finish`.
    pub(super) async fn serve(&mut self, mailbox: &mut Mailbox<G>) -> Halt {
        self.record_keyframe();
        self.room.handle_timeout(Instant::now());
        self.note_vitals();
        loop {
            self.flush();
            let Some(deadline) = self.room.poll_timeout() else {
                let fault = self.room.closed().filter(|why| why.cause() == Cause::RoomClosed);
                return fault.map_or(Halt::Idle, |why| Halt::Fault(why.detail().to_owned()));
            };
            self.visit_store();
            if let Some(stop) = mailbox.stop.borrow_and_update().clone() {
                return Halt::Ordered(stop);
            }
            tokio::select! {
                biased;
                Some(done) = self.jobs.join_next() => {
                    if let Err(halt) = self.finish_job(done) {
                        return halt;
                    }
                }
                () = sleep_until(deadline.into()) => {
                    self.tick(mailbox, deadline);
                    // A room that cannot keep its rate must still let others have the thread.
                    if self.room.poll_timeout().is_some_and(|next| next <= Instant::now()) {
                        tokio::task::yield_now().await;
                    }
                }
                Some(mail) = mailbox.mail.recv() => self.read(mail),
                Ok(()) = mailbox.stop.changed() => {}
            }
        }
    }

    /// Stores the tick at which the room has halted.
    pub(super) async fn store_last(&mut self) -> Result<(), StoreError> {
        self.leave_store().await?;
        let draft = self.journal.last(&mut self.room, Instant::now());
        self.keeper.store(draft, None).await
    }

    /// After a fault: stores the ticks before it, and returns what reproduces it.
    pub(super) async fn salvage(&mut self) -> Result<Wreck, StoreError> {
        self.leave_store().await?;
        let (wreck, draft) = self.journal.salvage(&self.room, Instant::now());
        if let Some(draft) = draft {
            self.keeper.store(draft, None).await?;
        }
        Ok(wreck)
    }

    /// Tells the clients why the room has halted, unless they know.
    pub(super) fn dismiss(&mut self, reason: &Reason) {
        self.links.drain().for_each(|(_, link)| link.close(reason));
    }

    /// Reports the end, and waits until the replay is written.
    pub(super) async fn finish(mut self, reason: Reason) {
        self.dismiss(&reason);
        if self.room.closed().is_none() {
            self.keeper.report(&RoomEvent::Closed { reason });
        }
        if let Some(recorder) = self.recorder.take()
            && let Err(error) = recorder.finish().await
        {
            self.keeper.report(&RoomEvent::RecordingFailed { error: error.to_string() });
        }
    }

    fn tick(&mut self, mailbox: &mut Mailbox<G>, deadline: Instant) {
        let began = Instant::now();
        // What has arrived by now counts for this tick. What keeps arriving does not.
        for _ in 0..mailbox.mail.len() {
            let Ok(mail) = mailbox.mail.try_recv() else { break };
            self.read(mail);
        }
        for _ in 0..mailbox.datagrams.len() {
            let Ok((id, arrived, bytes)) = mailbox.datagrams.try_recv() else { break };
            self.room.handle_datagram(arrived, id, bytes);
        }
        self.room.handle_timeout(Instant::now());
        self.flush();
        lock(&self.keeper.vitals).tick = self.room.tick();
        let metrics = &self.keeper.node.metrics;
        metrics.tick_lateness.observe(began.saturating_duration_since(deadline).as_secs_f64());
        metrics.tick_time.observe(began.elapsed().as_secs_f64());
    }

    fn read(&mut self, mail: Mail<G>) {
        let now = Instant::now();
        match mail {
            Mail::Join(id, request, link) => self.admit(id, *request, link),
            Mail::Message(id, bytes) => self.room.handle_message(now, id, bytes),
            Mail::Disconnected(id, reason) => self.room.disconnect(now, id, reason),
            Mail::Call(call) => call(&mut self.room),
            Mail::Letters => self.has_letters = true,
            Mail::Checkpoint(host) => self.linking.push_back(host),
        }
    }

    fn admit(&mut self, id: ConnectionId, request: JoinRequest, link: Link) {
        if self.keeper.node.condition().joins_closed && !self.room.has_seat_for(&request) {
            let reason = Cause::JoinsClosed.into();
            link.close(&reason);
            return self.keeper.report(&RoomEvent::Refused { reason });
        }
        self.links.insert(id, link);
        self.journal.handle_join(&mut self.room, Instant::now(), id, request);
        self.flush();
        self.keeper.node.metrics.joins.inc_by(self.links.contains_key(&id).into());
        self.note_vitals();
    }

    fn note_vitals(&self) {
        let (players, spectators) = (self.room.players().len(), self.room.spectator_count());
        let mut vitals = lock(&self.keeper.vitals);
        (vitals.tick, vitals.players, vitals.spectators) = (self.room.tick(), players, spectators);
    }

    /// Starts the next write or fetch, if one is due and the last is done.
    fn visit_store(&mut self) {
        if self.at_store {
            return;
        }
        let (now, host) = (Instant::now(), self.linking.pop_front());
        let draft = match host {
            Some(_) => Some(self.journal.checkpoint(&mut self.room, now)),
            // A room that stores at every tick must still get its mail.
            None if self.has_letters => None,
            None => self.journal.poll_entry(&mut self.room, now),
        };
        self.at_store = draft.is_some() || self.has_letters;
        if let Some(draft) = draft {
            let keeper = self.keeper.clone();
            self.jobs.spawn(async move { Done::Stored(keeper.store(draft, host).await) });
        } else if std::mem::take(&mut self.has_letters) {
            let keeper = self.keeper.clone();
            self.jobs.spawn(async move { Done::Letters(keeper.letters().await) });
        }
        if let Some(job) = self.journal.poll_job() {
            self.jobs.spawn_blocking(|| Done::Checkpoint(job.run()));
        }
    }

    /// Waits for the write that is under way. What other jobs bring is no longer of use.
    async fn leave_store(&mut self) -> Result<(), StoreError> {
        while self.at_store {
            match self.jobs.join_next().await.ok_or(StoreError::Closed)? {
                Ok(Done::Stored(outcome)) => return outcome.map(|()| self.at_store = false),
                Ok(Done::Letters(_)) => self.at_store = false,
                _ => {}
            }
        }
        Ok(())
    }

    fn finish_job(&mut self, done: Result<Done, JoinError>) -> Result<(), Halt> {
        match done {
            Ok(Done::Snapshot(snapshot)) => self.room.handle_encoded(Instant::now(), snapshot),
            Ok(Done::Checkpoint(checkpoint)) => self.journal.handle_checkpoint(checkpoint),
            Ok(Done::Stored(outcome)) => {
                self.at_store = false;
                outcome.map_err(Halt::Store)?;
                self.journal.handle_stored(&mut self.room);
            }
            Ok(Done::Letters(letters)) => self.take_letters(letters),
            Err(error) => match error.try_into_panic() {
                Ok(panic) => std::panic::resume_unwind(panic),
                Err(_) => return Err(Halt::Store(StoreError::Closed)),
            },
        }
        Ok(())
    }

    fn take_letters(&mut self, letters: Vec<Letter>) {
        let mut may_be_more = letters.len() as u64 == MAX_LETTERS_AT_ONCE;
        for Letter { number, command, .. } in letters {
            match self.journal.handle_letter(&mut self.room, number, command) {
                Ok(()) => {}
                Err(reason) if reason.cause() == Cause::Flood => {
                    may_be_more = false;
                    break;
                }
                Err(reason) => {
                    let node = self.keeper.node.clone();
                    tokio::spawn(
                        async move { node.store.call(move |it| it.set_aside(number)).await },
                    );
                    self.keeper.report(&RoomEvent::PostSetAside { error: reason.detail().into() });
                    may_be_more = false;
                }
            }
        }
        // What was taken is stored before anything more is fetched.
        (self.at_store, self.has_letters) = (false, false);
        self.visit_store();
        self.has_letters = may_be_more;
    }

    fn flush(&mut self) {
        let (mut sent, mut eventful) = (0, false);
        while let Some(output) = self.journal.poll_output(&mut self.room) {
            match output {
                Output::Message(id, bytes) => {
                    sent += bytes.len();
                    if let Some(Err(reason)) = self.links.get(&id).map(|to| to.send_message(bytes))
                    {
                        self.room.disconnect(Instant::now(), id, reason);
                    }
                }
                Output::Datagram(id, bytes) => {
                    sent += bytes.len();
                    if let Some(link) = self.links.get(&id) {
                        link.send_datagram(bytes);
                    }
                }
                Output::Snapshot(id, bytes) => {
                    sent += bytes.len();
                    if let Some(link) = self.links.get_mut(&id) {
                        link.send_snapshot(bytes, self.keeper.node.settings.snapshot_rate);
                    }
                }
                Output::Close(id, reason) => {
                    if let Some(link) = self.links.remove(&id) {
                        link.close(&reason);
                    }
                }
                Output::Encode(job) => drop(self.jobs.spawn_blocking(|| Done::Snapshot(job.run()))),
                Output::Confirmed(tick, frame, checksum) => {
                    self.record(Record::Frame(frame, checksum));
                    if tick.get().is_multiple_of(G::TICK_RATE.ticks(KEYFRAME_INTERVAL)) {
                        self.record_keyframe();
                    }
                }
                Output::Event(event) => {
                    self.keeper.report(&event);
                    eventful = true;
                }
            }
        }
        self.keeper.node.metrics.sent_bytes.inc_by(sent as u64);
        if eventful {
            self.note_vitals();
        }
    }

    fn record_keyframe(&mut self) {
        if self.recorder.is_some() {
            let still = self.room.still();
            self.record(Record::Keyframe(still));
        }
    }

    fn record(&mut self, record: Record) {
        let Some(stopped) = self.recorder.take_if(|recorder| !recorder.push(record)) else {
            return;
        };
        let keeper = self.keeper.clone();
        tokio::spawn(async move {
            let error = stopped.finish().await.err();
            let error = error.map_or_else(|| "the disk is too slow".to_owned(), |e| e.to_string());
            keeper.report(&RoomEvent::RecordingFailed { error });
        });
    }
}
