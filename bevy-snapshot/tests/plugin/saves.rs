//! Saves and loads.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_snapshot::MAX_PENDING_SAVES;
use bevy_snapshot::prelude::*;
use snapshot_core::{Loader, SaveFolder, Saver};
use sync_protocol::SavedMatch;

use crate::apps::{Drive, TICK, Tag, app, solo, until};
use crate::game::{Order, Pad, Rock, Yard};
use crate::sessions::host;

#[derive(Resource, Default)]
struct Outcomes(Vec<String>);

fn with_saves(mut app: App, folder: SaveFolder) -> App {
    app.insert_resource(Saves::<Yard>::new(folder).keep_autosaves(2)).init_resource::<Outcomes>();
    app.add_observer(|outcome: On<SaveOutcome>, mut all: ResMut<Outcomes>| {
        all.0.push(match &*outcome {
            SaveOutcome::Saved { slot, .. } => format!("saved {slot}"),
            SaveOutcome::Autosaved { was_needed, .. } => format!("autosaved {was_needed}"),
            SaveOutcome::Loaded { slot, .. } => format!("loaded {slot}"),
            SaveOutcome::Listed(all) => Vec::from_iter(all.iter().map(|it| &*it.name)).join(" "),
            SaveOutcome::Failed { error, .. } => error.to_string(),
            _ => unreachable!(),
        });
    });
    app
}

fn ask(app: &mut App, call: impl FnOnce(&mut Saves<Yard>, &Session<Yard>)) {
    app.world_mut().resource_scope(|world, mut saves| call(&mut saves, world.resource()));
}

fn outcomes(app: &mut App) -> Vec<String> {
    until([app], |[app]| !app.world().resource::<Saves<Yard>>().is_busy());
    std::mem::take(&mut app.world_mut().resource_mut::<Outcomes>().0)
}

#[test]
fn a_game_goes_from_offline_to_a_host_and_back_in_the_same_seat() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = with_saves(solo(), SaveFolder::new(folder.path()));
    app.press(Pad { jumps: 2, ..Pad::default() });
    app.frame(TICK);
    ask(&mut app, |saves, session| {
        saves.save(session, "alone", Saver::new());
        saves.load_with("alone", |saved| Ok(host(&Certificate::generate()?).resume(saved).into()));
    });
    assert_eq!(outcomes(&mut app), ["saved alone", "loaded alone"]);
    until([&mut app], |[app]| app.is_playing());
    assert!(app.session().server().is_some());
    app.order(Order::Spawn(4, 8.0));
    until([&mut app], |[app]| app.x(Tag::Rock(4)).is_some());
    assert_eq!((app.jumps(), app.entity(Tag::Runner(1))), (2, None));

    ask(&mut app, |saves, session| saves.save(session, "hosted", Saver::new()));
    app.world_mut().remove_resource::<Session<Yard>>();
    app.world_mut().resource_mut::<Saves<Yard>>().load("hosted", Yard);
    assert_eq!(outcomes(&mut app), ["saved hosted", "loaded hosted"]);
    app.press(Pad { jumps: 1, ..Pad::default() });
    (0..2).for_each(|_| app.frame(TICK));
    assert!(app.session().offline().is_some());
    assert_eq!((app.jumps(), app.x(Tag::Rock(4))), (3, Some(8.0)));
}

#[test]
fn frames_go_on_while_the_disk_is_slow_and_only_so_many_calls_wait() {
    let (folder, (release, gate)) = (tempfile::tempdir().unwrap(), mpsc::channel::<()>());
    let gate = Mutex::new(gate);
    let slow = Loader::new().migrate(move |_| _ = gate.lock().unwrap().recv());
    let mut app = with_saves(solo(), SaveFolder::new(folder.path()).loader(slow));
    // It is dropped before the app, which waits for the load.
    let release = release;
    ask(&mut app, |saves, session| saves.save(session, "first", Saver::new()));
    outcomes(&mut app);
    ask(&mut app, |saves, session| {
        saves.load("first", Yard);
        (0..MAX_PENDING_SAVES).for_each(|_| saves.save(session, "second", Saver::new()));
    });
    app.order(Order::Spawn(1, 0.0));
    (0..5).for_each(|_| app.frame(TICK));
    assert!(app.entity(Tag::Rock(1)).is_some());
    assert_eq!(app.world().resource::<Outcomes>().0, ["8 saves or loads are still under way"]);

    drop(release);
    assert_eq!(outcomes(&mut app)[1..3], ["loaded first", "saved second"]);
    assert_eq!(app.entity(Tag::Rock(1)), None);
    let second = SavedMatch::load(folder.path().join("second.snap")).unwrap();
    assert_eq!(second.world().count::<Rock>(), 0);
}

