//! Runs the command on saves that this test and an older build wrote.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use snapshot_core::{Handle, List, Map, Saver, Snapshot, Text, World};
use tempfile::TempDir;

const OLD_GAME: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../snapshot-core/tests/fixtures/format-1/game-v1.snap");

#[derive(Snapshot, Default)]
struct Vec2 {
    x: f32,
    y: f32,
}

#[derive(Snapshot, Default)]
struct Body {
    name: Text,
    velocity: Vec2,
    marks: List<u8>,
    scores: Map<Text, u32>,
}

/// The older build has a `Player` too, which cannot become this one.
#[derive(Snapshot)]
struct Player {
    hp: u8,
    mana: u32,
}

struct Run {
    code: i32,
    out: String,
    errors: String,
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_snapshot"));
        command.current_dir(&self.0).args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        let output = self.command(arguments).output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Run { code: output.status.code().unwrap(), out, errors }
    }
}

fn scene(name: &str) -> (World, Handle<Body>) {
    let mut world = World::new();
    let body = Body {
        name: Text::new(name, &mut world),
        velocity: Vec2 { x: 1.5, y: 0.0 },
        marks: List::from_items([3, 4], &mut world),
        scores: Map::from_items([(Text::new(name, &mut world), 7)], &mut world),
    };
    let body = world.spawn(body);
    (world, body)
}

#[test]
fn inspect_shows_the_header_the_types_and_one_object() {
    let (folder, (world, _)) = (Folder::new(), scene("crate"));
    Saver::new().game_version(3).header(&7_u8).unwrap().save(&world, folder.path("a")).unwrap();

    let summary = folder.run(&["inspect", "a"]).out;
    let rows: Vec<Vec<&str>> = summary.lines().map(|it| it.split_whitespace().collect()).collect();
    assert!(rows.contains(&vec!["game", "version", "3"]), "{summary}");
    assert!(rows.contains(&vec!["Body", "1", "0", "52"]), "{summary}");
    assert!(rows.contains(&vec!["u8", "0", "2", "14"]), "{summary}");

    let object = folder.run(&["inspect", "a", "--object", "0v1"]).out;
    assert!(object.starts_with("0v1 Body {") && object.contains("\"crate\": 7"), "{object}");
    assert_eq!(folder.run(&["inspect", "a", "--object", "0"]).out, object);
    for (name, cause) in [("0v2", "holds Body 0v1"), ("9", "slot 9 is empty"), ("x", "17v2")] {
        let run = folder.run(&["inspect", "a", "--object", name]);
        assert!(run.code == 2 && run.errors.contains(cause), "{}", run.errors);
    }
}

#[test]
fn json_holds_the_whole_world() {
    let (folder, (world, _)) = (Folder::new(), scene("crate"));
    Saver::new().header(&0xab_u8).unwrap().save(&world, folder.path("a")).unwrap();
    let all: Value = serde_json::from_str(&folder.run(&["inspect", "a", "--json"]).out).unwrap();
    let value = json!({
        "name": "crate", "velocity": {"x": 1.5, "y": 0.0}, "marks": [3, 4], "scores": [["crate", 7]]
    });
    assert_eq!(all["header"], "ab");
    assert_eq!(all["objects"], json!([{"handle": "0v1", "type": "Body", "value": value}]));
    let one = folder.run(&["inspect", "a", "--json", "--object", "0"]).out;
    assert_eq!(serde_json::from_str::<Value>(&one).unwrap(), all["objects"][0]);
}

#[test]
fn diff_names_fields_and_exits_as_diff_does() {
    let (folder, (mut world, body)) = (Folder::new(), scene("crate"));
    let doomed = world.spawn(Vec2::default());
    world.save(folder.path("a")).unwrap();
    world[body].velocity.x = 1.25;
    world.spawn(Body::default());
    world.despawn(doomed);
    world.save(folder.path("b")).unwrap();

    let run = folder.run(&["diff", "a", "b"]);
    let lines = "Body 0v1 .velocity.x: 1.5 → 1.25\nVec2 1v1: despawned\nBody 2v1: spawned\n";
    assert_eq!((run.code, run.out.as_str()), (1, lines));
    let run = folder.run(&["diff", "a", "a"]);
    assert_eq!((run.code, run.out.as_str()), (0, ""));
    let run = folder.run(&["diff", "a", "missing"]);
    assert!(run.code == 2 && run.errors.contains("\"missing\""), "{}", run.errors);
}

#[test]
fn verify_names_the_cause() {
    let (folder, (mut world, body)) = (Folder::new(), scene("crate"));
    world[body].velocity.y = f32::NAN;
    let bytes = world.to_bytes();
    let mut altered = bytes.clone();
    altered[bytes.len() - 20] ^= 1;
    for (file, code, cause) in [
        (&bytes[..], 0, "warning: Body 0v1 .velocity.y is NaN"),
        (&bytes[..bytes.len() - 1], 1, "truncated"),
        (&altered, 1, "corrupt"),
        (b"{\"level\": 3}", 1, "not a save"),
    ] {
        std::fs::write(folder.path("a"), file).unwrap();
        let run = folder.run(&["verify", "a"]);
        assert!(run.code == code && run.errors.contains(cause), "{}", run.errors);
        assert_eq!(folder.run(&["verify", "--strict", "a"]).code, 1);
    }
    world.save(folder.path("a")).unwrap();
    let run = folder.run(&["verify", "a", "--limit", "10B"]);
    assert!(run.code == 2 && run.errors.contains("--limit"), "{}", run.errors);
}

#[test]
fn compat_lists_what_stops_old_saves() {
    let folder = Folder::new();
    Saver::new().all_types().save(&World::new(), folder.path("new")).unwrap();
    scene("crate").0.save(folder.path("same")).unwrap();
    assert_eq!(folder.run(&["compat", "same", "new"]).code, 0);

    let run = folder.run(&["compat", OLD_GAME, "new"]);
    assert_eq!(run.code, 1);
    for line in ["Player.hp: was `u16` and is now `u8`", "Player.mana: the save has no such"] {
        assert!(run.out.contains(line), "{}", run.out);
    }
}

#[test]
fn text_from_a_save_never_steers_the_terminal() {
    let text = "\u{1b}[2J\u{7}\r\n\u{7f}\u{9b}31m\u{202e}é";
    let folder = Folder::new();
    Saver::new().header(&text).unwrap().save(&scene(text).0, folder.path("a")).unwrap();
    scene("plain").0.save(folder.path("b")).unwrap();
    for arguments in [
        &["inspect", "a"][..],
        &["inspect", "a", "--object", "0"],
        &["inspect", "a", "--json"],
        &["diff", "a", "b"],
        &["verify", text],
    ] {
        let Run { out, errors, .. } = folder.run(arguments);
        let all = out + &errors;
        assert!(all.contains("[2J"), "{all}");
        assert!(!all.contains(|it: char| it.is_control() && it != '\n' || it == '\u{202e}'));
    }
    let json: Value = serde_json::from_str(&folder.run(&["inspect", "a", "--json"]).out).unwrap();
    assert_eq!(json["objects"][0]["value"]["name"], text);
}

#[test]
fn a_closed_pipe_changes_neither_the_answer_nor_stderr() {
    let (folder, mut world) = (Folder::new(), World::new());
    world.save(folder.path("empty")).unwrap();
    (0..50_000).for_each(|_| _ = world.spawn(Body::default()));
    world.save(folder.path("a")).unwrap();
    for (arguments, code) in [(["inspect", "a", "--json"], 0), (["diff", "empty", "a"], 1)] {
        let mut command = folder.command(&arguments);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(code), Vec::new()));
    }
}
