//! Timeouts and heartbeats follow the clock, however far apart a room's ticks are.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use snapshot_core::World;
use sync_client::session::{self, Session};
use sync_client::{ClientConfig, Status};
use sync_protocol::wire::{Hello, Protocol, ServerMessage, Terms};
use sync_protocol::{Cause, Epoch, Game, Mode, Name, ResumeToken, Step, TickRate, Timeouts};
use sync_server::limits::MAX_CATCH_UP;
use sync_server::room::{self, ConnectionId, Gate, Origin, Room};
use sync_server::{RoomConfig, RoomEvent};
use tests::sim::{name, seconds};

const FRAME: Duration = Duration::from_millis(10);
const SILENCE: Duration = Duration::from_millis(350);

struct Slow;

impl Game for Slow {
    const NAME: &'static str = "slow";
    const VERSION: &'static str = "1";
    const TICK_RATE: TickRate = TickRate::hz(1);
    type Input = ();
    type Command = ();
    type Event = ();

    fn create(&self, _: &Name) -> World {
        World::new()
    }

    fn step(&self, _: &mut World, _: &mut Step<Self>) {}
}

/// A room and one client, with no delay between them.
struct Pair {
    now: Instant,
    room: Room<Slow>,
    client: Option<Session<Slow>>,
    connection: ConnectionId,
    log: Vec<RoomEvent>,
}

impl Pair {
    fn new(config: RoomConfig, client_timeouts: Timeouts) -> Self {
        let now = Instant::now();
        let room = Room::new(Arc::new(Slow), Origin::new(World::new(), Epoch(1)), config);
        let player = ClientConfig::player(name("room"), name("bot"));
        let player = player.token(ResumeToken::from_bytes([1; 16])).timeouts(client_timeouts);
        let client = Some(Session::new(Arc::new(Slow), player, now));
        Self { now, room, client, connection: ConnectionId(0), log: Vec::new() }
    }

    fn run(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.now += FRAME;
            self.poll_client();
            while self.room.poll_timeout().is_some_and(|due| due <= self.now) {
                self.room.handle_timeout(self.now);
            }
            self.flush_room();
        }
    }

    fn poll_client(&mut self) {
        let (now, Some(client)) = (self.now, &mut self.client) else { return };
        client.send_input(now, |_| ());
        client.simulate(now, || true).unwrap();
        while let Some(output) = client.poll_output() {
            let from = self.connection;
            match output {
                session::Output::Connect(hello) => {
                    let request = Gate::new(&Slow).check(hello, (Ipv4Addr::LOCALHOST, 0).into());
                    self.connection.0 += 1;
                    self.room.handle_join(now, self.connection, request.unwrap());
                }
                session::Output::Message(bytes) => self.room.handle_message(now, from, bytes),
                session::Output::Datagram(bytes) => self.room.handle_datagram(now, from, bytes),
                session::Output::Close(reason) => self.room.disconnect(now, from, reason),
                session::Output::Load(job) => client.handle_loaded(now, job.run()),
            }
        }
    }

    fn flush_room(&mut self) {
        let now = self.now;
        while let Some(output) = self.room.poll_output() {
            match (output, &mut self.client) {
                (room::Output::Encode(job), _) => self.room.handle_encoded(now, job.run()),
                (room::Output::Event(event), _) => self.log.push(event),
                (room::Output::Message(_, bytes), Some(to)) => to.handle_message(now, bytes),
                (room::Output::Datagram(_, bytes), Some(to)) => to.handle_datagram(now, bytes),
                (room::Output::Snapshot(_, bytes), Some(to)) => to.handle_snapshot(now, bytes),
                _ => {}
            }
        }
    }

    fn disconnects(&self) -> Vec<Cause> {
        let cause = |event: &RoomEvent| match event {
            RoomEvent::Disconnected { reason, .. } => Some(reason.cause()),
            _ => None,
        };
        self.log.iter().filter_map(cause).collect()
    }
}

