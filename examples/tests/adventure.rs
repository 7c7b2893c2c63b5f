//! Plays the adventure through its standard input.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use snapshot_core::{Handle, Key, Map, SaveFolder, Saver, Snapshot, Text, World};

fn play(saves: &Path, commands: &str) -> String {
    let mut game = Command::new(env!("CARGO_BIN_EXE_adventure"));
    let mut game = game.arg(saves).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    game.stdin.take().unwrap().write_all(commands.replace("; ", "\n").as_bytes()).unwrap();
    let output = game.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_quest_begun_in_one_process_ends_in_another() {
    let saves = tempfile::tempdir().unwrap();
    play(saves.path(), "meet healer; go forest; meet herbs; save Day 1/2");
    let story = play(
        saves.path(),
        "slots; load Day 1/2; go village; meet healer; meet trader; meet healer; \
         go forest; meet wolf; go village; meet healer; look",
    );
    assert!(story.contains("\"Day 1/2\": in the forest"), "{story}");
    let end = "You have 180 copper, 1 × Herb\n  [x] 2 × Herb\n  [x] 1 × Pelt\n";
    assert!(story.ends_with(end), "{story}");
}

// The types of version 1: gold in place of copper, no quests and no residents.

#[derive(Snapshot)]
struct Hero {
    bag: Map<Item, u32>,
    gold: u32,
    at: Handle<Place>,
}

#[derive(Snapshot, Key)]
enum Item {
    Potion,
}

#[derive(Snapshot)]
struct Place {
    name: Text,
}

#[test]
fn a_save_of_version_1_is_migrated() {
    let mut world = World::new();
    let place = Place { name: Text::new("harbour", &mut world) };
    let at = world.spawn(place);
    let bag = Map::from_items([(Item::Potion, 2)], &mut world);
    world.spawn(Hero { bag, gold: 3, at });
    let saves = tempfile::tempdir().unwrap();
    SaveFolder::new(saves.path()).save("old", &world, &Saver::new().game_version(1)).unwrap();

    let story = play(saves.path(), "load old");
    assert!(story.contains("You are in the harbour"), "{story}");
    assert!(story.ends_with("You have 300 copper, 2 × Potion\n"), "{story}");
}

#[test]
fn a_bad_save_leaves_the_game_as_it_was() {
    let saves = tempfile::tempdir().unwrap();
    fs::write(saves.path().join("junk.snap"), "not a save").unwrap();
    World::new().save(saves.path().join("empty.snap")).unwrap();
    let story = play(saves.path(), "go forest; load junk; load empty; load missing; look");
    assert_eq!(story.matches("No: ").count(), 3, "{story}");
    assert_eq!(story.matches("You are in the forest").count(), 2, "{story}");
}
