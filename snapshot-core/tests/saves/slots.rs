//! Named slots and autosaves.

use std::fs;

use snapshot_core::{
    Autosave, Autosaver, LoadError, SaveFolder, Saver, SlotError, Snapshot, World,
};

#[derive(Snapshot)]
struct Day(u32);

fn day(number: u32) -> World {
    let mut world = World::new();
    world.spawn(Day(number));
    world
}

fn names(saves: &SaveFolder) -> Vec<String> {
    let mut names: Vec<String> = saves.list().unwrap().into_iter().map(|it| it.name).collect();
    names.sort();
    names
}

#[test]
fn any_name_that_a_player_types_stays_in_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let saves = SaveFolder::new(root.path().join("new/saves"));
    assert!(names(&saves).is_empty());
    let mut typed = ["../up", "/etc", "C:\\x", "NUL", "..", "100%", "%2F", "a.snap", "第二章 ?"];
    for (number, name) in (0..).zip(typed) {
        saves.save(name, &day(number), &Saver::new()).unwrap();
    }
    for (number, name) in (0..).zip(typed) {
        assert_eq!(saves.load(name).unwrap().world.single::<Day>().unwrap().0, number);
    }
    typed.sort_unstable();
    assert_eq!(names(&saves), typed);
    let files = fs::read_dir(root.path().join("new/saves")).unwrap().map(Result::unwrap);
    assert_eq!(files.filter(|file| file.file_name() != ".playthroughs").count(), typed.len());
    for name in ["", "a\nb", &"x".repeat(300)] {
        assert!(matches!(saves.save(name, &day(0), &Saver::new()), Err(SlotError::Name(_))));
    }
}

#[test]
fn a_name_that_windows_reserves_gets_an_ordinary_file_on_every_system() {
    let root = tempfile::tempdir().unwrap();
    let saves = SaveFolder::new(root.path());
    let mut slots = [
        ("CON", "%43ON"),
        ("nul.txt", "%6Eul.txt"),
        ("Aux .1", "%41ux .1"),
        ("PRN", "%50RN"),
        ("COM1", "%43OM1"),
        ("lpt²", "%6Cpt²"),
        ("CONOUT$", "%43ONOUT$"),
        ("CONAN", "CONAN"),
        ("COM10", "COM10"),
        ("stream:hidden", "stream%3Ahidden"),
        ("the end", "the end"),
        ("the end.", "the end."),
        ("the end ", "the end "),
    ];
    for (number, (name, stem)) in (0..).zip(slots) {
        saves.save(name, &day(number), &Saver::new()).unwrap();
        assert_eq!(saves.path(name).unwrap(), root.path().join(format!("{stem}.snap")));
    }
    for (number, (name, _)) in (0..).zip(slots) {
        assert_eq!(saves.load(name).unwrap().world.single::<Day>().unwrap().0, number);
    }
    slots.sort_unstable();
    assert_eq!(names(&saves), slots.map(|(name, _)| name));
    slots.iter().for_each(|(name, _)| saves.delete(name).unwrap());
    assert!(names(&saves).is_empty());
}

#[test]
fn the_longest_name_is_saved_beyond_the_260_characters_of_a_windows_path() {
    let root = tempfile::tempdir().unwrap();
    let saves = SaveFolder::new(root.path().join("deep".repeat(20)));
    let name = "x".repeat(snapshot_core::limits::MAX_SLOT_NAME_BYTES);
    (1..=2).for_each(|number| saves.save(&name, &day(number), &Saver::new()).unwrap());
    assert_eq!(saves.load(&name).unwrap().world.single::<Day>().unwrap().0, 2);
}

#[test]
fn an_autosave_avoids_a_players_slot_that_differs_only_in_case() {
    let root = tempfile::tempdir().unwrap();
    let saves = SaveFolder::new(root.path());
    saves.save("Autosave-1", &day(1), &Saver::new()).unwrap();
    Autosaver::new(saves.clone(), 1).save(&day(2), &Saver::new()).unwrap();
    assert_eq!(names(&saves), ["Autosave-1", "autosave-2"]);
}

