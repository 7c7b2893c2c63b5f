//! What each release sent and recorded. Every later build must still understand it.
//!
//! A connection's file has a line for each packet: nanoseconds, sender, kind, and bytes in
//! hexadecimal. The last line has a tick, and the checksum that the client had then.
//!
//! To record the newest protocol again before it is released, delete its folder and run
//! `cargo test --workspace --test simulation fixtures::record -- --ignored`.

use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use sync_client::session::{self, Session};
use sync_client::{ClientConfig, Notice, Status};
use sync_protocol::wire::Protocol;
use sync_protocol::{Cause, Epoch, Game, Mode, PlayerId, Replay};
use sync_server::RoomConfig;
use sync_server::room::{self, ConnectionId, Gate, Origin, Room};
use tests::game::{Avatar, Ledger, Order, Sound, orders};
use tests::referee::Ruling;
use tests::sim::{MODES, Packet, Path, Sim, name, seconds};

const PLAYER: PlayerId = PlayerId::new(0);
const REPLAY: &str = "replay-1/ledger.replay";

fn path(file: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "fixtures", file].iter().collect()
}

/// A recorded connection.
#[derive(Clone, Copy, Debug)]
struct Recording(Protocol, Mode);

impl Recording {
    fn all() -> impl Iterator<Item = Self> {
        [Protocol::V1, Protocol::V2].into_iter().flat_map(|it| MODES.map(|mode| Self(it, mode)))
    }

    fn path(self) -> PathBuf {
        path(&format!("protocol-{}/{}.txt", self.0.number(), self.1))
    }

    fn game(self) -> Ledger {
        match self.0 {
            Protocol::V1 => Ledger::default(),
            Protocol::V2 => Ledger { reliable: true, fog: true, ..Ledger::refereed() },
        }
    }

    /// The orders that its player sent, and why it ended.
    fn outcome(self) -> (&'static [u32], Cause) {
        match self.0 {
            Protocol::V1 => (&[7], Cause::Left),
            Protocol::V2 => (&[7, 8, 9, 10, 11], Cause::Finished),
        }
    }
}

/// One sender's packets with their times and kinds, and the last line.
fn read(recording: Recording, sender: &str) -> (Vec<(Duration, String, Bytes)>, String) {
    let text = fs::read_to_string(recording.path()).unwrap();
    let packet = |line: &str| {
        let [time, from, kind, hex] = Vec::from_iter(line.split(' '))[..] else { return None };
        let bytes =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        (from == sender).then(|| {
            (Duration::from_nanos(time.parse().unwrap()), kind.to_owned(), bytes.collect())
        })
    };
    let mut packets = Vec::from_iter(text.lines().filter_map(packet));
    // This one is of no kind, and lets the last real one take effect.
    packets.push((packets.last().unwrap().0 + seconds(0.3), String::new(), Bytes::new()));
    (packets, text.lines().last().unwrap().to_owned())
}

#[test]
fn a_session_follows_what_a_recorded_server_sent() {
    for recording @ Recording(_, mode) in Recording::all() {
        let (start, config) = (Instant::now(), ClientConfig::player(name("room"), name("bot")));
        let mut session = Session::new(Arc::new(recording.game()), config, start);
        let ((packets, end), mut notices) = (read(recording, "server"), Vec::new());
        session.send_input(start, |_| [0; 4]);
        for (time, kind, bytes) in packets {
            let now = start + time;
            match &*kind {
                "message" => session.handle_message(now, bytes),
                "datagram" => session.handle_datagram(now, bytes),
                "snapshot" => session.handle_snapshot(now, bytes),
                _ => {}
            }
            while let Some(output) = session.poll_output() {
                if let session::Output::Load(job) = output {
                    session.handle_loaded(now, job.run());
                }
            }
            session.send_input(now, |_| [0; 4]);
            notices.extend(session.simulate(now, || true).unwrap_or_default());
        }
        assert_eq!((session.mode(), session.stats().desyncs), (Some(mode), 0));
        let (sent, cause) = recording.outcome();
        assert_eq!(orders(session.view().unwrap().confirmed, PLAYER), sent, "{recording:?}");
        // The closing packet is not recorded, so only a goodbye ends the session.
        let status =
            if cause == Cause::Left { Status::Playing } else { Status::Closed(cause.into()) };
        assert_eq!(session.status(), status, "{recording:?}");
        let is_end = |notice: &_| matches!(notice, Notice::Confirmed { tick, checksum, .. } if end == format!("{tick} {checksum}"));
        assert!(notices.iter().any(is_end), "{mode}");
        let is_delivery = |notice: &Notice<Sound>| matches!(notice, Notice::Event(it) if it.event == Sound::Delivery(7));
        assert!(notices.iter().any(is_delivery), "{mode}");
    }
}

