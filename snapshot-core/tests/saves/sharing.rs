//! Saves beside other readers and writers, which Windows treats otherwise than Unix.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use snapshot_core::World;

#[test]
fn writers_in_one_folder_do_not_disturb_each_other() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("game.snap");
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..25).for_each(|_| World::new().save(&path).unwrap()));
        }
    });
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
}

#[test]
fn a_save_can_be_loaded_at_any_moment_while_it_is_replaced() {
    let root = tempfile::tempdir().unwrap();
    let (path, is_done) = (root.path().join("game.snap"), AtomicBool::new(false));
    World::new().save(&path).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            let saved = (0..50).try_for_each(|_| World::new().save(&path));
            is_done.store(true, Ordering::Relaxed);
            saved.unwrap();
        });
        while !is_done.load(Ordering::Relaxed) {
            World::load(&path).unwrap();
            thread::sleep(std::time::Duration::from_millis(1));
        }
    });
}

#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::os::windows::fs::OpenOptionsExt;
    use std::time::Duration;

    use snapshot_core::{SaveFolder, Saver};

    use super::*;

    #[test]
    fn a_slot_that_a_scanner_holds_for_a_moment_is_saved_loaded_and_deleted() {
        let root = tempfile::tempdir().unwrap();
        let saves = SaveFolder::new(root.path());
        let save = || saves.save("a", &World::new(), &Saver::new()).unwrap();
        save();
        let (load, delete) = (|| drop(saves.load("a").unwrap()), || saves.delete("a").unwrap());
        for operation in [&save as &dyn Fn(), &load, &delete] {
            let held = File::options().read(true).share_mode(0).open(saves.path("a").unwrap());
            let held = held.unwrap();
            thread::scope(|scope| {
                scope.spawn(move || {
                    thread::sleep(Duration::from_millis(100));
                    drop(held);
                });
                operation();
            });
        }
        assert!(saves.list().unwrap().is_empty());
    }

    #[test]
    fn a_save_to_a_device_is_refused() {
        for device in ["NUL", "con", r"\\.\COM1"] {
            let error = World::new().save(device).unwrap_err().to_string();
            assert!(error.contains("not a regular file"), "{error}");
        }
    }
}