#[test]
fn a_failed_load_names_its_cause_and_leaves_the_session() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("junk.snap"), "this is no save at all").unwrap();
    snapshot_core::World::new().save(folder.path().join("level.snap")).unwrap();
    let mut app = with_saves(solo(), SaveFolder::new(folder.path()));
    let runner = app.entity(Tag::Runner(0));
    ask(&mut app, |saves, session| {
        saves.save(session, "good", Saver::new());
        ["missing", "junk", "level"].into_iter().for_each(|slot| saves.load(slot, Yard));
        saves.load_with("good", |_| Err("no port".into()));
        saves.load_with("good", |_| std::panic::resume_unwind(Box::new(())));
    });
    let found = outcomes(&mut app);
    let causes = ["saved", "missing.snap", "not a", "without a match's", "no port", "panicked"];
    assert_eq!(found.len(), causes.len());
    assert!(found.iter().zip(causes).all(|(found, cause)| found.contains(cause)), "{found:?}");
    assert_eq!(app.entity(Tag::Runner(0)), runner);
}

#[test]
fn a_host_that_has_not_started_has_nothing_to_save() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = with_saves(app(), SaveFolder::new(folder.path()));
    app.insert_resource(Session::from(host(&Certificate::generate().unwrap())));
    ask(&mut app, |saves, session| saves.save(session, "early", Saver::new()));
    assert_eq!(outcomes(&mut app), ["only an offline game or a running host has a match to save"]);
}

#[test]
fn autosaves_replace_only_those_of_their_own_game() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = with_saves(solo(), SaveFolder::new(folder.path()));
    ask(&mut app, |saves, session| (0..2).for_each(|_| saves.autosave(session, Saver::new())));
    assert_eq!(outcomes(&mut app), ["autosaved true", "autosaved false"]);
    app.insert_resource(Session::solo(Yard));
    for _ in 0..3 {
        app.frame(TICK);
        ask(&mut app, |saves, session| saves.autosave(session, Saver::new()));
    }
    ask(&mut app, |saves, _| saves.list());
    assert_eq!(outcomes(&mut app)[3], "autosave-4 autosave-3 autosave-1");
}

#[test]
fn an_app_that_quits_finishes_its_save() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = with_saves(app(), SaveFolder::new(folder.path()));
    app.insert_resource(Session::from(host(&Certificate::generate().unwrap())));
    until([&mut app], |[app]| app.is_playing());
    ask(&mut app, |saves, session| saves.save(session, "last", Saver::new()));
    drop(app);
    assert_eq!(SavedMatch::load(folder.path().join("last.snap")).unwrap().seats().len(), 1);
}

#[test]
fn a_command_for_the_old_world_does_not_run_in_a_loaded_one() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = with_saves(solo(), SaveFolder::new(folder.path()));
    ask(&mut app, |saves, session| {
        saves.save(session, "first", Saver::new());
        saves.load("first", Yard);
    });
    app.order(Order::Spawn(1, 0.0));
    until([&mut app], |[app]| {
        let is_busy = app.world().resource::<Saves<Yard>>().is_busy();
        is_busy.then(|| app.order(Order::Spawn(1, 0.0))).is_none()
    });
    (0..2).for_each(|_| app.frame(TICK));
    assert_eq!(outcomes(&mut app), ["saved first", "loaded first"]);
    assert_eq!(app.entity(Tag::Rock(1)), None);
}

#[test]
fn replacing_the_saves_waits_for_no_call_and_loses_no_answer() {
    let (folder, (release, gate)) = (tempfile::tempdir().unwrap(), mpsc::channel::<()>());
    let mut app = with_saves(solo(), SaveFolder::new(folder.path()));
    ask(&mut app, |saves, session| {
        saves.save(session, "first", Saver::new());
        saves.load_with("first", move |saved| {
            gate.recv_timeout(Duration::from_secs(60))?;
            Ok(Session::resume(Yard, saved)?)
        });
    });
    let mut next = Saves::<Yard>::new(SaveFolder::new(folder.path()));
    next.save(&app.session(), "second", Saver::new());
    app.insert_resource(next);
    release.send(()).unwrap();
    assert_eq!(outcomes(&mut app), ["saved first", "loaded first", "saved second"]);
}