#[test]
fn a_room_follows_what_a_recorded_client_sent() {
    for recording @ Recording(_, mode) in Recording::all() {
        let (game, id, start) = (Arc::new(recording.game()), ConnectionId(0), Instant::now());
        let origin = Origin::new(game.create(&name("room")), Epoch(1));
        let mut room = Room::new(game.clone(), origin, RoomConfig::default().mode(mode));
        let mut closed = None;
        for (time, kind, bytes) in read(recording, "client").0 {
            let now = start + time;
            while let Some(due) = room.poll_timeout().filter(|&due| due <= now) {
                room.handle_timeout(due);
            }
            match &*kind {
                "hello" => {
                    let request = Gate::new(&*game).check(bytes, (Ipv4Addr::LOCALHOST, 0).into());
                    room.handle_join(now, id, request.unwrap());
                }
                "message" => room.handle_message(now, id, bytes),
                "datagram" => room.handle_datagram(now, id, bytes),
                _ => {}
            }
            while let Some(output) = room.poll_output() {
                match output {
                    room::Output::Encode(job) => room.handle_encoded(now, job.run()),
                    room::Output::Close(_, reason) => closed = Some(reason.cause()),
                    _ => {}
                }
            }
            if closed.is_some() {
                break;
            }
        }
        let (sent, cause) = recording.outcome();
        assert_eq!((closed, orders(room.world(), PLAYER)), (Some(cause), sent), "{recording:?}");
        assert!(room.world().single::<Avatar>().unwrap().distance > 0, "no input arrived");
    }
}

#[test]
fn a_recorded_replay_plays_out_as_it_did() {
    let mut replay = Replay::open(Ledger::default(), path(REPLAY)).unwrap();
    replay.verify().unwrap();
    assert_eq!((replay.keyframe_count(), replay.is_cut_off()), (3, false));
    assert_eq!(
        orders(replay.world(), PLAYER).len() + orders(replay.world(), PlayerId::new(1)).len(),
        1
    );
}

/// A short match that uses what the newest protocol has added.
fn play(recording: Recording) -> Sim {
    let (mut sim, mode) = (Sim::in_mode(recording.1, recording.game()), recording.1);
    sim.join(Path::clean(0));
    sim.run(0.4);
    // In lockstep this frame, and under state sync these deltas, must go as messages.
    sim.bots[0].session.command(&Order { number: 7, cargo: vec![1; 1100] }).unwrap();
    sim.bots[0].setup.path.largest_datagram = if mode == Mode::State { 20 } else { 1100 };
    sim.run(0.5);
    sim.bots[0].setup.path.largest_datagram = 1100;
    // The client skips inputs after this.
    let now = sim.clock(0);
    sim.bots[0].session.announce_silence(now, seconds(3.0));
    sim.block(0, seconds(0.2));
    sim.run(0.4);
    let rulings =
        [Ruling::Pause(true), Ruling::Speed(200), Ruling::Pause(false), Ruling::Finish(1)];
    for (number, ruling) in (8..).zip(rulings) {
        sim.bots[0].session.command(&ruling.order(number)).unwrap();
        sim.run(0.2);
    }
    sim
}

#[test]
#[ignore = "records the fixtures of a new version, and overwrites none"]
fn record() {
    let write = |path: PathBuf, bytes: &[u8]| {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if !path.exists() {
            fs::write(path, bytes).unwrap();
        }
    };
    write(path(REPLAY), &super::replays::record().0);
    for recording in MODES.map(|mode| Recording(Protocol::NEWEST, mode)) {
        let sim = play(recording);
        let (tick, checksum) = sim.bots[0].confirmed.last().unwrap();
        let bot = &sim.bots[0];
        let sent = bot.sent.iter().map(|(time, packet)| (time, "client", packet));
        let mut all = Vec::from_iter(
            sent.chain(bot.traffic.iter().map(|(time, packet)| (time, "server", packet))),
        );
        all.sort_by_key(|&(time, ..)| time);
        let mut text = String::new();
        for (time, sender, packet) in all {
            let kind = match packet {
                Packet::Hello(_) => "hello",
                Packet::Message(_) => "message",
                Packet::Datagram(_) => "datagram",
                Packet::Snapshot(..) => "snapshot",
                Packet::Close(_) => continue,
            };
            let hex = String::from_iter(packet.bytes().iter().map(|byte| format!("{byte:02x}")));
            text += &format!("{} {sender} {kind} {hex}\n", time.as_nanos());
        }
        write(recording.path(), format!("{text}{tick} {checksum}\n").as_bytes());
    }
}