#[test]
fn heartbeats_keep_a_client_whose_patience_is_shorter_than_a_tick() {
    for mode in [Mode::Lockstep, Mode::State] {
        let impatient = Timeouts::default().silence(SILENCE);
        let mut pair = Pair::new(RoomConfig::default().mode(mode), impatient);
        pair.run(seconds(20.5));
        assert_eq!(pair.disconnects(), [], "{mode}");
        assert_eq!(pair.client.unwrap().status(), Status::Playing, "{mode}");
        assert_eq!(pair.room.tick().get(), 20, "a heartbeat is not a tick");
    }
}

#[test]
fn a_silent_client_its_seat_and_the_room_end_between_two_ticks() {
    for mode in [Mode::Lockstep, Mode::State] {
        let config = RoomConfig::default().mode(mode).grace(seconds(0.2)).linger(seconds(0.2));
        let config = config.timeouts(Timeouts::default().silence(SILENCE));
        let mut pair = Pair::new(config, Timeouts::default());
        pair.run(FRAME);
        pair.client = None;
        pair.run(seconds(0.5));
        assert_eq!(pair.disconnects().len(), 1, "{mode}");
        assert_eq!(pair.room.players().len(), 1, "the seat is held");
        pair.run(seconds(0.3));
        assert_eq!((pair.room.players().len(), pair.room.tick().get()), (0, 0), "{mode}");
        pair.run(seconds(0.6));
        assert!(pair.room.closed().is_some(), "{mode}");
        assert_eq!(pair.room.tick().get(), 1);
    }
}

#[test]
fn only_a_client_that_offers_protocol_2_is_told_the_terms() {
    let now = Instant::now();
    let mut client =
        Session::new(Arc::new(Slow), ClientConfig::spectator(name("room"), name("fan")), now);
    client.send_input(now, |_| ());
    let Some(session::Output::Connect(hello)) = client.poll_output() else { panic!("no hello") };
    let first_message = |protocol| {
        let hello = Hello::decode(hello.clone()).unwrap();
        let hello = Hello { build: hello.build.clone().speaking(protocol), ..hello };
        let request = Gate::new(&Slow).check(hello.encode(), (Ipv4Addr::LOCALHOST, 0).into());
        let config = RoomConfig::default().timeouts(Timeouts::default().silence(SILENCE));
        let mut room = Room::new(Arc::new(Slow), Origin::new(World::new(), Epoch(1)), config);
        room.handle_join(now, ConnectionId(0), request.unwrap());
        std::iter::from_fn(|| room.poll_output()).find_map(|output| match output {
            room::Output::Message(_, bytes) => ServerMessage::decode(bytes).ok(),
            _ => None,
        })
    };
    assert!(matches!(first_message(Protocol::V1), Some(ServerMessage::Welcome(_))));
    let terms = Terms { protocol: Protocol::V2, silence: SILENCE };
    assert_eq!(first_message(Protocol::V2), Some(ServerMessage::Terms(terms)));
}

#[test]
fn a_room_makes_up_a_short_stall_and_reports_a_long_one_as_overload() {
    let overloads = |pair: &Pair| -> Vec<u64> {
        let ticks = |event: &RoomEvent| match event {
            RoomEvent::Overloaded { ticks, .. } => Some(*ticks),
            _ => None,
        };
        pair.log.iter().filter_map(ticks).collect()
    };
    let mut pair = Pair::new(RoomConfig::default(), Timeouts::default());
    pair.run(seconds(2.9));
    pair.now += MAX_CATCH_UP;
    pair.run(seconds(0.7));
    assert_eq!((overloads(&pair), pair.room.tick().get()), (vec![], 4));

    // Tick 5 is then 2.6 s late. It runs at once, and the next follows a whole tick later.
    pair.now += seconds(3.5);
    pair.run(seconds(0.9));
    assert_eq!((overloads(&pair), pair.room.tick().get()), (vec![3], 5));
    pair.run(seconds(0.2));
    assert_eq!(pair.room.tick().get(), 6);
}