#[test]
fn a_damaged_slot_is_reported_and_the_others_stay_usable() {
    let root = tempfile::tempdir().unwrap();
    let saves = SaveFolder::new(root.path());
    for name in ["good", "bad"] {
        saves.save(name, &day(1), &Saver::new().header(&name).unwrap()).unwrap();
    }
    let bytes = fs::read(saves.path("bad").unwrap()).unwrap();
    fs::write(saves.path("bad").unwrap(), &bytes[..bytes.len() - 3]).unwrap();
    for stray in ["._good.snap", "Thumbs.db"] {
        fs::write(root.path().join(stray), "not ours").unwrap();
    }

    let mut slots = saves.list().unwrap();
    slots.sort_by(|a, b| a.name.cmp(&b.name));
    let [bad, good] = &slots[..] else { panic!("{slots:?}") };
    assert!(matches!(bad.info, Err(LoadError::Truncated { .. })));
    assert_eq!(good.info.as_ref().unwrap().header::<String>().unwrap(), "good");
    saves.delete("bad").unwrap();
    assert_eq!(names(&saves), ["good"]);
}

#[test]
fn autosaves_rotate_and_skip_an_unchanged_world() {
    let root = tempfile::tempdir().unwrap();
    let (saves, mut world) = (SaveFolder::new(root.path()), day(0));
    saves.save("autosave-mine", &world, &Saver::new()).unwrap();
    for _launch in 0..2 {
        let mut autosaver = Autosaver::new(saves.clone(), 2);
        for _ in 0..5 {
            world.single_mut::<Day>().unwrap().0 += 1;
            for expected in [Autosave::Started, Autosave::Unchanged] {
                assert_eq!(autosaver.save(&world, &Saver::new()).unwrap(), expected);
                autosaver.finish().unwrap();
            }
        }
    }
    assert_eq!(names(&saves), ["autosave-10", "autosave-9", "autosave-mine"]);
    assert_eq!(saves.load("autosave-10").unwrap().world.checksum(), world.checksum());
}

#[test]
fn a_failed_autosave_is_reported_and_tried_again() {
    let root = tempfile::tempdir().unwrap();
    let (path, world) = (root.path().join("saves"), day(0));
    fs::write(&path, "a file is in the way").unwrap();
    let mut autosaver = Autosaver::new(SaveFolder::new(&path), 2);
    autosaver.save(&world, &Saver::new()).unwrap();
    assert!(autosaver.finish().is_err());
    fs::remove_file(&path).unwrap();
    assert_eq!(autosaver.save(&world, &Saver::new()).unwrap(), Autosave::Started);
    drop(autosaver);
    assert_eq!(names(&SaveFolder::new(path)), ["autosave-1"]);
}

#[test]
fn the_list_is_in_order_whatever_has_happened_to_file_times() {
    let root = tempfile::tempdir().unwrap();
    let (saves, world) = (SaveFolder::new(root.path()), day(0));
    let expected = ["day 10", "day 9", "autosave-11", "autosave-10", "autosave-9"];
    for seconds in [[5; 5], [9, 8, 1, 3, 2]] {
        for (name, seconds) in expected.into_iter().zip(seconds) {
            saves.save(name, &world, &Saver::new()).unwrap();
            let file = fs::File::options().write(true).open(saves.path(name).unwrap()).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds))
                .unwrap();
        }
        assert_eq!(Vec::from_iter(saves.list().unwrap().into_iter().map(|it| it.name)), expected);
    }
}

