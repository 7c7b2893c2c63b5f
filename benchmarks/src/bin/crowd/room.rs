//! The real `Room`, on one thread and a virtual clock, with a seat for each viewer.

use std::collections::{BTreeMap, VecDeque};
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bytes::Bytes;
use cpu_time::ThreadTime;
use snapshot_core::limits::DEFAULT_SIZE_LIMIT;
use snapshot_core::{DeltaCodec, Handle, World};
use sync_client::ClientConfig;
use sync_client::session::{self, Session};
use sync_protocol::wire::{
    ClientDatagram, DeltaPart, Keyframe, Progress, ServerMessage, Stamp, StateDatagram, StateNotes,
};
use sync_protocol::{Epoch, Game, Mode, Name, PlayerId, Sight, Step, Tick, TickRate};
use sync_server::RoomConfig;
use sync_server::room::{ConnectionId, Gate, Origin, Output, Room};

use crate::core_only::is_in_sight;
use crate::zone::{Cost, Hit, ROUND_TRIP, Replicator, TICKS_PER_SECOND, Unit, Zone, avatar};

/// How the game says what a viewer sees.
#[derive(Clone, Copy)]
pub enum Style {
    Listed,
    Predicate,
}

struct Crowd {
    style: Style,
    handles: Vec<Handle<Unit>>,
    /// With the time that the last step took.
    zone: Mutex<(Zone, Duration)>,
}

impl Crowd {
    fn zone(&self) -> MutexGuard<'_, (Zone, Duration)> {
        self.zone.lock().expect("no step has panicked")
    }
}

impl Game for Crowd {
    const NAME: &str = "crowd";
    const VERSION: &str = "1";
    const TICK_RATE: TickRate = TickRate::hz(TICKS_PER_SECOND);
    const MODE: Option<Mode> = Some(Mode::State);
    type Input = ();
    type Command = ();
    type Event = Hit;

    fn create(&self, _: &Name) -> World {
        self.zone().0.to_world().0
    }

    fn step(&self, world: &mut World, step: &mut Step<Self>) {
        let (start, (zone, time)) = (ThreadTime::now(), &mut *self.zone());
        zone.step_in(world, &self.handles);
        zone.hits.iter().for_each(|hit| step.emit(*hit));
        *time = start.elapsed();
    }

    fn sight<'a>(&'a self, world: &'a World, player: Option<PlayerId>) -> Sight<'a, Self> {
        let eyes = world[self.handles[avatar(player.map_or(0, |it| it.get() as usize))]];
        let sight = match self.style {
            Style::Listed => Sight::listed(move |interest| interest.show_near::<Unit>(eyes.area())),
            Style::Predicate => Sight::objects(is_in_sight(world, eyes)),
        };
        sight.events(move |hit: &Hit| eyes.is_near(hit.0))
    }
}

pub struct InRoom {
    game: Arc<Crowd>,
    room: Room<Crowd>,
    /// For each viewer, the ticks of the states that it has yet to acknowledge.
    unacknowledged: Vec<VecDeque<Tick>>,
    first: Client,
}

#[derive(Default)]
struct Client {
    states: BTreeMap<Tick, World>,
    pieces: Vec<u8>,
    codec: DeltaCodec,
}

impl Client {
    fn receive(&mut self, tick: Tick, part: &DeltaPart, zone: &Zone) {
        self.pieces.extend(&part.bytes);
        if part.index + 1 == part.count {
            let bytes = std::mem::take(&mut self.pieces).into();
            let (_, delta) = StateNotes::split(tick, bytes).expect("the notes are whole");
            self.states = self.states.split_off(&part.base);
            let mut world = self.states[&part.base].clone();
            self.codec.apply(&mut world, &delta).expect("the delta applies");
            zone.assert_seen(world.as_slice::<Unit>().iter().map(|unit| unit.position));
            self.states.insert(tick, world);
        }
    }
}

fn hello(game: &Arc<Crowd>, now: Instant) -> Bytes {
    let [room, name] = ["zone", "player"].map(|name| name.parse().expect("it is a name"));
    let mut session = Session::new(game.clone(), ClientConfig::player(room, name), now);
    session.send_input(now, |_| ());
    match session.poll_output() {
        Some(session::Output::Connect(hello)) => hello,
        _ => panic!("a session did not connect"),
    }
}

