//! One run of one server: what the driver does on Tokio, done on the cluster's clock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use sync_protocol::{Cause, Name};
use sync_server::host::room::{self, Creation};
use sync_server::host::{HostedRoom, Node, Settings, node};
use sync_server::limits::DEFAULT_LEASE;
use sync_server::{Certificate, RequestError, RoomConfig, Server, ServerBuilder, StopError, Store};
use tests::sim::name;

use super::Cluster;
use super::game::{Order, Traders};

pub struct Process {
    pub address: String,
    pub node: Node<Traders>,
    pub rooms: BTreeMap<Name, HostedRoom<Traders>>,
    pub is_alive: bool,
    pub paused_until: Duration,
    /// Until then every request to the store fails.
    pub fails_until: Duration,
    /// Until then the store answers nothing, for each lane.
    pub hangs_until: [Duration; 2],
    pub drained: Option<Result<usize, RequestError>>,
    pub stopped: Option<Result<(), StopError>>,
    /// How often each room has ended here.
    ended: BTreeMap<Name, usize>,
    settings: Arc<Settings<Traders>>,
}

impl Cluster {
    pub fn start(&mut self, address: &str, game: Traders) -> usize {
        self.start_with(address, game, |builder| builder)
    }

    /// The `receive` hook panics at `TellHost(0)`.
    pub fn start_with(
        &mut self,
        address: &str,
        game: Traders,
        adjust: impl FnOnce(ServerBuilder<Traders>) -> ServerBuilder<Traders>,
    ) -> usize {
        let (events, received) = (self.events.clone(), self.received.clone());
        let builder = Server::builder(game, Certificate::generate().unwrap())
            // Never opened: it only tells the node that its store is shared.
            .store(Store::postgres("postgres://127.0.0.1:1/unused").unwrap())
            .rooms(RoomConfig::default().linger(Duration::MAX).grace(Duration::MAX))
            .observe(move |room, event| events.lock().unwrap().push((room.clone(), event.clone())))
            .receive(move |message| {
                assert_ne!(message.message, Order::TellHost(0), "this hook was told to panic");
                received.lock().unwrap().push(message);
            });
        let (settings, index) = (Arc::new(adjust(builder).into_settings()), self.processes.len());
        self.register(index, address);
        self.tables(index).renew(address, DEFAULT_LEASE, true).unwrap();
        let mut node = Node::new(settings.clone(), address.to_owned(), self.clock());
        node.start(self.clock());
        self.processes.push(Process {
            address: address.to_owned(),
            node,
            rooms: BTreeMap::new(),
            is_alive: true,
            paused_until: Duration::ZERO,
            fails_until: Duration::ZERO,
            hangs_until: [Duration::ZERO; 2],
            drained: None,
            stopped: None,
            ended: BTreeMap::new(),
            settings,
        });
        index
    }

    /// Creates rooms, and returns once they are stored.
    pub fn open(&mut self, process: usize, rooms: &[&str]) {
        for room in rooms {
            self.processes[process].node.open(&name(room), Creation::Usual).unwrap();
            self.run_until(|it| it.tables(process).read(&name(room)).unwrap().is_some());
        }
    }

    pub fn kill(&mut self, process: usize) {
        self.processes[process].is_alive = false;
        for room in std::mem::take(&mut self.processes[process].rooms).into_keys() {
            self.hang_up(process, &room, None, &Cause::TimedOut.into());
        }
    }

    pub fn drain(&mut self, process: usize) -> Result<usize, RequestError> {
        let now = self.clock();
        self.processes[process].node.drain(now);
        self.run_until(|it| it.processes[process].drained.is_some());
        self.processes[process].drained.take().unwrap()
    }

    pub fn stop(&mut self, process: usize) -> Result<(), StopError> {
        let now = self.clock();
        self.processes[process].node.stop(now);
        self.run_until(|it| it.processes[process].stopped.is_some());
        self.kill(process);
        self.processes[process].stopped.take().unwrap()
    }

    /// Does all that a process has to do by now.
    pub(super) fn drive(&mut self, index: usize) {
        if !self.processes[index].is_alive || self.now < self.processes[index].paused_until {
            return;
        }
        self.drive_node(index);
        for room in Vec::from_iter(self.processes[index].rooms.keys().cloned()) {
            let now = self.clock();
            while self.drive_room(index, &room)
                && let Some(hosted) = self.processes[index].rooms.get_mut(&room)
                && hosted.poll_timeout().is_some_and(|due| due <= now)
            {
                hosted.handle_timeout(now);
            }
        }
    }

    pub(super) fn drive_node(&mut self, index: usize) {
        let now = self.clock();
        while let Some(output) = self.processes[index].node.poll_output(now) {
            let process = &mut self.processes[index];
            match output {
                node::Output::Task(task) => {
                    self.perform(index, task, |it, now, done| it.node.handle_done(now, done));
                }
                node::Output::Load(room, creation) => {
                    let (settings, seed) = (process.settings.clone(), self.random.bits());
                    let hosted = HostedRoom::new(settings, room.clone(), creation, seed, now);
                    assert!(process.rooms.insert(room, hosted).is_none());
                }
                node::Output::Stop(room, stop) => process.rooms.get_mut(&room).unwrap().stop(stop),
                node::Output::Hurry(room) => process.rooms.get_mut(&room).unwrap().hurry(),
                node::Output::Posts(room) => process.rooms.get_mut(&room).unwrap().handle_posts(),
                node::Output::Peers(_) => {}
                node::Output::Drained(outcome) => process.drained = Some(outcome),
                node::Output::Stopped(outcome) => process.stopped = Some(outcome),
            }
        }
        let due = self.processes[index].node.poll_timeout();
        assert!(due.is_none_or(|due| due > now), "the node would wake its driver again and again");
    }

    /// Returns whether the room is still there.
    fn drive_room(&mut self, index: usize, name: &Name) -> bool {
        let now = self.clock();
        while let Some(output) = self.processes[index].rooms.get_mut(name).unwrap().poll_output(now)
        {
            let process = &mut self.processes[index];
            match output {
                room::Output::Task(task) => {
                    let (name, stay) = (name.clone(), process.ended.get(name).copied());
                    self.perform(index, task, move |process, now, done| {
                        // A driver drops a room's tasks with it, so none reaches a later stay.
                        if process.ended.get(&name).copied() == stay {
                            process.rooms.get_mut(&name).unwrap().handle_done(now, done);
                        }
                    });
                }
                room::Output::Event(event) => process.settings.report(name, &event),
                room::Output::Ended(end) => {
                    process.rooms.remove(name);
                    *process.ended.entry(name.clone()).or_default() += 1;
                    process.node.handle_ended(now, name, end.clone());
                    self.hang_up(index, name, None, &end.error().reason());
                    return false;
                }
                room::Output::Close(id, reason) => self.hang_up(index, name, Some(id), &reason),
                room::Output::CloseAll(reason) => self.hang_up(index, name, None, &reason),
                other => self.deliver(other),
            }
        }
        true
    }
}
