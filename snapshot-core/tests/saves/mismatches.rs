//! Changes that need a decision are errors that name the place and the fix.

use snapshot_core::{Handle, InlineText, List, LoadError, Loader, Snapshot, World, register};

/// Stands for one type in two builds.
#[derive(Snapshot)]
struct Lamp<T> {
    power: T,
}

#[derive(Snapshot)]
struct NamedLamp {
    watts: u32,
    colour: u8,
}

#[derive(Snapshot)]
enum Mode {
    Off,
    Strobe,
}

#[derive(Snapshot)]
#[snapshot(alias = "Mode")]
enum CalmMode {
    Off,
}

register!(Lamp<u8>, Lamp<u32>, Lamp<i32>, Lamp<u64>, Lamp<f32>, Lamp<f64>, Lamp<Option<u32>>);
register!(Lamp<Mode>, Lamp<CalmMode>, Lamp<InlineText<8>>, Lamp<InlineText<3>>);
register!(Lamp<List<u32>>, Lamp<List<u8>>, Lamp<[u8; 2]>, Lamp<[u8; 3]>);
register!(Lamp<Handle<Mode>>, Lamp<Handle<NamedLamp>>);

/// Loads a world with its `Old` objects as `New` ones.
pub fn reload<Old: Snapshot, New: Snapshot>(world: &World) -> Result<World, LoadError> {
    let name = world.type_name(world.single_handle::<Old>().unwrap()).unwrap();
    let loader = Loader::new().migrate(|migration| migration.rename_type::<New>(name));
    Ok(loader.load_bytes(&world.to_bytes())?.world)
}

fn changed<Old: Snapshot, New: Snapshot>(power: Old) -> Result<World, LoadError> {
    let mut world = World::new();
    world.spawn(Lamp { power });
    reload::<Lamp<Old>, Lamp<New>>(&world)
}

#[track_caller]
fn assert_refused(result: Result<World, LoadError>, parts: &[&str]) {
    let error = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

#[test]
fn nothing_is_truncated_even_if_this_value_would_fit() {
    let fix = ["power: was", "migration hook"];
    assert_refused(changed::<u32, u8>(1), &["Lamp<u8>.power: was `u32` and is now `u8`"]);
    assert_refused(changed::<u32, i32>(1), &fix);
    assert_refused(changed::<i32, u64>(1), &fix);
    assert_refused(changed::<u32, f32>(1), &fix);
    assert_refused(changed::<f64, f32>(1.0), &fix);
    assert_refused(changed::<Option<u32>, u32>(Some(1)), &fix);
    assert_refused(changed::<[u8; 2], [u8; 3]>([1, 2]), &fix);

    let mut world = World::new();
    let power = List::from_items([1_u32], &mut world);
    world.spawn(Lamp { power });
    assert_refused(reload::<Lamp<List<u32>>, Lamp<List<u8>>>(&world), &fix);
}

#[test]
fn numbers_widen_exactly() {
    assert_eq!(
        changed::<u32, f64>(u32::MAX).unwrap().as_slice::<Lamp<f64>>()[0].power,
        4294967295.0
    );
    assert_eq!(
        changed::<i32, f64>(i32::MIN).unwrap().as_slice::<Lamp<f64>>()[0].power,
        -2147483648.0
    );
    assert_eq!(changed::<u8, i32>(255).unwrap().as_slice::<Lamp<i32>>()[0].power, 255);
    let wrapped = changed::<u8, Option<u32>>(255).unwrap();
    assert_eq!(wrapped.as_slice::<Lamp<Option<u32>>>()[0].power, Some(255));
}

#[test]
fn every_new_field_is_named_at_once_with_both_attributes() {
    let mut world = World::new();
    world.spawn(Lamp { power: 60_u32 });
    let parts = ["NamedLamp.watts", "NamedLamp.colour", "(default)]", "(alias = \"power\")]"];
    assert_refused(reload::<Lamp<u32>, NamedLamp>(&world), &parts);
}

#[test]
fn a_removed_variant_or_a_smaller_capacity_stops_only_saves_that_need_it() {
    assert!(changed::<Mode, CalmMode>(Mode::Off).is_ok());
    let parts = ["CalmMode::Strobe", "alias = \"Strobe\""];
    assert_refused(changed::<Mode, CalmMode>(Mode::Strobe), &parts);
    assert!(changed::<InlineText<8>, InlineText<3>>(InlineText::new("abc")).is_ok());
    assert_refused(changed::<InlineText<8>, InlineText<3>>(InlineText::new("abcd")), &["power"]);
}

#[test]
fn a_handle_that_would_stop_resolving_is_an_error() {
    let mut world = World::new();
    let power = world.spawn(Mode::Off);
    world.spawn(Lamp { power });
    let result = reload::<Lamp<Handle<Mode>>, Lamp<Handle<NamedLamp>>>(&world);
    assert_refused(result, &["points to a `Mode`, which is no `NamedLamp`"]);
}
