//! A game that has declared its version, and whose saves go through several. The declaration holds
//! for a whole program, so these tests have one of their own.

mod dropped;
mod rules;
mod sorted;
mod steps;

use snapshot_core::{LoadError, Loaded, Loader, Migration, Saver, Snapshot, World};

snapshot_core::game_version!(9, migrate);

/// Version 4 renamed `gold`, and the steps before it stayed as they were.
#[derive(Snapshot)]
#[snapshot(alias = "OldPurse")]
struct Purse {
    coins: u64,
}

#[derive(Snapshot)]
#[snapshot(name = "PurseV1")]
struct FirstPurse {
    gold: u16,
}

fn migrate(migration: &mut Migration<'_>) {
    migration.step(3, |save| save.each("PurseV1", |it, _| it.update("gold", |gold: u32| gold * 2)));
    migration
        .step(2, |save| save.each("PurseV1", |it, _| it.update("gold", |gold: u32| gold + 100)));
    migration.step(4, |save| {
        save.rename_type("PurseV1", "OldPurse")?;
        save.each("OldPurse", |it, _| it.rename("gold", "coins"))
    });
}

/// Loads a world as a save of version 8, with more hooks.
fn load(
    world: &World,
    hook: impl Fn(&mut Migration<'_>) + Send + Sync + 'static,
) -> Result<Loaded, LoadError> {
    let loaded =
        Loader::new().migrate(hook).load_bytes(&Saver::new().game_version(8).to_bytes(world))?;
    let (mut traced, world) = (loaded.world.clone(), &loaded.world);
    traced.collect_now();
    assert_eq!(traced.packed_size(), world.packed_size(), "the load has left garbage");
    assert_eq!(World::from_bytes(&world.to_bytes())?.checksum(), world.clone().checksum());
    Ok(loaded)
}

#[track_caller]
fn assert_noted(loaded: &Loaded, line: &str) {
    let lines = Vec::from_iter(loaded.migrations.iter().map(ToString::to_string));
    assert!(lines.iter().any(|it| it.contains(line)), "{line} is not in {lines:#?}");
}

fn purse_of_four(version: u32) -> Vec<u8> {
    let mut world = World::new();
    world.spawn(FirstPurse { gold: 4 });
    Saver::new().game_version(version).to_bytes(&world)
}

#[test]
fn steps_run_in_order_from_the_version_of_the_save() {
    let coins = |version| {
        World::from_bytes(&purse_of_four(version)).unwrap().single::<Purse>().unwrap().coins
    };
    assert_eq!([0, 1, 2, 3].map(coins), [208, 208, 8, 4]);
    let loaded = Loader::new().load_bytes(&purse_of_four(2)).unwrap();
    let lines = Vec::from_iter(loaded.migrations.iter().map(ToString::to_string));
    assert_eq!(lines, ["version 3: its step ran", "version 4: its step ran"]);
}

#[test]
fn every_save_has_the_declared_version_and_migrates_once() {
    let (folder, world) =
        (tempfile::tempdir().unwrap(), World::from_bytes(&purse_of_four(1)).unwrap());
    world.save(folder.path().join("game")).unwrap();
    let again = Loader::new().load(folder.path().join("game")).unwrap();
    assert_eq!((again.info.game_version(), again.migrations), (9, vec![]));
    assert_eq!(again.world.single::<Purse>().unwrap().coins, 208);
}

#[test]
fn a_save_from_a_newer_game_is_refused_and_can_still_be_inspected() {
    let error = World::from_bytes(&purse_of_four(10)).unwrap_err();
    assert!(matches!(error, LoadError::NewerGame { saved: 10, running: 9, .. }), "{error}");
    assert!(Loader::new().inspect_bytes(&purse_of_four(10)).is_ok());
}

#[test]
fn a_step_beyond_the_declared_version_is_refused() {
    let error = load(&World::new(), |it| it.step(10, |_| Ok(()))).unwrap_err().to_string();
    assert!(error.contains("version 10: it has a step, but `game_version!` says 9"), "{error}");
}
