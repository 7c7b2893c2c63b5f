//! The task that owns a room.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use sync_protocol::wire::Epoch;
use sync_protocol::{Cause, Game, Name, Reason, ReplayHeader};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::sleep_until;

use super::link::Link;
use super::recorder::{KEYFRAME_INTERVAL, Record, Recorder};
use super::settings::Settings;
use crate::room::{ConnectionId, EncodedSnapshot, Origin, Output, Room};
use crate::{JoinRequest, RoomEvent};

pub(super) enum Mail {
    Join(ConnectionId, Box<JoinRequest>, Link),
    Message(ConnectionId, Bytes),
    /// With its time of arrival, which the client sets its clock by.
    Datagram(ConnectionId, Instant, Bytes),
    Disconnected(ConnectionId, Reason),
    Close(Reason),
}

struct Actor<G: Game> {
    name: Name,
    settings: Arc<Settings<G>>,
    room: Room<G>,
    links: HashMap<ConnectionId, Link>,
    jobs: JoinSet<EncodedSnapshot>,
    recorder: Option<Recorder>,
}

/// Creates a room and runs it until it closes. If the game panics, only this task ends.
pub(super) async fn run<G: Game>(
    name: Name,
    settings: Arc<Settings<G>>,
    mut mailbox: mpsc::Receiver<Mail>,
) {
    let (game, config, room_name) = (settings.game.clone(), settings.room.clone(), name.clone());
    let created = spawn_blocking(move || {
        let epoch = Epoch(RandomState::new().hash_one(&room_name));
        let origin = Origin::new(game.create(&room_name), epoch);
        Room::new(game, origin, config)
    });
    let room = created.await.unwrap_or_else(|error| panic!("cannot create the room: {error}"));
    let header = ReplayHeader::new(&*settings.game, name.clone());
    let recorder = settings.replays.as_ref().map(|folder| Recorder::start(folder, header));
    let (links, jobs) = Default::default();
    Actor { name, settings, room, links, jobs, recorder }.serve(&mut mailbox).await;
}

impl<G: Game> Actor<G> {
    async fn serve(mut self, mailbox: &mut mpsc::Receiver<Mail>) {
        self.record_keyframe();
        self.room.handle_timeout(Instant::now());
        while let Some(deadline) = self.room.poll_timeout() {
            tokio::select! {
                biased;
                () = sleep_until(deadline.into()) => {
                    // What has arrived by now counts for this tick. What keeps arriving does not.
                    for _ in 0..mailbox.len() {
                        let Ok(mail) = mailbox.try_recv() else { break };
                        self.read(mail);
                    }
                    self.room.handle_timeout(Instant::now());
                    while let Some(result) = self.jobs.try_join_next() {
                        self.finish_job(result);
                    }
                    self.flush();
                    // A room that cannot keep its rate must still let others have the thread.
                    tokio::task::yield_now().await;
                }
                Some(result) = self.jobs.join_next() => self.finish_job(result),
                mail = mailbox.recv() => {
                    self.read(mail.unwrap_or(Mail::Close(Cause::ShuttingDown.into())));
                }
            }
            self.flush();
        }
        mailbox.close();
        while let Ok(mail) = mailbox.try_recv() {
            self.read(mail);
        }
        self.flush();
        if let Some(recorder) = self.recorder.take()
            && let Err(error) = recorder.finish().await
        {
            let event = RoomEvent::RecordingFailed { error: error.to_string() };
            self.settings.report(&self.name, &event);
        }
    }

    fn read(&mut self, mail: Mail) {
        let now = Instant::now();
        match mail {
            Mail::Join(id, request, link) => {
                self.links.insert(id, link);
                self.room.handle_join(now, id, *request);
            }
            Mail::Message(id, bytes) => self.room.handle_message(now, id, bytes),
            Mail::Datagram(id, arrived, bytes) => self.room.handle_datagram(arrived, id, bytes),
            Mail::Disconnected(id, reason) => self.room.disconnect(now, id, reason),
            Mail::Close(reason) => self.room.close(reason),
        }
    }

    fn finish_job(&mut self, result: Result<EncodedSnapshot, tokio::task::JoinError>) {
        match result {
            Ok(snapshot) => self.room.handle_encoded(Instant::now(), snapshot),
            Err(_) => self.room.close(Reason::new(Cause::RoomClosed, "the game panicked")),
        }
    }

    fn flush(&mut self) {
        while let Some(output) = self.room.poll_output() {
            match output {
                Output::Message(id, bytes) => {
                    if let Some(Err(reason)) = self.links.get(&id).map(|to| to.send_message(bytes))
                    {
                        self.room.disconnect(Instant::now(), id, reason);
                    }
                }
                Output::Datagram(id, bytes) => {
                    if let Some(link) = self.links.get(&id) {
                        link.send_datagram(bytes);
                    }
                }
                Output::Snapshot(id, bytes) => {
                    if let Some(link) = self.links.get_mut(&id) {
                        link.send_snapshot(bytes, self.settings.snapshot_rate);
                    }
                }
                Output::Close(id, reason) => {
                    if let Some(link) = self.links.remove(&id) {
                        link.close(&reason);
                    }
                }
                Output::Encode(job) => drop(self.jobs.spawn_blocking(|| job.run())),
                Output::Confirmed(tick, frame, checksum) => {
                    self.record(Record::Frame(frame, checksum));
                    if tick.get().is_multiple_of(G::TICK_RATE.ticks(KEYFRAME_INTERVAL)) {
                        self.record_keyframe();
                    }
                }
                Output::Event(event) => self.settings.report(&self.name, &event),
            }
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
        let (settings, name) = (self.settings.clone(), self.name.clone());
        tokio::spawn(async move {
            let error = stopped.finish().await.err();
            let error = error.map_or_else(|| "the disk is too slow".to_owned(), |e| e.to_string());
            settings.report(&name, &RoomEvent::RecordingFailed { error });
        });
    }
}
