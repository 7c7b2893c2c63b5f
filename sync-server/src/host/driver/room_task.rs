//! The task that drives one [`HostedRoom`].

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use sync_protocol::{Cause, Game, Name, Reason, ReplayHeader};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::sleep_until;

use super::channel::{Client, Orders, Phase, Request, RoomReceiver, Share};
use super::replays::{self, Recorder};
use super::shared::{Shared, lock};
use crate::RoomEvent;
use crate::host::meter::Sample;
use crate::host::room::{Creation, Done, End, HostedRoom, Output, Record};
use crate::room::ConnectionId;

pub(super) struct RoomTask<G: Game> {
    shared: Arc<Shared<G>>,
    name: Name,
    room: HostedRoom<G>,
    receiver: RoomReceiver<G>,
    connections: HashMap<ConnectionId, Client>,
    /// The connection whose `Close` is next, and must wait for its messages.
    flushing: Option<ConnectionId>,
    tasks: JoinSet<Done<G>>,
    /// The host links one checkpoint at a time, so this is short.
    linking: VecDeque<oneshot::Sender<Share>>,
    recorder: Option<Recorder>,
    /// Replays that are being written to their end.
    finishing: JoinSet<()>,
    end: Option<End>,
}

impl<G: Game> RoomTask<G> {
    pub(super) fn new(
        shared: Arc<Shared<G>>,
        name: Name,
        creation: Creation,
        receiver: RoomReceiver<G>,
    ) -> Self {
        let (settings, seed) = (shared.settings.clone(), RandomState::new().hash_one(&name));
        let room = HostedRoom::new(settings, name.clone(), creation, seed, Instant::now());
        let (connections, flushing, tasks, linking, recorder, finishing, end) = Default::default();
        Self {
            shared,
            name,
            room,
            receiver,
            connections,
            flushing,
            tasks,
            linking,
            recorder,
            finishing,
            end,
        }
    }

    pub(super) async fn run(mut self) -> End {
        // The claim brings the room's settings, which say where the rest runs.
        self.flush();
        if let Some(Ok(claim)) = self.tasks.join_next().await {
            self.room.handle_done(Instant::now(), claim);
        }
        match self.room.wants_own_thread() {
            true => on_own_thread(self.serve()).await,
            false => self.serve().await,
        }
    }

    async fn serve(mut self) -> End {
        loop {
            self.flush();
            if let Some(end) = self.end.take() {
                while self.finishing.join_next().await.is_some() {}
                return end;
            }
            let due = self.room.poll_timeout();
            let timeout = async {
                sleep_until(due?.into()).await;
                due
            };
            tokio::select! {
                biased;
                Ok(()) = self.receiver.orders.changed() => self.obey(),
                Some(Ok(done)) = self.tasks.join_next() => self.room.handle_done(Instant::now(), done),
                Some(due) = timeout => {
                    self.tick(due);
                    // A room that cannot keep its rate must still let others have the thread.
                    if self.room.poll_timeout().is_some_and(|next| next <= Instant::now()) {
                        tokio::task::yield_now().await;
                    }
                }
                Some(request) = self.receiver.requests.recv(), if self.room.is_running() => {
                    self.take(request);
                }
            }
        }
    }

    fn obey(&mut self) {
        let Orders { stop, hurry } = self.receiver.orders.borrow_and_update().clone();
        stop.into_iter().for_each(|stop| self.room.stop(stop));
        if hurry {
            self.room.hurry();
        }
    }

    fn tick(&mut self, due: Instant) {
        let (began, before) = (Instant::now(), self.room.status().tick);
        // What has arrived by now counts for this tick. What keeps arriving does not.
        for _ in 0..self.receiver.requests.len() {
            let next = self.room.is_running().then(|| self.receiver.requests.try_recv());
            let Some(Ok(request)) = next else { break };
            self.take(request);
        }
        for _ in 0..self.receiver.datagrams.len() {
            let Ok((id, arrived, bytes)) = self.receiver.datagrams.try_recv() else { break };
            self.room.handle_datagram(arrived, id, bytes);
        }
        self.room.handle_timeout(Instant::now());
        self.flush();
        if self.room.status().tick != before {
            let (lateness, time) = (began.saturating_duration_since(due), began.elapsed());
            self.shared.settings.measure(Sample::Tick { lateness, time });
        }
    }

