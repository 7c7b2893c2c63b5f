//! Hosts the guest in a real room, on the real clock. The guest is the native build, unless
//! `WASM_RUNNER` and `WASM_GUEST` name the runner and the wasm32 build, as `.ci/platforms` does.

use std::collections::BTreeSet;
use std::env::var_os;
use std::io::Write;
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sync_protocol::{Cause, Epoch, Game, Mode};
use sync_server::RoomConfig;
use sync_server::room::{ConnectionId, Gate, Origin, Output, Room};
use wasm_session::{Collection, Kind, Pot, read, write};

/// The host cuts the connection once the pot holds this much.
const COINS: u64 = 100;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

fn guest() -> Command {
    let Some((runner, program)) = var_os("WASM_RUNNER").zip(var_os("WASM_GUEST")) else {
        return Command::new(env!("CARGO_BIN_EXE_wasm-guest"));
    };
    let mut command = Command::new(runner);
    command.arg(program);
    command
}

fn coins(room: &Room<Collection>) -> u64 {
    room.world().single::<Pot>().unwrap().0
}

fn answer(room: &mut Room<Collection>, open: Option<ConnectionId>, pipe: &mut impl Write) {
    while let Some(output) = room.poll_output() {
        let (to, kind, bytes) = match output {
            Output::Message(to, bytes) => (to, Kind::Message, bytes),
            Output::Datagram(to, bytes) => (to, Kind::Datagram, bytes),
            Output::Snapshot(to, bytes) => (to, Kind::Snapshot, bytes),
            Output::Close(to, why) => (to, Kind::Close, vec![why.cause().code() as u8].into()),
            Output::Encode(job) => {
                room.handle_encoded(Instant::now(), job.run());
                continue;
            }
            _ => continue,
        };
        if open == Some(to) {
            write(pipe, kind, &bytes);
        }
    }
    write(pipe, Kind::Over, &[]);
}

fn host(mode: Mode) {
    let origin = Origin::new(Collection.create(&"hall".parse().unwrap()), Epoch(1));
    let mut room = Room::new(Arc::new(Collection), origin, RoomConfig::default().mode(mode));
    let mut guest = guest().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut down, mut up) = (guest.stdin.take().unwrap(), guest.stdout.take().unwrap());
    let (mut id, mut is_open, mut is_cut) = (ConnectionId(0), false, false);
    let (started, mut truths) = (Instant::now(), BTreeSet::new());
    let report = loop {
        let ((kind, bytes), now) = (read(&mut up), Instant::now());
        assert!(now - started < PATIENCE, "{mode}: the guest did not finish");
        match kind {
            Kind::Hello => {
                (id, is_open) = (ConnectionId(id.0 + 1), true);
                let request = Gate::new(&Collection).check(bytes, (Ipv4Addr::LOCALHOST, 0).into());
                room.handle_join(now, id, request.unwrap());
            }
            Kind::Message => room.handle_message(now, id, bytes),
            Kind::Datagram => room.handle_datagram(now, id, bytes),
            Kind::Close => {
                is_open = false;
                room.disconnect(now, id, Cause::from_code(bytes[0].into()).into());
            }
            Kind::Over => {
                std::thread::sleep(Duration::from_millis(4));
                while room.poll_timeout().is_some_and(|due| due <= now) {
                    room.handle_timeout(now);
                    truths.insert(format!("{} {}", room.tick(), coins(&room)));
                }
                if coins(&room) >= COINS && !std::mem::replace(&mut is_cut, true) {
                    room.disconnect(now, id, Cause::Closed.into());
                }
                answer(&mut room, is_open.then_some(id), &mut down);
            }
            Kind::Report | Kind::Snapshot => break String::from_utf8(bytes.into()).unwrap(),
        }
    };
    assert!(guest.wait().unwrap().success());
    assert!(truths.contains(&report) && !report.ends_with(" 0"), "{mode}: {report}");
    assert_eq!(room.players(), [], "{mode}");
}

#[test]
fn a_guest_plays_reconnects_and_leaves_in_both_modes() {
    [Mode::Lockstep, Mode::State].into_iter().for_each(host);
}
