//! Rules follow handles, spawn, filter, and convert old values at the end.

use snapshot_core::{Handle, List, LoadError, Map, Migration, Owned, Snapshot, Text, World};

use crate::{assert_noted, load};

#[derive(Snapshot)]
enum OldTool {
    Axe(u8),
    Wand,
}

#[derive(Snapshot, Debug, PartialEq)]
#[snapshot(alias = "OldTool")]
enum Tool {
    Axe(u32),
}

#[derive(Snapshot)]
struct Dog(Text);

#[derive(Snapshot)]
struct OldSmith {
    tools: List<OldTool>,
    kennel: Map<Text, Owned<Dog>>,
    forge: Option<Handle<Forge>>,
}

#[derive(Snapshot, Default)]
struct Forge {
    heat: u32,
    kennel: Map<Text, Owned<Dog>>,
}

#[derive(Snapshot)]
struct Belt(List<Tool>);

#[derive(Snapshot)]
struct Smith {
    belt: Owned<Belt>,
    heat: u32,
}

const BARK: &str = "a bark that needs a block";

fn old_world() -> World {
    let mut world = World::new();
    let forge = Some(world.spawn(Forge { heat: 4, ..Forge::default() }));
    let tools = List::from_items([OldTool::Wand, OldTool::Axe(3)], &mut world);
    let dog = Owned::new(Dog(Text::new(BARK, &mut world)), &mut world);
    let kennel = Map::from_items([(Text::new("Rex", &mut world), dog)], &mut world);
    world.spawn(OldSmith { tools, kennel, forge });
    world
}

fn smith_rules(migration: &mut Migration<'_>) {
    migration.rename_type::<Smith>("OldSmith");
    migration.field::<Smith, u32>("heat", |old, converter| {
        converter.field(old.field("forge").and_then(|it| it.follow()).ok_or("no forge")?, "heat")
    });
    migration.field::<Smith, Owned<Belt>>("belt", |old, converter| {
        let tools = old.field("tools").ok_or("no tools")?;
        let tools = converter.filter(tools, |tool| tool.variant() != Some("Wand"))?;
        converter.spawn_owned(Belt(tools))
    });
}

#[test]
fn rules_follow_filter_and_spawn_and_the_last_hook_converts() {
    let loaded = load(&old_world(), |migration| {
        smith_rules(migration);
        migration.after_with(|old, world| {
            let smith = world.single_handle::<Smith>().ok_or("no smith")?;
            world.single_mut::<Forge>().ok_or("no forge")?.kennel =
                old.field(smith, "kennel", world)?;
            let tools = old.field::<List<Tool>>(smith, "tools", world);
            assert!(tools.unwrap_err().to_string().contains("Tool::Wand: the variant is gone"));
            Ok(())
        });
    });
    let world = loaded.unwrap().world;
    let smith = world.single::<Smith>().unwrap();
    assert_eq!(
        (smith.heat, world[smith.belt.handle()].0.as_slice(&world)),
        (4, &[Tool::Axe(3)][..])
    );
    let dog = world.single::<Forge>().unwrap().kennel.get("Rex", &world).unwrap();
    assert_eq!(world[dog.handle()].0.as_str(&world), BARK);
    assert_eq!((world.count::<Dog>(), world.verify()), (1, vec![]));
}

#[test]
fn the_second_of_two_rules_for_a_field_still_wins_and_is_reported() {
    let loaded = load(&old_world(), |it| {
        it.field::<Forge, u32>("heat", |old, it| Ok(it.field::<u32>(old, "heat")? + 100));
        it.field::<Forge, u32>("heat", |old, it| Ok(it.field::<u32>(old, "heat")? * 2));
    });
    let loaded = loaded.unwrap();
    assert_eq!(loaded.world.single::<Forge>().unwrap().heat, 8);
    assert_noted(&loaded, "Forge.heat: a later rule has replaced an earlier one");
}

#[test]
fn an_error_lists_only_what_no_rule_handles() {
    #[derive(Snapshot)]
    struct LaterSmith {
        tools: List<Tool>,
        age: u8,
    }
    let result = load(&old_world(), |migration| {
        migration.rename_type::<LaterSmith>("OldSmith");
        migration.field::<LaterSmith, List<Tool>>("tools", |old, converter| {
            converter
                .filter(old.field("tools").ok_or("no tools")?, |it| it.variant() != Some("Wand"))
        });
    });
    let Err(LoadError::Migration(all)) = result else { panic!("{result:?}") };
    assert_eq!(Vec::from_iter(all.iter().map(|it| it.place())), ["LaterSmith.age"]);
}
