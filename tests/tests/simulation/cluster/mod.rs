//! Several nodes, their store and a few clients on a virtual clock. The nodes are the server's own
//! state machines, and the store runs the server's own SQL.

mod game;
mod matches;
mod process;
mod scenes;
mod visitor;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use sync_protocol::{Game, Name};
use sync_server::host::{Lane, NodeId, Tables, Task};
use sync_server::{HostMessage, RoomEvent, SimulatedStore, StoreError};
use tests::random::Random;
use tests::sim::{name, seconds};

use self::game::{Order, Purse, Traders};
use self::process::Process;
use self::visitor::Visitor;

/// The clock's step.
const STEP: Duration = Duration::from_millis(10);

/// The longest that a working store, or a job, takes.
const LATENCY: Duration = Duration::from_millis(40);

type Happening = Box<dyn FnOnce(&mut Cluster)>;

struct Cluster {
    now: Duration,
    started: Instant,
    random: Random,
    store: SimulatedStore,
    /// Every process that was ever started. Its index is its `NodeId`.
    processes: Vec<Process>,
    visitors: Vec<Visitor>,
    events: Arc<Mutex<Vec<(Name, RoomEvent)>>>,
    received: Arc<Mutex<Vec<HostMessage<Order>>>>,
    /// What a process does, in order of time. It waits while that process is paused.
    agenda: BTreeMap<(Duration, u64), (usize, Happening)>,
    scheduled: u64,
}

impl Cluster {
    fn new(seed: u64) -> Self {
        let (now, processes, visitors, events, received, agenda, scheduled) = Default::default();
        let (started, random) = (Instant::now(), Random::new(seed));
        let store = SimulatedStore::new().unwrap();
        Self {
            now,
            started,
            random,
            store,
            processes,
            visitors,
            events,
            received,
            agenda,
            scheduled,
        }
    }

    fn clock(&self) -> Instant {
        self.started + self.now
    }

    fn run(&mut self, for_seconds: f64) {
        let end = self.now + seconds(for_seconds);
        while self.now < end {
            self.step();
        }
    }

    /// Returns how many seconds it took.
    #[track_caller]
    fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) -> f64 {
        let began = self.now;
        while !done(self) {
            assert!(self.now - began < seconds(120.0), "it did not happen: {:#?}", self.events);
            self.step();
        }
        (self.now - began).as_secs_f64()
    }

    fn step(&mut self) {
        self.now += STEP;
        let is_due = |(at, _): &(Duration, u64), (process, _): &mut (usize, _)| {
            *at <= self.now && self.processes[*process].paused_until <= self.now
        };
        let due: Vec<_> = self.agenda.extract_if(.., is_due).collect();
        for (_, (process, happening)) in due {
            happening(self);
            self.drive(process);
        }
        (0..self.processes.len()).for_each(|process| self.drive(process));
        (0..self.visitors.len()).for_each(|visitor| self.poll_visitor(visitor));
    }

    /// The live processes that run a room.
    fn owners(&self, room: &str) -> Vec<usize> {
        let runs = |it: &Process| it.rooms.get(&name(room)).is_some_and(|it| it.is_running());
        (0..self.processes.len()).filter(|&index| runs(&self.processes[index])).collect()
    }

    fn purse(&mut self, room: &str) -> Option<Purse> {
        let (now, owner) = (self.clock(), *self.owners(room).first()?);
        let room = self.processes[owner].rooms.get_mut(&name(room))?;
        room.call(now, |room| *room.world().single().unwrap())
    }

    fn count(&self, wanted: impl Fn(&RoomEvent) -> bool) -> usize {
        self.events.lock().unwrap().iter().filter(|(_, event)| wanted(event)).count()
    }

    fn tables(&mut self, process: usize) -> &mut dyn Tables {
        self.store.tables(NodeId(process as i64), self.now).unwrap()
    }

    fn register(&mut self, process: usize, address: &str) {
        self.tables(process);
        self.store.start(Traders::NAME, NodeId(process as i64), address).unwrap();
    }

    fn schedule(&mut self, at: Duration, process: usize, it: impl FnOnce(&mut Self) + 'static) {
        self.scheduled += 1;
        self.agenda.insert((at, self.scheduled), (process, Box::new(it)));
    }

    /// Performs a task some time from now, and passes on its result later still, if the process is
    /// alive by then.
    fn perform<D: 'static>(
        &mut self,
        process: usize,
        task: Task<D>,
        finish: impl FnOnce(&mut Process, Instant, D) + 'static,
    ) {
        let lane = match &task {
            Task::Query(lane, ..) => Some(*lane),
            Task::Write(..) => Some(Lane::Rooms),
            Task::Compute(_) | Task::Await(..) => None,
        };
        let at = self.now + self.random.up_to(LATENCY);
        self.schedule(at, process, move |cluster| cluster.attempt(process, lane, task, finish));
    }

    fn attempt<D: 'static>(
        &mut self,
        process: usize,
        lane: Option<Lane>,
        task: Task<D>,
        finish: impl FnOnce(&mut Process, Instant, D) + 'static,
    ) {
        let Process { is_alive, fails_until, hangs_until, .. } = self.processes[process];
        if lane.is_some_and(|lane| self.now < hangs_until[lane as usize]) {
            return self
                .schedule(self.now, process, move |it| it.attempt(process, lane, task, finish));
        }
        // What a dead process has sent may still arrive, and what fails may have taken effect.
        let fails = self.now < fails_until;
        let arrives = is_alive && !fails || self.random.chance(0.3);
        let lost = || StoreError::Database("the connection was lost".to_owned());
        let done = match task {
            Task::Compute(_) | Task::Await(..) if !is_alive => return,
            Task::Compute(work) => work(),
            Task::Await(mut work, _, failed) => {
                match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                    Poll::Ready(done) => done,
                    Poll::Pending => failed("it took too long".to_owned()),
                }
            }
            Task::Query(_, query, failed) => match arrives.then(|| query(self.tables(process))) {
                Some(found) if !fails => found.unwrap(),
                _ => failed(lost()),
            },
            Task::Write(write, _, done) => {
                let written =
                    arrives.then(|| self.tables(process).write(&[write]).unwrap().remove(0));
                done(written.filter(|_| !fails).unwrap_or_else(|| Err(lost())))
            }
        };
        let at = self.now + self.random.up_to(LATENCY);
        self.schedule(at, process, move |cluster| {
            let (now, process) = (cluster.clock(), &mut cluster.processes[process]);
            if process.is_alive {
                finish(process, now, done);
            }
        });
    }
}
