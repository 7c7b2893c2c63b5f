//! Opens what `old_build` wrote, with the types of `later_build`.

use snapshot_core::{LoadError, Loaded, Loader, SaveInfo, World};

use crate::later_build::{Hound, Player, fixture, loader};

#[test]
fn an_old_save_opens_by_name() {
    let world = World::load(fixture("game-v1")).unwrap();
    let expected = "Player { rival: 0v2, hp: 65535, name: Some(\"Ada\"), \
        speed: 0.10000000149011612, \
        bag: [Potion { doses: 3, heal: 5 }, Letter(\"the key is under the third stone\"), \
        Sword { runes: ['ᚠ', 'ᚢ'], damage: -3 }], \
        stash: {\"the chest by the harbour\": [Potion { doses: 3, heal: 200 }]}, \
        trail: [(1, Some(-1)), (2, Some(-2)), (3, Some(-3))], coins: 12, \
        pet: 1v1 Hound { howl: \"a long and mournful howl\", bite: 2 }, \
        friends: [], lap_millis: 0 }";
    let player = world.single_handle::<Player>().unwrap();
    assert_eq!(format!("{:?}", world.debug(player)), expected);
    assert_eq!(world[world[player].rival].threat(), 9);
    assert_eq!(world[world[player].pet.handle()].threat(), 2);
    assert!(world[player].stash.contains_key("the chest by the harbour", &world));
    assert_eq!(world.verify(), []);
}

#[test]
fn what_removed_fields_owned_is_freed() {
    let mut world = World::load(fixture("game-v1")).unwrap();
    assert_eq!(world.count::<Hound>(), 2);
    let size = world.packed_size();
    world.collect_now();
    assert_eq!(world.packed_size(), size);
}

#[test]
fn a_migrated_world_saves_and_then_takes_the_fast_path() {
    let mut world = World::load(fixture("game-v1")).unwrap();
    let mut again = Loader::new().load_bytes(&world.to_bytes()).unwrap();
    assert_eq!(again.migrations, []);
    assert_eq!(again.world.checksum(), world.checksum());
}

#[test]
fn the_caller_learns_what_was_migrated() {
    let Loaded { migrations, info, .. } = Loader::new().load(fixture("game-v1")).unwrap();
    assert_eq!(info, SaveInfo::read(fixture("game-v1")).unwrap());
    assert_eq!(info.header::<(String, u32)>().unwrap(), ("Harbour".to_owned(), 47));
    let lines: Vec<String> = migrations.iter().map(ToString::to_string).collect();
    for line in [
        "Hound: was Wolf",
        "Item::Letter: was Note",
        "Item::Potion.doses: added with its default",
        "Player.coins: was gold",
        "Player.diary: removed",
        "Player.hp: widened from u16 to i32",
        "Wolf: dropped 1 of 3 objects, which nothing owns now",
    ] {
        assert!(lines.iter().any(|it| it == line), "{line} is not in {lines:#?}");
    }
}

#[test]
fn a_hook_changes_meaning_and_drops_a_removed_type() {
    let error = World::load(fixture("banner-v1")).unwrap_err();
    assert!(matches!(&error, LoadError::Migration(all) if all[0].place() == "Banner"));
    assert!(error.to_string().contains("drop_type(\"Banner\")"), "{error}");

    let world = loader().load(fixture("banner-v1")).unwrap().world;
    assert_eq!(world.single::<Player>().unwrap().lap_millis, 61_000);
    assert_eq!(world.count::<dyn std::any::Any>(), 3);
    assert_eq!(world.verify(), []);
}