fn acknowledgement(state: Tick) -> Bytes {
    let datagram = ClientDatagram {
        received: state,
        gap: false,
        stamp: Stamp(0),
        progress: Progress::Simulated(state),
        ack_delay: None,
        newest_input: state,
        inputs: Vec::new(),
        claims: Vec::new(),
    };
    datagram.encode()
}

impl InRoom {
    /// Returns once every viewer is sent a state on every tick.
    pub fn new(size: usize, viewers: usize, style: Style) -> Self {
        let (zone, now) = (Zone::new(size), Instant::now());
        let (world, handles) = zone.to_world();
        let game = Arc::new(Crowd { style, handles, zone: (zone, Duration::ZERO).into() });
        let config = RoomConfig::default().mode(Mode::State).max_players(viewers).threads(1);
        let mut room = Room::new(game.clone(), Origin::new(world, Epoch(0)), config);
        for id in (0..viewers as u64).map(ConnectionId) {
            let join = Gate::new(&*game).check(hello(&game, now), (Ipv4Addr::LOCALHOST, 0).into());
            room.handle_join(now, id, join.expect("the hello is good"));
        }
        let unacknowledged = vec![VecDeque::new(); viewers];
        let mut this = Self { game, room, unacknowledged, first: Client::default() };
        let is_steady = (0..1000).any(|_| {
            this.run_tick();
            this.unacknowledged.iter().all(|states| states.len() == ROUND_TRIP)
        });
        assert!(is_steady, "the viewers did not all join");
        this
    }

    fn run_tick(&mut self) -> Cost {
        let (now, next) = (self.room.poll_timeout().expect("the room runs"), self.room.tick() + 1);
        let due = (0..).zip(&mut self.unacknowledged).filter_map(|(id, states)| {
            let state = states.pop_front_if(|state| *state + ROUND_TRIP as u64 <= next)?;
            Some((ConnectionId(id), acknowledgement(state)))
        });
        let due = Vec::from_iter(due);
        self.game.zone().1 = Duration::ZERO;
        let start = ThreadTime::now();
        due.into_iter().for_each(|(id, bytes)| self.room.handle_datagram(now, id, bytes));
        self.room.handle_timeout(now);
        let mut outputs = VecDeque::from_iter(std::iter::from_fn(|| self.room.poll_output()));
        let mut cost = Cost { time: start.elapsed() - self.game.zone().1, bytes: 0 };
        while let Some(output) = outputs.pop_front().or_else(|| self.room.poll_output()) {
            cost.bytes += self.deliver(now, output);
        }
        cost
    }

    /// Returns the bytes that it took.
    fn deliver(&mut self, now: Instant, output: Output<Crowd>) -> usize {
        let (ConnectionId(id), len, part) = match output {
            Output::Datagram(id, bytes) => {
                (id, bytes.len(), StateDatagram::decode(bytes).expect("it is a datagram").part)
            }
            Output::Message(id, bytes) => match ServerMessage::decode(bytes.clone()) {
                Ok(ServerMessage::Delta(_, part)) => (id, bytes.len(), Some(part)),
                _ => return bytes.len(),
            },
            Output::Snapshot(ConnectionId(id), bytes) => {
                self.unacknowledged[id as usize].push_back(self.room.tick());
                if id == 0 {
                    let keyframe = Keyframe::decode(bytes, DEFAULT_SIZE_LIMIT).expect("it loads");
                    self.first.states.insert(self.room.tick(), keyframe.world);
                }
                return 0;
            }
            Output::Encode(job) => {
                self.room.handle_encoded(now, job.run());
                return 0;
            }
            Output::Close(_, reason) => panic!("a viewer was dropped: {reason}"),
            _ => return 0,
        };
        if let Some(part) = part {
            self.unacknowledged[id as usize].extend((part.index == 0).then(|| self.room.tick()));
            if id == 0 {
                self.first.receive(self.room.tick(), &part, &self.game.zone().0);
            }
        }
        len
    }
}

impl Replicator for InRoom {
    fn tick(&mut self) -> Cost {
        let (cost, tick) = (self.run_tick(), self.room.tick());
        let is_served = |states: &VecDeque<Tick>| states.back() == Some(&tick);
        assert!(self.unacknowledged.iter().all(is_served), "a viewer got no state at tick {tick}");
        cost
    }
}
