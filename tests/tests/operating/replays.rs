//! Replays on a server that runs many rooms, or for long.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::harness::{Site, eventually};

#[cfg(unix)]
#[test]
fn more_rooms_than_descriptors_are_all_recorded() {
    let (site, mut limited) = (Site::sqlite(), std::process::Command::new("sh"));
    limited.args(["-c", "ulimit -n 80; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_bank")]);
    let rooms = String::from_iter((0..90).map(|room| format!("[permanent.r{room}]\n")));
    let mut server = site.spawn_with(limited, "127.0.0.1:0", &format!("replays = true\n{rooms}"));
    assert!(server.get("/health").starts_with("HTTP/1.1 200"));
    site.admin(&["shutdown"]).unwrap();
    assert!(server.succeeded() && server.find("the replay stops here").is_none());
    let replays = fs::read_dir(site.path("data/replays")).unwrap().map(|it| it.unwrap().path());
    let whole = replays.filter(|path| sync_protocol::Replay::open(tests::bank::Bank, path).is_ok());
    assert_eq!(whole.count(), 90);
}

#[test]
fn the_folder_is_kept_within_its_limits() {
    for limit in ["max_replay_age = '36h'", "max_replay_bytes = '1.5 MB'"] {
        let site = Site::sqlite();
        fs::create_dir(site.path("data/replays")).unwrap();
        let [recent, old] = [1, 2].map(|days| {
            let path = site.path(&format!("data/replays/inn-0123456789abcdef-{days}.replay"));
            let (file, age) = (File::create(&path).unwrap(), Duration::from_secs(days * 86_400));
            file.set_len(1_000_000).and(file.set_modified(SystemTime::now() - age)).unwrap();
            path
        });
        let _server = site.spawn("127.0.0.1:0", &format!("replays = true\nlimits.{limit}"));
        eventually(|| !old.exists());
        site.admin(&["shutdown"]).unwrap();
        assert!(recent.exists());
    }
}
