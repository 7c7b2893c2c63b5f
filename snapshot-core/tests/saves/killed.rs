//! A save that fails or is killed leaves the previous one whole.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use rand::RngExt;
use snapshot_core::{Rng, SaveError, Snapshot, World};

const FILE: &str = "SNAPSHOT_TEST_FILE";
const GRAINS: usize = 20_000;

#[derive(Snapshot)]
struct Grain {
    round: u32,
    noise: u64,
}

/// What the test's child process does, until it is killed or has done it often enough.
fn keep_saving(path: &str) {
    let (mut world, mut rng) = (World::new(), Rng::new(1));
    (0..GRAINS).for_each(|_| _ = world.spawn(Grain { round: 0, noise: rng.random() }));
    for round in 0..2000 {
        world.iter_mut::<Grain>().for_each(|(_, grain)| grain.round = round);
        world.save(path).unwrap();
        println!("saved");
    }
}

/// Set `SNAPSHOT_TEST_KILLS` for a longer run.
#[test]
fn a_killed_save_leaves_the_old_one_or_the_new_one() {
    if let Ok(path) = std::env::var(FILE) {
        return keep_saving(&path);
    }
    let kills = std::env::var("SNAPSHOT_TEST_KILLS").map_or(15, |it| it.parse().unwrap());
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::new(2));
    let path = folder.path().join("game.snap");
    for _ in 0..kills {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["a_killed_save_leaves", "--nocapture"]).env(FILE, &path);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("saved")));
        std::thread::sleep(Duration::from_micros(rng.random_range(0..10_000)));
        child.kill().unwrap();
        child.wait().unwrap();

        let world = World::load(&path).unwrap();
        let grains = world.as_slice::<Grain>();
        assert!(grains.len() == GRAINS && grains.iter().all(|it| it.round == grains[0].round));
    }
    World::new().save(&path).unwrap();
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1, "a temporary file is left");
}

#[test]
fn a_failed_save_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let taken = folder.path().join("a folder");
    std::fs::create_dir(&taken).unwrap();
    for target in [taken, folder.path().join("missing/game.snap")] {
        let error = World::new().save(&target).unwrap_err();
        assert!(matches!(error, SaveError::Io { path, .. } if path == target));
    }
}
