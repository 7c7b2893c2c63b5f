//! What the first release sent and recorded. Every later build must still understand it.
//!
//! A connection's file has a line for each packet: nanoseconds, sender, kind, and bytes in
//! hexadecimal. The last line has a tick, and the checksum that the client had then.

use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use sync_client::session::{self, Session};
use sync_client::{ClientConfig, Notice};
use sync_protocol::{Cause, Epoch, Game, Mode, PlayerId, Replay, Tick};
use sync_server::RoomConfig;
use sync_server::room::{self, ConnectionId, Gate, Origin, Room};
use tests::game::{Avatar, Ledger, Order, Sound, orders};
use tests::sim::{MODES, Packet, Path, Sim, name};

const PLAYER: PlayerId = PlayerId::new(0);
const REPLAY: &str = "replay-1/ledger.replay";

fn path(file: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "fixtures", file].iter().collect()
}

fn connection(mode: Mode) -> PathBuf {
    path(&format!("protocol-1/{mode}.txt"))
}

/// One sender's packets with their times and kinds, and the last line.
fn read(mode: Mode, sender: &str) -> (Vec<(Duration, String, Bytes)>, String) {
    let text = fs::read_to_string(connection(mode)).unwrap();
    let packet = |line: &str| {
        let [time, from, kind, hex] = Vec::from_iter(line.split(' '))[..] else { return None };
        let bytes =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        (from == sender).then(|| {
            (Duration::from_nanos(time.parse().unwrap()), kind.to_owned(), bytes.collect())
        })
    };
    (text.lines().filter_map(packet).collect(), text.lines().last().unwrap().to_owned())
}

#[test]
fn a_session_follows_what_a_recorded_server_sent() {
    for mode in MODES {
        let (start, config) = (Instant::now(), ClientConfig::player(name("room"), name("bot")));
        let mut session = Session::new(Arc::new(Ledger::default()), config, start);
        let ((packets, end), mut notices) = (read(mode, "server"), Vec::new());
        session.send_input(start, |_| [0; 4]);
        let idle =
            (packets.last().unwrap().0 + Duration::from_millis(300), String::new(), Bytes::new());
        for (time, kind, bytes) in packets.into_iter().chain([idle]) {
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
            notices.extend(session.simulate(now, || true).unwrap());
        }
        assert_eq!((session.mode(), session.stats().desyncs), (Some(mode), 0));
        assert_eq!(orders(session.view().unwrap().confirmed, PLAYER), [7]);
        let is_end = |notice: &_| matches!(notice, Notice::Confirmed { tick, checksum, .. } if end == format!("{tick} {checksum}"));
        assert!(notices.iter().any(is_end), "{mode}");
        let is_delivery = |notice: &Notice<Sound>| matches!(notice, Notice::Event(it) if it.event == Sound::Delivery(7));
        assert!(notices.iter().any(is_delivery), "{mode}");
    }
}

#[test]
fn a_room_follows_what_a_recorded_client_sent() {
    for mode in MODES {
        let (game, id, start) = (Arc::new(Ledger::default()), ConnectionId(0), Instant::now());
        let origin = Origin::new(game.create(&name("room")), Epoch(1));
        let mut room = Room::new(game.clone(), origin, RoomConfig::default().mode(mode));
        let mut closed = None;
        for (time, kind, bytes) in read(mode, "client").0 {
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
                _ => room.handle_datagram(now, id, bytes),
            }
            while let Some(output) = room.poll_output() {
                match output {
                    room::Output::Encode(job) => room.handle_encoded(now, job.run()),
                    room::Output::Close(_, reason) => closed = Some(reason.cause()),
                    _ => {}
                }
            }
        }
        assert_eq!((closed, orders(room.world(), PLAYER)), (Some(Cause::Left), &[7][..]), "{mode}");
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

#[test]
#[ignore = "records the fixtures of a new version, and overwrites none"]
fn record() {
    let write = |path: PathBuf, bytes: &[u8]| {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::io::Write::write_all(&mut fs::File::create_new(path).unwrap(), bytes).unwrap();
    };
    write(path(REPLAY), &super::replays::record().0);
    for mode in MODES {
        let mut sim =
            Sim::with(1, Ledger::default(), RoomConfig::default().mode(mode), Tick::ZERO, 0);
        sim.join(Path::clean(0));
        sim.run(0.4);
        // In lockstep this frame, and under state sync these deltas, must go as messages.
        sim.bots[0].session.command(&Order { number: 7, cargo: vec![1; 1100] }).unwrap();
        sim.bots[0].setup.path.largest_datagram = if mode == Mode::State { 20 } else { 1100 };
        sim.run(0.5);
        let (now, bot) = (sim.clock(0), &mut sim.bots[0]);
        let (tick, checksum) = *bot.confirmed.last().unwrap();
        bot.session.leave(now);
        sim.run(0.1);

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
        write(connection(mode), format!("{text}{tick} {checksum}\n").as_bytes());
    }
}
