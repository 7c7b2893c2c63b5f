//! What a save does to links, permissions and the other files in its folder.
#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use snapshot_core::__private::{Access, replace_file};
use snapshot_core::World;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_save_goes_through_links_and_keeps_the_mode() {
    let root = tempfile::tempdir().unwrap();
    let [first, second, target] =
        ["game.snap", "cloud/link", "cloud/real.snap"].map(|it| root.path().join(it));
    fs::create_dir(root.path().join("cloud")).unwrap();
    symlink("cloud/link", &first).unwrap();
    symlink("real.snap", &second).unwrap();
    let mut world = World::new();
    world.save(&first).unwrap();
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    world.spawn(1_u8);
    world.save(&first).unwrap();
    assert!(first.is_symlink() && second.is_symlink());
    assert_eq!(World::load(&target).unwrap().checksum(), world.checksum());
    assert_eq!(mode(&target), 0o640);
    replace_file(&first, b"secret", Access::OwnerOnly).unwrap();
    assert_eq!(mode(&target), 0o600);
}

#[test]
fn what_is_not_a_file_is_refused_and_nothing_is_left_behind() {
    let root = tempfile::tempdir().unwrap();
    let [circle, socket, folder, long] =
        ["circle", "socket", "folder", &"x".repeat(300)].map(|it| root.path().join(it));
    symlink("circle", &circle).unwrap();
    let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    fs::create_dir(&folder).unwrap();
    for path in [circle, socket, folder, long, root.path().join("missing/")] {
        assert!(World::new().save(&path).is_err(), "{path:?}");
    }
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 3);
}

#[test]
fn only_the_temporary_files_of_dead_writers_are_removed() {
    let root = tempfile::tempdir().unwrap();
    let names =
        [".snapshot-deaddeaddead.partial", ".snapshot-busybusybusy.partial", ".game.snap.backup"];
    let paths = names.map(|it| root.path().join(it));
    let files = paths.each_ref().map(|path| File::create(path).unwrap());
    files[1].lock().unwrap();
    World::new().save(root.path().join("game.snap")).unwrap();
    assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
}