#[test]
fn each_playthrough_replaces_only_its_own_autosaves() {
    let root = tempfile::tempdir().unwrap();
    let saves = SaveFolder::new(root.path());
    let play = |world: &mut World| {
        let mut autosaver = Autosaver::new(saves.clone(), 2);
        for _ in 0..3 {
            world.single_mut::<Day>().unwrap().0 += 1;
            autosaver.save(world, &Saver::new()).and_then(|_| autosaver.finish()).unwrap();
        }
    };
    let days = || {
        let day = |name: &String| saves.load(name).unwrap().world.single::<Day>().unwrap().0;
        let mut days: Vec<u32> = names(&saves).iter().filter(|it| *it != "camp").map(day).collect();
        days.sort_unstable();
        days
    };
    // The first is a folder as the first release left it: saves, and nothing else.
    for number in [1, 2] {
        day(100 + number).save(root.path().join(format!("autosave-{number}.snap"))).unwrap();
    }
    let mut second = day(200);
    saves.save("camp", &second, &Saver::new()).unwrap();
    play(&mut second);
    play(&mut day(300));
    assert_eq!(days(), [101, 102, 202, 203, 302, 303]);
    play(&mut saves.load("autosave-2").unwrap().world);
    play(&mut saves.load("autosave-5").unwrap().world);
    assert_eq!(days(), [104, 105, 205, 206, 302, 303]);
    play(&mut saves.load("camp").unwrap().world);
    assert_eq!(days(), [104, 105, 202, 203, 302, 303]);
    let groups = std::collections::BTreeSet::from_iter(
        saves.list().unwrap().iter().map(|it| it.playthrough),
    );
    assert_eq!(groups.len(), 3);
    assert_eq!(fs::read_dir(root.path().join(".playthroughs")).unwrap().count(), 5);
}

#[test]
fn a_game_that_only_saved_by_hand_is_a_playthrough_of_its_own() {
    let root = tempfile::tempdir().unwrap();
    let saves = SaveFolder::new(root.path());
    saves.save("camp", &day(1), &Saver::new()).unwrap();
    for world in [day(2), saves.load("camp").unwrap().world] {
        let mut autosaver = Autosaver::new(saves.clone(), 1);
        autosaver.save(&world, &Saver::new()).and_then(|_| autosaver.finish()).unwrap();
    }
    assert_eq!(names(&saves), ["autosave-1", "autosave-2", "camp"]);
}

#[test]
fn a_new_level_under_one_autosaver_is_the_same_playthrough() {
    let root = tempfile::tempdir().unwrap();
    let saves = SaveFolder::new(root.path());
    let mut autosaver = Autosaver::new(saves.clone(), 1);
    for level in 1..=3 {
        autosaver.save(&day(level), &Saver::new()).and_then(|_| autosaver.finish()).unwrap();
    }
    assert_eq!(names(&saves), ["autosave-3"]);
}

#[test]
fn an_autosave_packs_nothing_on_the_games_thread_and_tells_every_change() {
    thread_local!(static PACKED: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
    struct Counting;
    impl snapshot_core::Adapter<u32> for Counting {
        type Stored = u32;

        fn store(value: &u32) -> u32 {
            PACKED.set(PACKED.get() + 1);
            *value
        }

        fn load(stored: u32) -> Option<u32> {
            Some(stored)
        }
    }
    #[derive(Snapshot)]
    struct Plot(#[snapshot(with = Counting)] u32, snapshot_core::List<u8>);

    let (folder, mut world) = (tempfile::tempdir().unwrap(), World::new());
    let plots = Vec::from_iter((0..1_000).map(|it| world.spawn(Plot(it, Default::default()))));
    let mut autosaver = Autosaver::new(SaveFolder::new(folder.path()), 1);
    let mut save = |world: &World| {
        let outcome = autosaver.save(world, &Saver::new()).unwrap();
        autosaver.finish().map(|()| outcome).unwrap()
    };
    assert_eq!((save(&world), PACKED.get()), (Autosave::Started, 0));
    let changes: [fn(&mut World, snapshot_core::Handle<Plot>); 5] = [
        |world, plot| world[plot].0 += 1,
        |world, plot| _ = world.with(plot, |it, heap| it.1.push(1, heap)),
        |world, plot| _ = world.with(plot, |it, heap| it.1.set(0, 2, heap)),
        |world, plot| _ = world.take(plot).map(|it| world.spawn(it)),
        |world, _| world.set_size_limit(1 << 20),
    ];
    for change in changes {
        change(&mut world, plots[500]);
        assert_eq!(save(&world), Autosave::Started);
        world.iter_mut::<Plot>().for_each(|(_, plot)| plot.0 += 0);
        assert_eq!(save(&world), Autosave::Unchanged);
    }
}
