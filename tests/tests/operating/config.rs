//! The configuration file, as people write and save it.

use std::fs;

use tests::live::player;

use crate::harness::{Customer, Site};

fn refusal(site: &Site, bytes: impl AsRef<[u8]>) -> String {
    fs::write(site.path("my.toml"), bytes).unwrap();
    site.run(&["server", "--config", "my.toml"]).unwrap_err()
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let site = Site::sqlite();
    for (text, expected) in [
        ("lisen = '127.0.0.1:0'", "line 2: unknown field `lisen`, expected one of `listen`"),
        ("listen = 'localhost'", "line 2: invalid socket address"),
        ("[rooms]\ngrace = '1m'\nmax_player = 3", "line 4: unknown field `max_player`"),
        ("[rooms]\nmax_players = 9999", "line 3: a room has at most 256 seats, or 4096 under"),
        ("[permanent.a]\nmode = 'fast'", "line 3: unknown variant `fast`"),
        ("[permanent.a]\ngrace = 60", "line 3: invalid type: integer `60`, expected a duration"),
        ("[permanent.\"\\u001b\"]", "line 2: a name cannot contain the control character U+001B"),
        ("[limits]\nmax_rooms = -1", "line 3: invalid value: integer `-1`"),
        ("lease = '1ms'", "line 2: a lease lasts from 1s"),
        ("[browsers]\nwebsocket = '4434'", "line 3: invalid socket address"),
        ("[browsers]\norigin = ['*']", "line 3: unknown field `origin`, expected one of `origins`"),
        (
            "data = 'data'\nbrowsers.origins = ['game.example']",
            "\"game.example\" is not one origin",
        ),
        ("log = 'loud'", "line 2: error parsing level filter"),
        ("data = \"C:\\Users\\me\"", "write a Windows path in 'single quotes'"),
        (
            "data = \"saves\\new\"",
            "line 2: an escape has put a control character in this path; write",
        ),
        ("client_silence = '0s'", "line 2: a client needs at least 100ms"),
        ("[rooms]\nsend_rate = 500", "line 3: invalid rate, which must be from 1 to 240"),
        ("store = 'postgres://me:hunter2@host:port/db'", "line 2: the store's URL is wrong"),
        ("store = 'postgres://me:hunter2@host/db", "line 2: "),
        ("log\u{A0}= “info”", "a no-break space or a curly quote"),
        ("lease = '1M'", "`m` is minutes"),
        ("data = '$HOME/game'", "only a leading ~/ is expanded"),
        (
            "store = 'postgres://me:hunter2@x@host/db'",
            "line 2: the store's URL is wrong: write an @",
        ),
        ("limits.max_replay_age = '1m'", "line 2: `m` could be either unit here"),
        ("limits.max_replay_bytes = 10", "line 2: hardly a replay fits in that"),
        ("", "name the data folder"),
    ] {
        let error = refusal(&site, format!("# Ünïcödé\r\n{text}\r\n"));
        assert!(error.contains(expected) && !error.contains("hunter2"), "{text}: {error}");
    }
    assert!(refusal(&site, b"\n\ndata = 'caf\xE9'").contains("line 3: it is not UTF-8"));
    assert!(refusal(&site, vec![b'#'; 5 << 20]).contains("over the limit"));
}

#[test]
fn a_file_from_windows_reads_like_any_other() {
    let (site, text) =
        (Site::sqlite(), "\u{FEFF}[permanent.'大厅']\r\nmode = 'state'\r\nbad = 1\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    for bytes in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert!(refusal(&site, bytes).contains("line 3: unknown field `bad`"));
    }
}

#[test]
fn a_permanent_room_takes_from_the_usual_settings_what_it_does_not_set() {
    let site = Site::sqlite();
    let config = "listen = '[::1]:1'\ncreate_on_join = false\n[rooms]\nmax_players = 1\n\
                  [permanent.hall]\nmode = 'state'";
    let server = site.spawn("127.0.0.1:0", config);
    let first = Customer::join(&site, server.address(), "hall");
    assert_eq!(first.seen().client.mode(), Some(sync_protocol::Mode::State));
    let refusal = |room| Customer::start(&site, server.address(), player(room)).end().to_string();
    assert!(refusal("hall").contains("all 1 seats") && refusal("other").contains("no room"));
}

#[cfg(unix)]
#[test]
fn settings_work_as_people_type_them() {
    let site = Site::sqlite();
    let start = |config| {
        let mut bank = std::process::Command::new(env!("CARGO_BIN_EXE_bank"));
        bank.env("HOME", site.path("home"));
        site.spawn_with(bank, "localhost:0\r", config)
    };
    let server =
        start("data = '~/x'\nmonitor = 'localhost:0'\n[rooms]\nmode = 'State'\ngrace = '1M'");
    assert!(server.address().starts_with("127.0.0.1:"));
    server.wait_for("the mode is state");
    server.wait_for("grace = \"1M\" counts in months");
    assert!(site.path("home/x/rooms.sqlite").exists() && !site.path("~").exists());
    assert_eq!(" State\r".parse(), Ok(sync_protocol::Mode::State));

    // The first release made such a folder, and its rooms are in it.
    fs::create_dir_all(site.path("~/old")).unwrap();
    start("data = '~/old'").wait_for("is taken to the letter");
    assert!(site.path("~/old/rooms.sqlite").exists() && !site.path("home/old").exists());
}