    fn take(&mut self, request: Request<G>) {
        let now = Instant::now();
        match request {
            Request::Join(id, request, client) => {
                self.connections.insert(id, client);
                let open = self.shared.joins_open.load(Ordering::Relaxed);
                self.room.handle_join(now, id, *request, open);
                self.flush();
                if self.connections.contains_key(&id) {
                    self.shared.settings.measure(Sample::Joined);
                }
            }
            Request::Message(id, bytes) => self.room.handle_message(now, id, bytes),
            Request::Disconnected(id, reason) => self.room.disconnect(now, id, reason),
            Request::Call(call) => _ = self.room.call(now, call),
            Request::Posts => self.room.handle_posts(),
            Request::Checkpoint(host) => {
                self.linking.push_back(host);
                self.room.link_checkpoint();
            }
        }
    }

    /// Does all that the room asks for, and publishes how it stands.
    fn flush(&mut self) {
        let (now, mut sent) = (Instant::now(), 0);
        while let Some(output) = self.room.poll_output(now) {
            if let Output::Message(_, bytes)
            | Output::Datagram(_, bytes)
            | Output::Snapshot(_, bytes) = &output
            {
                sent += bytes.len();
            }
            self.perform(now, output);
        }
        self.shared.settings.measure(Sample::SentBytes(sent));
        lock(&self.receiver.status).clone_from(self.room.status());
        let phase = if self.room.is_running() { Phase::Running } else { Phase::Changing };
        self.receiver.phase.send_if_modified(|it| std::mem::replace(it, phase.clone()) != phase);
    }

    fn perform(&mut self, now: Instant, output: Output<G>) {
        match output {
            Output::Message(id, bytes) => {
                if let Some(Err(reason)) =
                    self.connections.get(&id).map(|to| to.connection.send_message(bytes))
                {
                    self.room.disconnect(now, id, reason);
                }
            }
            Output::Datagram(id, bytes) => {
                if let Some(to) = self.connections.get(&id) {
                    to.connection.send_datagram(bytes);
                }
            }
            Output::Snapshot(id, bytes) => {
                if let Some(to) = self.connections.get(&id) {
                    to.connection.send_snapshot(bytes, self.shared.settings.snapshot_rate);
                }
            }
            Output::Flush(id) => self.flushing = Some(id),
            Output::Close(id, reason) => match self.connections.remove(&id) {
                Some(client) if self.flushing == Some(id) => _ = client.close_later.send(reason),
                Some(client) => client.connection.close(&reason),
                None => {}
            },
            Output::CloseAll(reason) => {
                self.connections.drain().for_each(|(_, it)| it.connection.close(&reason));
                self.linking.clear();
            }
            Output::Task(task) => drop(self.tasks.spawn(self.shared.clone().perform(task))),
            Output::Share(ownership, entry) => {
                let (stored, linked) = oneshot::channel();
                let share = Share { entry: (ownership, entry), stored };
                if let Some(host) = self.linking.pop_front() {
                    let _ = host.send(share);
                }
                self.tasks.spawn(async { Done::linked(linked.await.is_ok()) });
            }
            Output::NoShare => {
                // The host looks here for the reason.
                lock(&self.receiver.status).clone_from(self.room.status());
                self.linking.pop_front();
            }
            Output::Record(record) => self.record(record),
            Output::Event(event) => self.shared.settings.report(&self.name, &event),
            Output::Ended(end) => self.end = Some(end),
        }
    }

    fn record(&mut self, record: Record) {
        let settings = &self.shared.settings;
        let record = match record {
            Record::Start => {
                let header = || ReplayHeader::new(&*settings.game, self.name.clone());
                self.recorder =
                    self.shared.replays.as_ref().map(|to| Recorder::start(to, header()));
                return;
            }
            Record::Frame(frame, checksum) => Some(replays::Record::Frame(frame, checksum)),
            Record::Keyframe(image) => Some(replays::Record::Keyframe(image)),
            Record::Finish => None,
        };
        let too_slow = record.is_some().then(|| "the disk is too slow".to_owned());
        let Some(ended) = self.recorder.take_if(|it| record.is_none_or(|next| !it.push(next)))
        else {
            return;
        };
        let (settings, name) = (settings.clone(), self.name.clone());
        while self.finishing.try_join_next().is_some() {}
        self.finishing.spawn(async move {
            if let Some(error) = ended.finish().await.err().map(|it| it.to_string()).or(too_slow) {
                settings.report(&name, &RoomEvent::RecordingFailed { error });
            }
        });
    }
}

async fn on_own_thread(task: impl Future<Output = End> + Send + 'static) -> End {
    let (done, ended) = oneshot::channel();
    let run = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map(|runtime| drop(done.send(runtime.block_on(task))))
    };
    let thread = std::thread::Builder::new().name("sync-own-room".into());
    let _ = thread.stack_size(super::stack_bytes()).spawn(run);
    let no_thread = Reason::new(Cause::ServerFull, "it has no thread to spare");
    ended.await.unwrap_or(End::Other(no_thread.into()))
}
